#include "agent/nvtx/range_stack.h"

#include <stdlib.h>

struct open_range *range_stack_add(struct thread *thread)
{
    if (thread->range_count == thread->range_capacity) {
        size_t capacity = thread->range_capacity ? 2 * thread->range_capacity : 16;
        struct open_range *grown = realloc(thread->ranges, capacity * sizeof *grown);
        if (!grown)
            return NULL;
        thread->ranges = grown;
        thread->range_capacity = capacity;
    }
    return &thread->ranges[thread->range_count++];
}

/* A range that was pushed outside this session is on the stack only for its pop. */
static void renew_paths(struct thread *thread, size_t first)
{
    for (size_t i = first; i < thread->range_count; i++) {
        struct open_range *range = &thread->ranges[i];
        range->path = range_stack_path_below(thread, i);
        if (range->cover || range->row.start != UNKNOWN)
            range->path = record_range_frame(range->path, range->name, range->domain_name);
    }
    thread_publish_ranges(thread, first);
}

void range_stack_remove(struct thread *thread, size_t index)
{
    thread->range_count--;
    for (size_t i = index; i < thread->range_count; i++)
        thread->ranges[i] = thread->ranges[i + 1];
    renew_paths(thread, index);
}

static bool add_foreign(struct thread *thread, uint64_t cover, int64_t name, int64_t domain_name)
{
    struct open_range *range = range_stack_add(thread);
    if (!range)
        return false;
    range->row.start = UNKNOWN;
    range->name = name;
    range->domain_name = domain_name;
    range->cover = cover;
    thread->foreign_count++;
    return true;
}

/* Drops the covers that have ended, and adds the new ones. Returns the first place that changed. */
static size_t follow_covers(struct thread *thread)
{
    const struct covers *covers = covers_lock();
    size_t next = 0, kept = 0, first = thread->range_count, moved = 0;
    for (size_t i = 0; i < thread->range_count; i++) {
        uint64_t cover = thread->ranges[i].cover;
        bool is_cover = cover && cover != RANGE_BORROWED;
        if (is_cover && (next == covers->count || covers->at[next].number != cover)) {
            first = first < i ? first : i;
            thread->foreign_count--;
            continue;
        }
        next += is_cover;
        moved += is_cover && kept != i;
        if (kept++ != i)
            thread->ranges[kept - 1] = thread->ranges[i];
    }
    thread->range_count = kept;
    while (next < covers->count &&
           add_foreign(thread, covers->at[next].number, covers->at[next].name, covers->at[next].domain_name))
        next++;
    thread->covers_left_out = covers->left_out || next < covers->count;
    thread->covers_version = atomic_load_explicit(&covers_version, memory_order_relaxed);
    covers_unlock(moved);
    return first;
}

static void reverse(struct open_range *first, struct open_range *end)
{
    while (end - first > 1) {
        struct open_range range = *first;
        *first++ = *--end;
        *end = range;
    }
}

/* Puts the lender's ranges, and no other foreign ones, below the thread's own. */
static void borrow(struct thread *thread, const struct caller *lender)
{
    size_t own = 0;
    for (size_t i = 0; i < thread->range_count; i++)
        if (!thread->ranges[i].cover)
            thread->ranges[own++] = thread->ranges[i];
    thread->range_count = own;
    thread->foreign_count = 0;
    for (size_t i = 0, count = lender ? lender->range_count : 0; i < count; i++) {
        uint64_t cover = lender->ranges[i].cover, names = lender->ranges[i].names;
        if (cover || names)
            add_foreign(thread, cover ? cover : RANGE_BORROWED, (int64_t)(names >> 32), (uint32_t)names);
    }
    if (!own)
        return;
    reverse(thread->ranges, thread->ranges + own);
    reverse(thread->ranges + own, thread->ranges + thread->range_count);
    reverse(thread->ranges, thread->ranges + thread->range_count);
}

__attribute__((noinline)) void range_stack_update(struct thread *thread)
{
    struct autograd *autograd = &thread->autograd;
    if (autograd->is_worker)
        autograd_find_caller(autograd);
    if (autograd->caller != thread->lender || autograd->version != thread->lender_version) {
        thread->lender = autograd->caller;
        thread->lender_version = autograd->version;
        borrow(thread, thread->lender);
        follow_covers(thread);
        renew_paths(thread, 0);
    } else if (thread->covers_version != atomic_load_explicit(&covers_version, memory_order_relaxed)) {
        renew_paths(thread, follow_covers(thread));
    }
}
