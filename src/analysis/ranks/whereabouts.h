/* Where a process is that others wait for: the last that its recording shows of one thread. */
#pragma once

#include "profile/profile.h"

struct whereabouts {
    int64_t time;
    int64_t stack, range; /* Each may be 0. */
    int64_t call;         /* The name of a function of CUDA or NCCL; or 0. */
    bool is_in_call;      /* Otherwise that was its last. */
    bool is_look;         /* The thread was seen there, and did not just pass by. */
};

/* Of that thread if it is in a call or has a line; otherwise of the main thread. Reads from `since` on. */
struct whereabouts whereabouts_find(const struct profile *profile, const struct process *process,
                                    int64_t thread, int64_t since);
/* A sentence, to be freed; NULL if nothing is known. */
char *whereabouts_describe(const struct profile *profile, const struct whereabouts *where, bool is_running);
