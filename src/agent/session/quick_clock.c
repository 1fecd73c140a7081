#include "agent/session/quick_clock.h"

#define MEASURE_FOR_NS NS_PER_MS
#define MOST_CYCLES_PER_READING 2000        /* More, and the thread was interrupted between the two clocks. */
#define LARGEST_WOBBLE_NS (100 * NS_PER_US) /* A larger step back is a new session's. */

static void measure_rate(struct quick_clock *clock)
{
    uint64_t before = arch_cycles();
    int64_t steady = clock_steady();
    uint64_t cycles = arch_cycles();
    if (cycles - before > MOST_CYCLES_PER_READING)
        return;
    if (!clock->first_steady || cycles <= clock->first_cycles) {
        clock->first_cycles = cycles;
        clock->first_steady = steady;
    } else if (steady - clock->first_steady >= MEASURE_FOR_NS) {
        double rate = (double)(steady - clock->first_steady) / (double)(cycles - clock->first_cycles);
        clock->ns_per_cycle = rate < 2 ? (uint64_t)(rate * (1 << QUICK_CLOCK_SCALE)) : 0;
    }
}

COLD_PATH int64_t quick_clock_anchor(struct quick_clock *clock)
{
    if (!clock->ns_per_cycle)
        measure_rate(clock);
    uint64_t before = arch_cycles();
    clock->wall = timebase_now();
    clock->cycles = arch_cycles();
    if (clock->cycles - before > MOST_CYCLES_PER_READING)
        clock->cycles -= QUICK_CLOCK_REACH;
    bool wobbled = clock->wall < clock->latest && clock->latest - clock->wall < LARGEST_WOBBLE_NS;
    return clock->latest = wobbled ? clock->latest : clock->wall;
}
