/* Records collectives, and ties them to their kernels.
 *
 * NCCL launches inside the call or, for a group, inside ncclGroupEnd. If a communicator does not block, it
 * launches from a new thread instead. A batch is what a thread has issued since its last such launch. */
#pragma once

#include "agent/session/thread.h"

/* Whether calls of NCCL are to be followed. */
extern _Atomic bool batches_followed;

void batches_reset(void);
void batches_issue(struct thread *thread, const struct nccl_call *call);
/* A wrapped call has returned outside any group. */
void batches_finish(struct thread *thread, int result);

struct batch_launch {
    const char *symbol; /* Not needed inside a wrapper. */
    CUstream handle;
    int64_t correlation, context, stream;
};

/* A kernel launch begins. Engines may leave this out while the thread is `indifferent`. */
void batches_launch(struct thread *thread, const struct batch_launch *launch);
/* That launch has made a graph node, if the thread's `carried` is set. See graph_members.h for the key. */
void batches_capture(struct thread *thread, uint64_t key);

/* Rises with each collective. */
int64_t batches_issued(void);
/* For a wrapper of a call that may block, and again with NULL when that returns. */
void batches_show_call(const struct thread *thread, const char *function);
/* Visits the threads that are inside a wrapper, with collectives that they have issued. */
void batches_each_call(void (*visit)(int64_t thread, const char *function));
