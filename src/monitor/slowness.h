/* Tells which of a running program's steps are slow, and which are long for a reason of the program's own.
 * docs/always-on.md has the rules. */
#pragma once

#include "monitor/trigger.h"

#define SLOWNESS_STEPS 256

/* On the host, from one marker to the next. */
struct live_step {
    int64_t start, ns;
    int64_t launches;       /* Calls that issue work. */
    int64_t unusual;        /* Those whose like most steps lack, */
    int64_t first_unusual;  /* and how many launches came before the first of them. */
    int64_t pause_ns;       /* The longest time between two calls, */
    int64_t inner_pause_ns; /* and the longest after the first unusual launch. */
};

struct long_step {
    int64_t number, start;
    int64_t ns, pause_ns;
    bool was_slow;
};

struct long_steps {
    struct long_step at[SLOWNESS_STEPS];
    size_t count; /* Ever. */
};

/* Zero-initialise it. */
struct slowness {
    int64_t steps, steady_ns; /* The latter counts no step for more than the usual time. */
    int64_t ns[SLOWNESS_STEPS], launches[SLOWNESS_STEPS];
    int64_t usual_ns, usual_launches, usual_at; /* Medians, and the step at which they were taken. */
    struct long_steps plain, mixed;             /* Of the first, `ns` is what exceeds the usual. */
    struct long_steps slow;
    bool paused;   /* The last step did, and the next will tell whether it waited for a request. */
    bool in_doubt; /* Otherwise it was slow. */
    struct trigger doubted;
};

/* Adds a trigger for each slow step, perhaps a step later. */
void slowness_judge(struct slowness *slowness, const struct live_step *step,
                    const struct trigger_limits *limits, triggers *found);
/* Call when no next step has come for a while. */
void slowness_conclude(struct slowness *slowness, triggers *found);
/* UNKNOWN before there are enough steps. */
int64_t slowness_usual_ns(struct slowness *slowness);
