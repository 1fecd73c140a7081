/* A process's main loop, as far as two runs are compared by it. */
#pragma once

#include "analysis/diff/series.h"
#include "profile/profile.h"

#define LOOP_LONGEST 3 /* A slow step recurs if this many are as slow. */

/* One steady step; or, in a long recording, all that lie between two parts that were searched for steps. */
struct lap {
    int64_t start, end;
    int64_t place; /* In series of steps; UNKNOWN if it stands for many. */
};

struct loop {
    VEC(struct lap) laps; /* In order. Empty if there is no loop. */
    double steps, ns;     /* Of the laps. */
    double all_steps;     /* With those that are set apart. */
    double work;          /* Kernels, copies and memsets in a step. */
    bool has_inner;
    struct series times;
    struct delay {
        int64_t place, ns; /* The time is that beyond the median. */
    } longest[LOOP_LONGEST];
};

/* Of the filter, only the window of time counts. */
struct loop loop_find(const struct profile *profile, const struct process *process);
void loop_free(struct loop *loop);
