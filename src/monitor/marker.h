/* The launch by which a running program's steps can be counted. Finding loops costs far more for each launch
 * than watching for one, so it is done only now and then, on the latest launches. */
#pragma once

#include "profile/profile.h"

/* Stands for the launch of any graph, where other symbols stand for a kernel's name. */
#define MARKER_GRAPH 1

struct step_marker {
    uint32_t symbol; /* 0 if there is none. */
    int64_t times;   /* In each step. */
};

static inline bool marker_equals(struct step_marker one, struct step_marker other)
{
    return one.symbol == other.symbol && one.times == other.times;
}

/* The same in every profile. */
uint32_t marker_symbol(const char *name);
/* From the launches in [from, to). Keeps `known` if it still marks one of their loops, or if they have none.
 */
struct step_marker marker_learn(const struct profile *profile, int64_t from, int64_t to,
                                struct step_marker known);
