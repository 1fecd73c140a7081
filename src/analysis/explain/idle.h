/* Says of every moment what a GPU was doing, or why it was not. */
#pragma once

#include "analysis/explain/flow.h"

/* A call that takes this long does more than issue work. */
#define LONG_CALL_NS (250 * NS_PER_US)
/* A kernel's first launch that takes this long has loaded it. */
#define LOADING_LAUNCH_NS (100 * NS_PER_US)

enum idle_cause {
    IDLE_LAUNCH,
    IDLE_HOST,
    IDLE_SYNC,
    IDLE_ALLOCATION,
    IDLE_COPIES,
    IDLE_LOADING,
    IDLE_PROFILER,
    IDLE_QUEUE,
    IDLE_UNKNOWN,
    IDLE_CAUSE_COUNT,
    NOT_IDLE = IDLE_CAUSE_COUNT
};

struct idle_label {
    const char *key, *meaning;
};

extern const struct idle_label idle_labels[IDLE_CAUSE_COUNT + 1];

/* What the host time before a call is spent on. A long time before loading code goes to compiling it. */
static inline enum idle_cause idle_gap_cause(const struct flow *flow, struct call call)
{
    if (flow_gap_ns(flow, call) <= flow->long_gap_ns)
        return IDLE_LAUNCH;
    return flow_site(flow, call)->role == CALL_LOAD ? IDLE_LOADING : IDLE_HOST;
}

/* A span of time, and its parts: one for each cause, and NOT_IDLE. */
struct idle_split {
    int64_t from, to;
    int64_t ns[IDLE_CAUSE_COUNT + 1];
    int64_t
        *by_site; /* If not NULL, IDLE_CAUSE_COUNT sums for each of the flow's sites are added to as well. */
    int64_t transfer_ns;   /* The part of IDLE_COPIES in which a copy ran. */
    int64_t unrecorded_ns; /* The rest: it was not seen to work, and is not known to have been idle. */
};

static inline int64_t idle_span_ns(const struct idle_split *split)
{
    return split->to - split->from - split->unrecorded_ns;
}

/* Adds to the parts of each span, which must be in order and apart. Every moment of a span that lies between
 * the start of the flow's first work and the end of its last goes to exactly one part. */
void idle_measure(const struct flow *flow, int64_t device, struct idle_split *spans, size_t count);
/* The largest part, which may be NOT_IDLE, after taking away the parts of `usual`. */
enum idle_cause idle_main_cause(const struct idle_split *split, const struct idle_split *usual);
