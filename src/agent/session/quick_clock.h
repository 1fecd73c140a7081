/* The recording's clock, for a thread that reads it many times in a burst.
 *
 * Within some 0.4 ms of a real reading, time is carried forward with the processor's cycle counter, at a
 * third of the cost. So short a reach bounds the error whatever that counter does. */
#pragma once

#include "agent/session/timebase.h"
#include "arch/inline.h"
#include "base/clock.h"

#define QUICK_CLOCK_REACH (1 << 20) /* Cycles. */
#define QUICK_CLOCK_SCALE 16        /* Bits of fraction in `ns_per_cycle`. */

/* One for each thread. Zero-initialise it. */
struct quick_clock {
    uint64_t cycles, ns_per_cycle; /* The rate is 0 until it has been measured. */
    int64_t wall, latest;
    uint64_t first_cycles;
    int64_t first_steady;
};

int64_t quick_clock_anchor(struct quick_clock *clock);

static inline int64_t quick_clock_read(struct quick_clock *clock)
{
    uint64_t passed = arch_cycles() - clock->cycles;
    if (passed < QUICK_CLOCK_REACH && clock->ns_per_cycle)
        return clock->latest = max64(
                   clock->latest, clock->wall + (int64_t)(passed * clock->ns_per_cycle >> QUICK_CLOCK_SCALE));
    return quick_clock_anchor(clock);
}
