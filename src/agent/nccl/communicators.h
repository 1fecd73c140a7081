/* The communicators of this process, and how many operations each has had. */
#pragma once

#include "agent/session/thread.h"

/* For a new session. With `from_start`, it will see every communicator's first operation. */
void communicators_reset(bool from_start);

/* One has been made. `id` is NCCL's, or 0. In its absence `surrogate` serves, which all its ranks must work
 * out alike. If NCCL is likely to tell the id later, nothing is recorded until then. */
void communicators_add(struct thread *thread, const void *handle, uint64_t id, int64_t surrogate,
                       bool surrogate_lasts, int rank, int ranks);
/* By its handle or, without one, by its id and rank. */
void communicators_remove(const void *handle, uint64_t id, int rank);
void communicators_identify(const void *handle, uint64_t id);

/* Counts the call, and sets the row's communicator, sequence and ordinal. Returns the communicator's size. */
int64_t communicators_count(struct thread *thread, const struct nccl_call *call, struct collective_row *row);

/* The calling thread's, or NULL. It tells apart the members that one process has of a communicator. */
CUcontext communicators_context(struct thread *thread);
