/* How long each GPU was busy: the union of its kernels, copies and memsets, whichever process issued them. */
#pragma once

#include "analysis/estimate.h"

struct busy_gpu {
    const struct process *process; /* The first that has it, */
    int64_t device;                /* and the id that it has there. */
    int64_t busy_ns;
    int64_t first_time, last_time; /* Of its work. */
    int64_t unrecorded_ns;         /* Between those: neither busy nor known to be idle. */
    struct figure figure;          /* `busy_ns` with its error. A whole replay counts as busy throughout. */
};

static inline int64_t busy_span_ns(const struct busy_gpu *gpu)
{
    return gpu->last_time - gpu->first_time - gpu->unrecorded_ns;
}

struct busy {
    VEC(struct busy_gpu) gpus; /* Those with timed work. Free it with vec_free. */
};

struct busy busy_measure(const struct profile *profile);
