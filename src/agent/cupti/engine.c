#include "agent/cupti/engine.h"

#include "agent/attach/drain.h"
#include "agent/attach/gate.h"
#include "agent/cupti/activity.h"
#include "agent/cupti/buffers.h"
#include "agent/cupti/calls.h"
#include "agent/cupti/convert.h"
#include "agent/cupti/flusher.h"
#include "agent/cupti/graph_choice.h"
#include "agent/cupti/loaded.h"
#include "agent/cupti/replays.h"
#include "agent/cupti/waits.h"
#include "agent/session/describe.h"
#include "agent/session/timebase.h"

#include <inttypes.h>
#include <stdio.h>

/* At exit, work still queued is awaited while it makes progress. A stuck kernel costs the first of these. */
#define EXIT_PATIENCE_NS NS_PER_S
#define EXIT_MOST_NS (10 * NS_PER_S)

static bool subscribe(struct error *err)
{
    char holder[CUPTI_OLD_SUBSCRIBER_NAME_MIN_LEN] = "";
    CUpti_SubscriberHandle subscriber;
    CUpti_SubscriberParams params = {CUPTI_CALLBACK_STRUCT_SIZE(CUpti_SubscriberParams, oldSubscriberSize),
                                     "warpspy", holder, sizeof holder};
    CUptiResult result = cupti.can.names_holder
                             ? cupti.cuptiSubscribe_v2(&subscriber, calls_on_callback, NULL, &params)
                             : cupti.cuptiSubscribe(&subscriber, calls_on_callback, NULL);
    if (result == CUPTI_ERROR_MULTIPLE_SUBSCRIBERS_NOT_SUPPORTED)
        return error_set(
            err,
            "another profiler in the process (%s) holds CUPTI and got the GPU data; a process can "
            "have only one. Switch that one off to give warpspy the data",
            *holder ? holder : "such as torch.profiler or nsys");
    if (result != CUPTI_SUCCESS)
        return error_set(err, "%s refused to start: %s; `warpspy doctor` says more", cupti.path,
                         cupti_error(&cupti, result));
    cupti_subscriber = subscriber;
    return true;
}

static bool subscribe_late(struct error *err)
{
    bool subscribed = drain_keep(err) && subscribe(err);
    drain_end();
    return subscribed;
}

static void describe(void)
{
    char version[32];
    record_fact("cupti", cupti.path);
    cupti_version_text(cupti.version, version);
    record_fact("cupti_version", version);
    describe_driver();
}

static int64_t read_clock(void)
{
    uint64_t time = 0;
    cupti.cuptiGetTimestamp(&time);
    return (int64_t)time;
}

static void forget_earlier(void)
{
    if (cupti_subscriber)
        activity_flush(true);
}

static bool start(struct error *err)
{
    if (!loaded_ensure(agent.settings.cupti, err))
        return false;
    describe();
    if (!cupti_subscriber && !(agent.origin == ORIGIN_ATTACH ? subscribe_late(err) : subscribe(err)))
        return false;
    timebase_meet_cupti(read_clock);
    record_fact(PEEKS_FACT, cupti.can.completes_in_place ? "yes" : "no");
    waits_start();
    return activity_prepare(err) && calls_enable(err);
}

static bool start_thread(struct error *err)
{
    if (!flusher_start(err))
        return false;
    activity_take_over_flushing(true);
    return true;
}

/* Finalizing after anything was switched off has left CUPTI unable to start again. */
static void stop(bool leave)
{
    replays_stop();
    activity_flush(true);
    activity_take_over_flushing(false);
    calls_disable(!leave);
    if (!leave)
        activity_disable();
}

static void release(bool leave)
{
    if (leave && cupti_subscriber) {
        cupti.cuptiFinalize();
        cupti_subscriber = NULL;
        gate_unlock(GATE_OPEN);
    }
    graph_choice_reset();
    buffers_release(!cupti_subscriber);
}

static void await_work(void)
{
    activity_await_work(EXIT_PATIENCE_NS, EXIT_MOST_NS);
    replays_stop();
    activity_flush(true);
}

static void ignore_calls(bool tell_cuda)
{
    calls_disable(tell_cuda && cupti_subscriber);
}

static bool conclude(void)
{
    int64_t launches = calls_kernel_launches(), kernels = convert_counts().single_kernels;
    if (agent.settings.gpu && launches && !convert_counts().work_records)
        record_notice(SEVERITY_FAILURE,
                      "CUPTI gave no GPU records for %" PRId64
                      " launches: it may be too old for this GPU, or another "
                      "profiler in the program took them. `warpspy doctor` says more",
                      launches);
    return launches == kernels;
}

static int64_t context_id(CUcontext context)
{
    uint32_t id;
    return cupti.cuptiGetContextId(context, &id) == CUPTI_SUCCESS ? id : UNKNOWN;
}

static int64_t stream_id(CUstream stream)
{
    uint32_t id;
    return cupti.cuptiGetStreamIdEx(NULL, stream, 0, &id) == CUPTI_SUCCESS ? id : UNKNOWN;
}

const struct engine engine_cupti = {.forget_earlier = forget_earlier,
                                    .start = start,
                                    .trace_work = activity_trace_work,
                                    .start_thread = start_thread,
                                    .stop = stop,
                                    .release = release,
                                    .await_work = await_work,
                                    .ignore_calls = ignore_calls,
                                    .conclude = conclude,
                                    .context_id = context_id,
                                    .stream_id = stream_id};
