#include "agent/light/engine.h"

#include "agent/events/stopwatch.h"
#include "agent/light/entries.h"
#include "agent/light/graphs.h"
#include "agent/light/launches.h"
#include "agent/light/queues.h"
#include "agent/light/sampler.h"
#include "agent/light/stalls.h"
#include "agent/light/streams.h"
#include "agent/session/describe.h"
#include "agent/session/session.h"
#include "agent/session/ticker.h"

#define TICK_NS (10 * NS_PER_MS) /* A kill or a device fault takes the samples that have not been read. */
#define EXIT_GRACE_NS (20 * NS_PER_MS)
#define DETACH_GRACE_NS (200 * NS_PER_MS) /* No thread of the program waits for this. */
#define POLL_NS (200 * NS_PER_US)

static bool is_out = true;
static struct {
    int64_t time, correlation;
    uint32_t names;
    bool said_strayed;
} last_tick;

static void forget_earlier(void)
{
}

static bool start(struct error *err)
{
    record_fact(ENGINE_FACT, ENGINE_LIGHT);
    if (!api_bind(err) || !entries_find(err))
        return error_set(err, "the light engine cannot run: %s. Leave out --light", err->text);
    describe_driver();
    call_last_correlation = 0;
    call_has_stacks = agent.settings.stacks;
    last_tick.time = clock_steady();
    last_tick.said_strayed = false;
    streams_forget();
    sampler_reset();
    graphs_reset();
    launches_start();
    queues_start();
    entries_name();
    is_out = false;
    return entries_reach(REACH_STATE, err) && stopwatch_open(err);
}

/* While the window was closed, a stream may have joined a capture unseen. */
static bool trace_work(bool on, struct error *err)
{
    bool reached = entries_follow_work(on, err);
    streams_forget();
    return reached;
}

static void check_slots(void)
{
    const char *strayed = entries_check();
    if (!strayed)
        return;
    streams_forget();
    sampler_forget();
    if (!last_tick.said_strayed)
        record_notice(SEVERITY_WARNING, "%s was put back behind warpspy's back, so some calls are missing",
                      strayed);
    last_tick.said_strayed = true;
}

/* Time in which the program does nothing earns nothing, or its next burst of work would pay for it. */
static bool fetch(bool last)
{
    int64_t now = clock_steady(), correlation = call_last_correlation;
    if (window_is_open() && (correlation != last_tick.correlation || stopwatch_in_flight()))
        sampler_earn(min64(now - last_tick.time, 2 * TICK_NS));
    last_tick.time = now;
    last_tick.correlation = correlation;
    if (last_tick.names != record_names_version)
        sampler_forget();
    last_tick.names = record_names_version;
    (last ? stopwatch_poll_last : stopwatch_poll)();
    stalls_report(STOPWATCH_LATE_NS);
    check_slots();
    return !stopwatch_in_flight();
}

static bool start_thread(struct error *err)
{
    return ticker_start(&(struct ticking){TICK_NS, fetch, session_stop}, err);
}

static void close_stopwatch(int64_t grace_ns, bool leave)
{
    struct error unused;
    for (int64_t deadline = clock_steady() + grace_ns;
         stopwatch_poll(), stopwatch_in_flight() && clock_steady() < deadline;)
        clock_sleep(POLL_NS);
    stalls_report(grace_ns);
    bool closed = stopwatch_close();
    if (leave) {
        entries_reach(closed ? REACH_NONE : REACH_GUARDS, &unused);
        is_out = closed;
    }
}

/* Only calls that are followed can give way to the supplier. */
static void stop(UNUSED bool leave)
{
    struct error unused;
    entries_follow_work(true, &unused);
    close_stopwatch(DETACH_GRACE_NS, true);
}

static void release(UNUSED bool leave)
{
}

static void await_work(void)
{
    close_stopwatch(EXIT_GRACE_NS, false);
}

static void ignore_calls(bool tell_cuda)
{
    if (tell_cuda)
        close_stopwatch(0, true);
    else
        entries_abandon();
}

static bool conclude(void)
{
    return false;
}

bool engine_light_is_out(void)
{
    return is_out;
}

static int64_t context_id(CUcontext context)
{
    return streams_place(context).context;
}

static int64_t stream_id(CUstream stream)
{
    struct known_stream known = {0};
    return streams_learn(&known, NULL, stream ? stream : CU_STREAM_LEGACY) ? known.id : UNKNOWN;
}

const struct engine engine_light = {.forget_earlier = forget_earlier,
                                    .start = start,
                                    .trace_work = trace_work,
                                    .start_thread = start_thread,
                                    .stop = stop,
                                    .release = release,
                                    .await_work = await_work,
                                    .ignore_calls = ignore_calls,
                                    .conclude = conclude,
                                    .context_id = context_id,
                                    .stream_id = stream_id};
