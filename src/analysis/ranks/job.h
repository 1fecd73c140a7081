/* The ranks of one job, measured so that they can be compared. */
#pragma once

#include "analysis/tally.h"
#include "profile/collectives.h"

enum rank_measure { RANK_COMPUTE, RANK_PEERS, RANK_MPI, RANK_COPY, RANK_MEASURES };

struct rank {
    const struct process *process;
    int64_t launches, ns[RANK_MEASURES];
    struct estimate compute;     /* How far RANK_COMPUTE is estimated. */
    struct idmap kernel_ns;      /* By symbol. */
    collective_list collectives; /* By their names. */
    /* Over the job's matched collectives: how long after the first rank it arrived, and how often last. */
    int64_t late_ns, times_last;
};

/* One quantity, such as a kernel's total time, over the ranks that have it. */
struct spread {
    int64_t key;
    struct histogram values;
    const struct rank *least, *most;
};

struct job {
    VEC(struct rank) ranks;     /* In order of rank. */
    VEC(struct spread) kernels; /* By symbol. */
    enum collective_source source;
    int64_t waiter;      /* A kernel that waits for other ranks although its name does not say so; or 0. */
    int64_t collectives; /* Those that could be matched across ranks; 0 if they could not. */
    int64_t collectives_span_ns;
};

#define JOB_MOST_COLLECTIVES (8 << 20) /* Of all ranks together. */

struct job job_measure(const struct profile *profile);
void job_free(struct job *job);
void job_add_to_spread(struct spread *spread, const struct rank *rank, int64_t value);

/* waiter.c: the symbol for job->waiter. */
int64_t job_find_waiter(const struct job *job, const struct profile *profile);
/* arrivals.c: fills in what concerns collectives. */
void job_find_arrivals(struct job *job, const struct profile *profile);
