#include "agent/cupti/flusher.h"

#include "agent/cupti/activity.h"
#include "agent/cupti/buffers.h"
#include "agent/cupti/loaded.h"
#include "agent/cupti/waits.h"
#include "agent/feature.h"
#include "agent/session/session.h"
#include "agent/session/ticker.h"
#include "agent/session/window.h"
#include "base/clock.h"

bool flusher_gpu_idle(void)
{
    return cupti_subscriber ? activity_fetch() : !buffers_outstanding();
}

static bool fetch(bool last)
{
    waits_tick();
    int64_t began = clock_steady();
    bool idle = flusher_gpu_idle();
    activity_after_fetch(began, idle);
    if (!idle && last)
        activity_flush(true);
    if (window_is_open())
        buffers_stock();
    return idle;
}

bool flusher_start(struct error *err)
{
    return ticker_start(&(struct ticking){AGENT_TICK_NS, fetch, session_stop}, err);
}
