/* The ranks of one job, measured so that they can be compared. */
#pragma once

#include "analysis/tally.h"
#include "profile/collectives/matching.h"

enum rank_measure { RANK_COMPUTE, RANK_PEERS, RANK_MPI, RANK_COPY, RANK_MEASURES };

/* How long after the first rank one came to the collectives of one channel. */
struct lateness {
    size_t channel;
    int64_t own_ns, passed_ns; /* The second is what it had itself waited for others. */
    int64_t collectives, times_last;
};

struct rank {
    const struct process *process;
    int64_t launches, ns[RANK_MEASURES];
    struct estimate compute; /* How far RANK_COMPUTE is estimated. */
    struct idmap kernel_ns;  /* By symbol. */
    /* The same for ranks whose waits can be compared; UNKNOWN if its cannot, and then the rest are too. */
    int64_t circle;
    int64_t waited_ns, late_ns, passed_ns, times_last;
    int64_t inside_ns, inside_error_ns; /* Waiting and moving together. */
    int64_t collectives, span_ns;
    int64_t turns; /* All that ran. */
    bool has_only_messages;
    bool has_own_span; /* Without one clock, others may have been compared for longer. */
    VEC(struct lateness) lateness;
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
    int64_t waiter; /* A kernel that waits for other ranks although its name does not say so; or 0. */
    struct matching matching;
    bool has_waits; /* Collectives could be matched across ranks. */
};

struct job job_measure(const struct profile *profile);
/* False if a process that is no rank of it has a communicator. */
bool job_has_all_turns(const struct job *job);
void job_free(struct job *job);
void job_add_to_spread(struct spread *spread, const struct rank *rank, int64_t value);

typedef VEC(const struct rank *) rank_list;

/* NULL if it has none there. */
const struct lateness *job_lateness_in(const struct rank *rank, size_t channel);
/* The others of its circle; with `lateness`, only those in that channel. To be freed. */
rank_list job_others(const struct job *job, const struct rank *rank, const struct lateness *lateness);

/* waiter.c: the symbol for job->waiter. */
int64_t job_find_waiter(const struct job *job, const struct profile *profile);
/* arrivals.c: fills in what concerns collectives. */
void job_find_arrivals(struct job *job);
