/* What differs between two runs: in each kernel and kind of copy, and in the times that the check is about.
 */
#pragma once

#include "analysis/diff/lengths.h"

enum verdict {
    VERDICT_SAME,
    VERDICT_SLOWER,
    VERDICT_FASTER,
    VERDICT_MORE_CALLS,
    VERDICT_FEWER_CALLS,
    VERDICT_NEW,
    VERDICT_VANISHED,
    VERDICT_UNTIMED
};
#define VERDICT_LABELS "same", "slower", "faster", "more calls", "fewer calls", "new", "vanished", "untimed"

/* A time in both runs, without warm-up. A's is fitted to B's steps: see lengths.h. */
struct shift {
    double before_ns, after_ns;
    struct scatter scatter;
    double assumed_variance; /* For calls that are too few to show their own. */
    double sampling_squares; /* The square of the error that comes from timing only samples. */
};

struct change {
    struct cost before, after; /* One may have no name. */
    struct shift shift;
    enum verdict verdict;
    double share, noise; /* The change of a call, and what noise could explain: 0.1 is 10%. NaN if none. */
};

enum measure {
    MEASURE_KERNELS, /* Without those that wait for peers, where elapsed time stands for them. */
    MEASURE_WORK,    /* The same, with copies and memsets. */
    MEASURE_STEP,    /* Of all steady steps, with their idle time. */
    MEASURE_ELAPSED,
    MEASURE_LONGEST,
    MEASURE_WARM_UP, /* This and the next happen once, and so have no scatter. See costs.h. */
    MEASURE_OUTSIDE,
    MEASURES
};

/* A rank; or all processes that have none. */
struct part {
    int64_t rank;
    bool has_several; /* Processes with work. */
    struct lengths lengths;
    struct shift shifts[MEASURES];
    double whole_ns, creation_ns; /* In A. */
};

struct changes {
    VEC(struct change) items; /* Those that changed first, and by how much time they add or save. */
    struct change total;      /* Of all kernels; it has no costs. */
    VEC(struct part) parts;
    int64_t untimed[2]; /* In A and in B. */
    int64_t unsampled[2];
    bool is_window[2];
    bool has_elapsed; /* Not if a filter picks kernels or streams: other work lies between those. */
    bool has_ranges;  /* A filter picks them, and so only a part of each step. */
};

struct changes changes_find(const struct profile *before, const struct profile *after);
void changes_free(struct changes *changes);

void changes_add_shift(struct shift *into, const struct shift *from);
/* The verdict on a change of this share, which is more or less than noise could explain. */
enum verdict changes_verdict(double share, double noise);
/* The mean time of a call, without warm-up. NaN if none was timed. */
double changes_call_ns(const struct cost *cost);

static inline bool changes_has_steps(const struct part *part)
{
    return part->shifts[MEASURE_STEP].before_ns > 0;
}

static inline const struct cost *changes_cost(const struct change *change)
{
    return change->after.name ? &change->after : &change->before;
}
