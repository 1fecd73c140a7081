/* The ranges that a thread's calls are inside, in the order that they began: its own pushed ones, the covers,
 * and on an autograd thread those of the thread that it works for. */
#pragma once

#include "agent/nvtx/covers.h"
#include "agent/session/thread.h"

/* Room for one more, to be filled in and published; NULL when out of memory. */
struct open_range *range_stack_add(struct thread *thread);
void range_stack_remove(struct thread *thread, size_t index);
/* Takes in what other threads have changed. */
void range_stack_update(struct thread *thread);

static inline int64_t range_stack_path_below(const struct thread *thread, size_t index)
{
    return index ? thread->ranges[index - 1].path : 0;
}

/* The frame of the innermost range, or 0. */
static inline int64_t range_stack_path(struct thread *thread)
{
    if (thread->covers_version != atomic_load_explicit(&covers_version, memory_order_relaxed) ||
        thread->autograd.is_worker)
        range_stack_update(thread);
    return range_stack_path_below(thread, thread->range_count);
}

/* Whether the path leaves out ranges that are open. */
static inline bool range_stack_is_partial(const struct thread *thread)
{
    return thread->covers_left_out || thread->ranges_refused;
}
