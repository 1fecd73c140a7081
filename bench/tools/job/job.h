/* A training job with tensor, data and pipeline groups, as a simulation has it. Times are true ones, from 0.
 */
#pragma once

#include "../common.h"
#include "base/alloc.h"
#include "base/error.h"
#include "format/schema.h"

/* clang-format off */
#define JOB_OPTIONS(X) \
    X(tensor, 8, "ranks of a tensor group, which is also those of a host") \
    X(data, 16, "ranks of a data group") \
    X(stages, 8, "stages of the pipeline") \
    X(steps, 10, "steps") \
    X(batches, 8, "micro-batches of a step") \
    X(layers, 2, "layers of a stage") \
    X(fault, 0, "0 none; a straggler by its 1 host or 2 GPU; a hang: 3 never issued, 4 different, 5 stuck kernel, 6 died, 7 all inside") \
    X(culprit, -1, "the rank that has it; by default the seed chooses") \
    X(killed, 0, "percent of the ranks that are killed: in the last step, or seconds into a hang") \
    X(skew, 0, "nanoseconds by which a host's clock may be off, either way") \
    X(attached, 0, "1 begins each recording at a moment of its own in the first steps, with no sequence numbers") \
    X(light, 0, "records as the light engine does, and times one launch in so many") \
    X(graph, 0, "1 launches each step as one graph; not with --light or --fault 4") \
    X(start, 0, "seconds by which all happens later") \
    X(seed, 1, "of all that is left to chance")
/* clang-format on */
extern struct job_options {
    JOB_OPTIONS(OPTION_MEMBER)
} options;

enum fault {
    FAULT_NONE,
    FAULT_SLOW_HOST,
    FAULT_SLOW_GPU,
    FAULT_NEVER_ISSUED,
    FAULT_DIFFERENT,
    FAULT_STUCK_KERNEL,
    FAULT_DIED,
    FAULT_ALL_INSIDE,
    FAULT_COUNT
};

/* Of train.py. */
enum line {
    LINE_LOAD = 10,
    LINE_FORWARD,
    LINE_BACKWARD,
    LINE_TENSOR,
    LINE_EXCHANGE,
    LINE_GRADIENTS,
    LINE_OPTIMIZER,
    LINE_WEIGHTS,
    LINE_WAIT,
    LINE_SAVE,
    LINE_END
};

enum group { GROUP_TENSOR, GROUP_DATA, GROUP_PIPELINE, GROUP_COUNT };

#define CALL_NS 8000

struct call {
    enum group group;
    enum collective_operation operation;
    int64_t bytes;
    int64_t peer, peer_op; /* Of a message: the other stage, and which of its kernels in a step. */
};

/* One kernel of a step. */
struct op {
    enum line line;
    int64_t ns; /* Without any wait. */
    size_t count;
    struct call calls[2];
};

struct rank {
    int64_t number, stage, replica, shard;
    uint64_t random;
    int64_t *starts, *ends, *step_starts; /* By kernel, and by step, as far as it has got. */
    int64_t done;                         /* Kernels that have ended. */
    bool has_started;                     /* The next one. */
    int64_t last_op;                      /* Its GPU does not get past this one; or INT64_MAX. */
    int64_t horizon;                      /* When its recording ends. */
    int signal;
};

typedef VEC(struct op) program;

struct job {
    program *programs; /* By stage. */
    struct rank *ranks;
    int64_t rank_count, fault_op, step_ns;
};

static inline int64_t job_ops(const struct job *job, const struct rank *rank)
{
    return (int64_t)job->programs[rank->stage].count;
}

static inline const struct op *job_op(const struct job *job, const struct rank *rank, int64_t number)
{
    return &job->programs[rank->stage].at[number % job_ops(job, rank)];
}

/* The host issues a whole step, and then waits for it. */
static inline int64_t job_issued(const struct job *job, const struct rank *rank, int64_t number)
{
    return rank->step_starts[number / job_ops(job, rank)] + number % job_ops(job, rank) * CALL_NS;
}

static inline bool job_has_fault(const struct job *job, const struct rank *rank, enum fault fault,
                                 int64_t number)
{
    return options.fault == fault && rank->number == options.culprit && number == job->fault_op;
}

/* Sets options.culprit if it is not. */
struct job job_simulate(void);
void job_free(struct job *job);
int64_t job_clock_ahead(int64_t host);
bool job_write(const struct job *job, const struct rank *rank, const char *folder, struct error *err);
