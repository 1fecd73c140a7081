/* When a process that uses NCCL issues no more collectives, it may hang. Its recording then says once a
 * second that it is still there, and where its threads are. */
#include "agent/feature.h"
#include "agent/nccl/batches.h"
#include "agent/nccl/payloads.h"
#include "agent/session/timebase.h"
#include "agent/session/window.h"
#include "agent/stacks/whereabouts.h"
#include "base/clock.h"

#define PERIOD_NS NS_PER_S

static int64_t issued, next_look;

static bool start(void)
{
    whereabouts_reset();
    issued = UNKNOWN;
    return true;
}

static void tick(void)
{
    int64_t now = clock_steady(), before = issued;
    issued = batches_issued();
    bool silent = issued == before && (issued || payloads_heard) && window_is_open();
    if (silent && now < next_look)
        return;
    next_look = now + PERIOD_NS;
    if (!silent)
        return;
    record_row(ROW_CLOCK, (&(struct clock_row){timebase_now(), clock_steady()}));
    whereabouts_look(NULL);
}

const struct feature feature_silences = {.any_engine = true, .start = start, .tick = tick};
