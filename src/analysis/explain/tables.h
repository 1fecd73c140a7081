/* The tables of idle time and of steps. Rows are gathered process by process, and added at the end. */
#pragma once

#include "analysis/explain/step_kernels.h"
#include "analysis/explain/time_use.h"

struct device_time {
    const struct process *process;
    int64_t device;
    int64_t frames[IDLE_CAUSE_COUNT]; /* See time_use. */
    struct idle_split whole, steady;  /* `steady` is empty when no steps were found. */
    struct figure busy;               /* See struct flow. */
};

/* The steady steps of one loop, or those of one kind. */
struct loop_time {
    const struct process *process;
    char *kind;             /* Owned. */
    int depth;              /* 0 for the main loop, 1 inside it and -1 around it. */
    bool is_main, in_parts; /* The latter if `count` is scaled up from an excerpt. */
    int64_t count, median_ns, mean_ns, work_per_step;
    double per_step; /* How many there are for each step of the main loop. */
    /* These are UNKNOWN but for the main loop. */
    int64_t warm_up, warm_up_ns, slow, slow_ns, start, end;
    double busy_share, busy_error; /* The error is NaN if the share is only a least one. */
    const char *warm_up_cause;     /* Or NULL. */
};

static inline bool tables_is_estimated(const struct loop_time *loop)
{
    return loop->in_parts || (loop->process && loop->process->sampled);
}

/* With its error, if it has one. */
struct shown tables_busy_share(const struct loop_time *loop);

struct slow_step {
    const struct process *process;
    int64_t step, start, duration_ns, excess_ns;
    enum idle_cause cause;
};

/* Zero-initialise it. */
struct time_tables {
    VEC(struct device_time) devices;
    VEC(struct loop_time) loops;
    VEC(struct slow_step) slow_steps;
    struct step_kernels kernels; /* Only if `with_kernels`. */
    bool with_kernels;
};

/* A visitor for time_use_each; `tables` is a struct time_tables. */
void tables_gather(void *tables, const struct time_use *use);
/* "gpu_time" and "idle". */
void tables_add_idle(const struct time_tables *tables, const struct profile *profile, struct report *report);
/* "steps" and "slow_steps". */
void tables_add_steps(struct time_tables *tables, const struct profile *profile, struct report *report);
void tables_free(struct time_tables *tables);

/* loop_table.c */
void tables_gather_loops(struct time_tables *tables, const struct time_use *use);
/* "steps" alone, which the terminal leaves out unless it is `shown`. */
void tables_add_loops(const struct time_tables *tables, const struct profile *profile, struct report *report,
                      bool shown);

static inline bool tables_have_several(const struct time_tables *tables)
{
    return tables->loops.count &&
           tables->loops.at[0].process != tables->loops.at[tables->loops.count - 1].process;
}
