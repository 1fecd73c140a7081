/* Spaces out work whose cost depends on the program, so that it takes a small share of one core. */
#pragma once

#include "base/clock.h"

#define PACE_PARTS 200

/* Zero-initialise it, but for the credit. */
struct pace {
    int64_t credit_ns; /* Processor time that it may take ahead of its share. */
    int64_t due, paid;
};

static inline int64_t pace_begin(void)
{
    return clock_read(CLOCK_PROCESS_CPUTIME_ID); /* The work may use several threads. */
}

/* `began` is from pace_begin. */
static inline void pace_end(struct pace *pace, int64_t began, int64_t now, int64_t least_ns)
{
    pace->paid = max64(pace->paid, now) + (pace_begin() - began) * PACE_PARTS;
    pace->due = max64(now + least_ns, pace->paid - pace->credit_ns * PACE_PARTS);
}
