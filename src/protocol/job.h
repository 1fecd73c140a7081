/* This process's place in an MPI, Slurm or torchrun job, as its launcher's environment variables state it. */
#pragma once

#include "base/base.h"

struct job {
    int64_t rank, ranks; /* UNKNOWN outside a job. */
    char id[128]; /* The same in every rank of one launch, and fit for a file name; "" if there is none. */
    char lineage[128];          /* The same, of all the attempts of a job that can be restarted. */
    int64_t requeues, restarts; /* So far, by Slurm and by this host's torchrun. */
    int64_t starter;            /* Tells this host's torchrun from any other; 0 if unknown. */
    bool elastic;               /* torchrun may restart it. */
};

struct job job_from_environment(void);

/* Another process's. What `get` returns must last until the job is made. */
struct variables {
    const char *(*get)(void *context, const char *name);
    void *context;
};

struct job job_from_variables(const struct variables *from);
