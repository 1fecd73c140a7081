/* How two runs of different lengths are made to compare: A is taken to have made as many steps as B. */
#pragma once

#include "analysis/diff/pairs.h"

#define WINDOW_EDGES 2 /* Steps that a window holds only a part of. */

enum fitting {
    FIT_AS_THEY_ARE,
    FIT_EXTENDED, /* Whole runs: A gains or loses steady steps, and all else that it did stays. */
    FIT_STEPS,    /* A clock chose one of them, so only whole steps count. */
    FIT_CALLS,    /* The same without steps: A is scaled by the ratio of the kernels' calls. */
};

struct lengths {
    enum fitting fitting;
    bool has_steps; /* That can be compared. */
    double ratio;   /* B's steps for each of A's; NaN if that cannot be told. */
    double extra;   /* For FIT_EXTENDED: the steps that A gains, */
    /* and, with `has_steps`, the number of each run's steady steps and of all, in steps of A's size. */
    double steady[2], all[2];
    double size; /* How many of A's steps one of B's does the work of. */
};

struct lengths lengths_fit(const pair_list *pairs, const struct costs sides[2]);
/* What counts of a cost of A (side 0) or of B, which may be NULL. */
struct share lengths_share(const struct lengths *lengths, size_t side, const struct cost *cost);

static inline bool lengths_are_by_step(const struct lengths *lengths)
{
    return lengths->fitting == FIT_EXTENDED || lengths->fitting == FIT_STEPS;
}
