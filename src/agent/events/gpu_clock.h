/* Puts the times of one context's events on the recording's clock.
 *
 * The driver tells only the time between two events. But none comes before the call that recorded it, or
 * after it was seen to have come, and one on an idle stream comes at once. So the program's own streams set
 * the clock, and it needs no stream of ours. */
#pragma once

#include "base/base.h"

#include <cuda.h>

/* Zero-initialise it. */
struct gpu_clock {
    bool is_set;
    int64_t reference_time; /* On the recording's clock, as far as is known. */
    int64_t checked;        /* When that was last allowed to slip. */
};

/* When an event that has come did so. It was recorded after `earliest`. UNKNOWN if the driver will not say.
 * `reference` is an event for the clock alone, which it may swap with this one. */
int64_t gpu_clock_read(struct gpu_clock *clock, CUevent *reference, CUevent *event, int64_t earliest,
                       int64_t now);
