/* The rank that holds a job up, if one stands out. */
#pragma once

#include "analysis/ranks/job.h"

struct straggler {
    const struct rank *rank; /* NULL if none stands out. */
    /* How long it kept the others waiting; without collectives, how much longer its kernels took than theirs.
     */
    int64_t excess_ns;
    int64_t more_compute_ns;  /* If its kernels account for most of that, by how much; or else 0. */
    int64_t kernel;           /* The one that adds most to that; or 0. */
    const struct rank *usual; /* A peer that waited about as long as most; or NULL. */
    bool by_waits;            /* Or else by its kernels alone. */
    int64_t alike;            /* Other ranks that are nearly as late. */
};

struct straggler straggler_find(const struct job *job);
