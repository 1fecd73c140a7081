/* Cuts a running program's calls into steps, and times those on the host. */
#pragma once

#include "monitor/marker.h"
#include "monitor/pace.h"
#include "monitor/slowness.h"
#include "profile/batch.h"

#define STEP_BOUNDS_MS 1, 2.5, 5, 10, 25, 50, 100, 250, 500, 1000, 2500, 5000, 10000, 25000, 60000
#define STEP_BOUND_COUNT COUNT_OF(((double[]){STEP_BOUNDS_MS}))
#define STEPPING_CALL_COLUMNS \
    (COLUMN_BIT(api, start) | COLUMN_BIT(api, end) | COLUMN_BIT(api, correlation) | COLUMN_BIT(api, name))

struct step_totals {
    int64_t count, ns;
    int64_t within[STEP_BOUND_COUNT]; /* Above the bound before, and at most this one. */
};

struct known_name {
    uint32_t symbol; /* 0 until it is worked out. */
    uint32_t role;   /* A call_role. */
};

/* Zero-initialise it. */
struct stepping {
    struct step_totals totals;
    struct slowness slowness;

    struct step_marker marker;
    struct pace pace;
    int64_t learnt_at, learnings; /* The first is a count of launches. */
    int64_t learn_at, tries;
    int64_t unusual;                /* Launches, since it last learnt. */
    int64_t launches, marked_at;    /* Ever, and as of the last marker. */
    struct stepping_tables *tables; /* Made at the first launch. */
    VEC(struct known_name) names;   /* By string id. */

    struct live_step step;
    int64_t sightings, last_end, judged_at;
    bool torn; /* The step has no start, or lacks rows. */
};

/* Takes `launch` rows and counted kernels for what they say of the calls to come. */
void stepping_see_work(struct stepping *stepping, const struct profile *profile, const struct batch *batch);
void stepping_see_calls(struct stepping *stepping, const struct profile *profile, const struct batch *batch,
                        const struct trigger_limits *limits, triggers *found);
/* Call between scans. */
void stepping_tend(struct stepping *stepping, const struct profile *profile, int64_t now, bool running,
                   triggers *found);
/* Call when string ids change. */
void stepping_forget_ids(struct stepping *stepping);
/* Keeps the totals, for a process that records again. */
void stepping_reset(struct stepping *stepping);
