/* Chooses, from a trace, the kernels and launches that `inspect` measures. */
#pragma once

#include "metrics/scope.h"
#include "profile/profile.h"
#include "protocol/picks.h"

struct picking {
    const struct process *process; /* The one with most kernel time; NULL if nothing was picked. */
    struct picks picks;            /* A kernel that only graphs run has a `count` of 0. */
    int64_t names[PICKS_MAX];      /* String ids. */
    bool passed_over_peers;        /* A kernel that waits for peers would have been picked. */
};

/* The longest kernels of the steady steps, or those that `wanted` names if it is not NULL. */
struct picking picking_choose(const struct profile *profile, const struct scopes *wanted);

typedef VEC(int64_t) correlations;

/* Of the launches that a pick counts among, in order. To be freed. */
correlations picking_launches(const struct profile *profile, const struct process *process,
                              const struct picked *pick);
