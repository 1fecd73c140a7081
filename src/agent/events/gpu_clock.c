#include "agent/events/gpu_clock.h"

#include "agent/events/api.h"

#define MOST_DRIFT_PARTS 20000     /* The GPU's clock may gain one part in this many. */
#define REACH_NS (100 * NS_PER_MS) /* The driver gives a float, which within this is good to 8 ns. */

int64_t gpu_clock_read(struct gpu_clock *clock, CUevent *reference, CUevent *event, int64_t earliest,
                       int64_t now)
{
    float ms = 0;
    if (!clock->is_set)
        *clock = (struct gpu_clock){.reference_time = earliest, .checked = now};
    else if (api.cuEventElapsedTime(&ms, *reference, *event) != CUDA_SUCCESS)
        return UNKNOWN;
    int64_t since = (int64_t)((double)ms * NS_PER_MS), slip = (now - clock->checked) / MOST_DRIFT_PARTS;
    clock->checked += slip * MOST_DRIFT_PARTS;
    int64_t time = max64(min64(clock->reference_time + since - slip, now), earliest);
    clock->reference_time = time - since;
    if (!clock->is_set || since > REACH_NS) {
        CUevent old = *reference;
        *reference = *event;
        clock->is_set = true;
        clock->reference_time = time;
        *event = old;
    }
    return time;
}
