/* The rank that holds a job up, if one stands out. */
#pragma once

#include "analysis/ranks/job.h"
#include "table/table.h"

struct straggler {
    const struct rank *rank; /* NULL if none stands out. */
    /* How long it kept the others waiting; without collectives, how much longer its kernels took than theirs.
     */
    int64_t excess_ns;
    int64_t more_compute_ns; /* If its kernels account for most of that, by how much; or else 0. */
};

struct straggler straggler_find(const struct job *job);
/* Such as "It came last to 40 of 40 collectives, and kept the others waiting for..."; to be freed. */
char *straggler_describe(const struct job *job, const struct straggler *straggler);
/* Adds the table "straggler", which has one row or none, and a headline that says the same. */
void straggler_report(const struct profile *profile, const struct job *job, struct report *report);
