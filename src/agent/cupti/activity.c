#include "agent/cupti/activity.h"

#include "agent/cupti/buffers.h"
#include "agent/cupti/convert.h"
#include "agent/cupti/loaded.h"
#include "agent/cupti/origins.h"
#include "agent/events/stopwatch.h"
#include "agent/session/record.h"
#include "agent/session/timebase.h"
#include "base/clock.h"

#include <pthread.h>

#define HOLD_PATIENCE_NS (2 * NS_PER_S)
#define TURN_PATIENCE_NS (500 * NS_PER_MS)
#define LINGER_NS (100 * NS_PER_MS)
#define RESTING_PERIOD_MS 1000
#define KIND(name) CUPTI_ACTIVITY_KIND_##name

static pthread_mutex_t kinds_lock = PTHREAD_MUTEX_INITIALIZER; /* Never taken in a callback for buffers. */
static int serial_requests;
static int64_t lingering_since;
static _Atomic int64_t last_replay; /* Its correlation. */
static _Atomic bool overlapping, tracing_work;
static _Atomic int64_t last_flush;
static _Atomic int flushes, holds; /* Under way. */

static const CUpti_ActivityKind object_kinds[] = {KIND(DEVICE), KIND(CONTEXT), KIND(STREAM)};
/* Always on together with kernels: without them, graphs that hold such nodes leak GPU memory and records. */
static const CUpti_ActivityKind transfer_kinds[] = {KIND(MEMCPY), KIND(MEMCPY2), KIND(MEMSET)};
static const CUpti_ActivityKind other_kinds[] = {KIND(MEMORY2), KIND(OVERHEAD), KIND(UNIFIED_MEMORY_COUNTER),
                                                 KIND(NVLINK)};

static CUptiResult enable(CUpti_ActivityKind kind)
{
    buffers_learn(kind);
    return cupti.cuptiActivityEnable(kind);
}

static void note_missing(enum severity severity, const char *what, CUptiResult result)
{
    if (result != CUPTI_SUCCESS)
        record_notice(severity, "%s could not be recorded: %s", what, cupti_error(&cupti, result));
}

static void set_attributes(void)
{
    /* With its buffers in host memory, CUPTI keeps the times of earlier kernels when the device faults. */
    uint8_t on = 1;
    size_t size = sizeof on, bytes = (size_t)agent.settings.device_buffer_bytes;
    CUptiResult pinned =
        cupti.cuptiActivitySetAttribute(CUPTI_ACTIVITY_ATTR_MEM_ALLOCATION_TYPE_HOST_PINNED, &size, &on);
    if (pinned != CUPTI_SUCCESS) {
        record_fact(PINNED_FACT, "no");
        record_notice(SEVERITY_WARNING,
                      "CUPTI refused buffers in host memory (%s), so after a device fault the last kernels "
                      "have no times, and the faulting one cannot be told",
                      cupti_error(&cupti, pinned));
    }
    /* Ours are zero already. After an attach it is left off, since it would outlast us. */
    if (agent.origin == ORIGIN_RUN)
        cupti.cuptiActivitySetAttribute(CUPTI_ACTIVITY_ATTR_ZEROED_OUT_ACTIVITY_BUFFER, &size, &on);
    size = sizeof bytes;
    if (bytes)
        cupti.cuptiActivitySetAttribute(CUPTI_ACTIVITY_ATTR_DEVICE_BUFFER_SIZE, &size, &bytes);
    if (cupti.cuptiSetThreadIdType)
        cupti.cuptiSetThreadIdType(CUPTI_ACTIVITY_THREAD_ID_TYPE_SYSTEM);
    if (agent.settings.latency && cupti.cuptiActivityEnableLatencyTimestamps)
        note_missing(SEVERITY_WARNING, "latency timestamps", cupti.cuptiActivityEnableLatencyTimestamps(1));
}

bool activity_prepare(struct error *err)
{
    overlapping = false;
    convert_reset();
    serial_requests = 0;
    lingering_since = 0;
    last_replay = UNKNOWN;
    atomic_store(&holds, 0);
    atomic_store(&last_flush, timebase_now());
    set_attributes();
    CUptiResult result = cupti.cuptiActivityRegisterCallbacks(buffers_on_request, buffers_on_complete);
    if (result != CUPTI_SUCCESS)
        return error_set(err, "CUPTI refused to trace: %s", cupti_error(&cupti, result));
    bool late = agent.origin == ORIGIN_ATTACH;
    for (size_t i = 0; i < COUNT_OF(object_kinds); i++) {
        buffers_learn(object_kinds[i]);
        if (!late || !cupti.cuptiActivityEnableAndDump ||
            cupti.cuptiActivityEnableAndDump(object_kinds[i]) != CUPTI_SUCCESS)
            note_missing(SEVERITY_INFO, "devices, contexts or streams", enable(object_kinds[i]));
    }
    note_missing(SEVERITY_INFO, "allocations", enable(KIND(MEMORY2)));
    note_missing(SEVERITY_INFO, "CUPTI's overhead", enable(KIND(OVERHEAD)));
    /* After an earlier session CUPTI can start with a drop on its count. No work is being traced yet. */
    if (late)
        cupti.cuptiActivityGetNumDroppedRecords(NULL, 0, &(size_t){0});
    return true;
}

void activity_ask_nvlink(void)
{
    enable(KIND(NVLINK)); /* Refused where there is none. */
}

void activity_on_cuda_ready(void)
{
    CUpti_ActivityUnifiedMemoryCounterConfig counters[UNIFIED_DTOD];

    if (!agent.settings.unified || !agent.settings.gpu || !cupti.cuptiActivityConfigureUnifiedMemoryCounter)
        return;
    for (size_t i = 0; i < COUNT_OF(counters); i++)
        counters[i] = (CUpti_ActivityUnifiedMemoryCounterConfig){
            CUPTI_ACTIVITY_UNIFIED_MEMORY_COUNTER_SCOPE_PROCESS_ALL_DEVICES, UNIFIED_HTOD + i, 0, 1};
    CUptiResult result = cupti.cuptiActivityConfigureUnifiedMemoryCounter(counters, COUNT_OF(counters));
    if (result == CUPTI_SUCCESS)
        result = enable(KIND(UNIFIED_MEMORY_COUNTER));
    record_fact("unified_memory", result == CUPTI_SUCCESS ? "on" : cupti_error(&cupti, result));
}

static void disable_each(const CUpti_ActivityKind *kinds, size_t count)
{
    for (size_t i = 0; i < count; i++)
        cupti.cuptiActivityDisable(kinds[i]);
}

static CUpti_ActivityKind kernel_kind(void)
{
    return (agent.settings.concurrent || overlapping) && !serial_requests ? KIND(CONCURRENT_KERNEL)
                                                                          : KIND(KERNEL);
}

static void change_kernel_kind(int serial, bool overlap)
{
    pthread_mutex_lock(&kinds_lock);
    CUpti_ActivityKind before = kernel_kind();
    serial_requests += serial;
    overlapping |= overlap;
    if (tracing_work && kernel_kind() != before) {
        disable_each(&before, 1);
        note_missing(SEVERITY_FAILURE, "later kernels", enable(kernel_kind()));
    }
    pthread_mutex_unlock(&kinds_lock);
}

void activity_trace_serially(bool on)
{
    change_kernel_kind(on ? 1 : -1, false);
}

bool activity_let_kernels_overlap(void)
{
    if (overlapping)
        return false;
    change_kernel_kind(0, true);
    return true;
}

static bool switch_work(bool on, struct error *err)
{
    CUpti_ActivityKind kernels = kernel_kind();
    if (!agent.settings.gpu)
        return true;
    if (!on) {
        if (cupti.can.switches_kernels_off && atomic_exchange(&tracing_work, false)) {
            disable_each(&kernels, 1);
            disable_each(transfer_kinds, COUNT_OF(transfer_kinds));
        }
        return true;
    }
    for (size_t i = 0; i < COUNT_OF(transfer_kinds); i++)
        note_missing(SEVERITY_WARNING, "some copies or memsets", enable(transfer_kinds[i]));
    CUptiResult result = enable(kernels);
    atomic_store(&tracing_work, result == CUPTI_SUCCESS);
    return result == CUPTI_SUCCESS ||
           error_set(err, "%s cannot trace kernels here: %s; `warpspy doctor` says more", cupti.path,
                     cupti_error(&cupti, result));
}

void activity_note_replay(int64_t correlation)
{
    atomic_store_explicit(&last_replay, correlation, memory_order_relaxed);
}

bool activity_trace_work(bool on, struct error *err)
{
    pthread_mutex_lock(&kinds_lock);
    bool linger = !on && tracing_work && last_replay != UNKNOWN;
    lingering_since = !linger ? 0 : lingering_since ? lingering_since : clock_steady();
    bool switched = linger || switch_work(on, err);
    pthread_mutex_unlock(&kinds_lock);
    return switched;
}

static void stop_tracing_work(void)
{
    struct error unused;
    switch_work(false, &unused);
    lingering_since = 0;
    last_replay = UNKNOWN;
}

void activity_after_fetch(int64_t began, bool idle)
{
    pthread_mutex_lock(&kinds_lock);
    bool passed = began - lingering_since > LINGER_NS && convert_counts().last_timed > last_replay;
    if (lingering_since && began > lingering_since && (idle || passed))
        stop_tracing_work();
    pthread_mutex_unlock(&kinds_lock);
}

void activity_pause_work(bool wiping)
{
    pthread_mutex_lock(&kinds_lock);
    if (tracing_work) {
        if (wiping)
            cupti.cuptiActivityDisable(kernel_kind());
        disable_each(transfer_kinds, COUNT_OF(transfer_kinds));
        if (wiping)
            cupti.cuptiActivityEnable(KIND(MEMSET));
        else
            cupti.cuptiActivityDisable(kernel_kind());
    }
    pthread_mutex_unlock(&kinds_lock);
}

void activity_resume_work(void)
{
    pthread_mutex_lock(&kinds_lock);
    for (size_t i = 0; tracing_work && i < COUNT_OF(transfer_kinds); i++)
        cupti.cuptiActivityEnable(transfer_kinds[i]);
    CUptiResult result = tracing_work ? cupti.cuptiActivityEnable(kernel_kind()) : CUPTI_SUCCESS;
    pthread_mutex_unlock(&kinds_lock);
    note_missing(SEVERITY_FAILURE, "later kernels", result);
}

void activity_disable(void)
{
    pthread_mutex_lock(&kinds_lock);
    stop_tracing_work();
    pthread_mutex_unlock(&kinds_lock);
    disable_each(object_kinds, COUNT_OF(object_kinds));
    disable_each(other_kinds, COUNT_OF(other_kinds));
}

static void await_zero(const _Atomic int *count)
{
    int64_t deadline = clock_steady() + HOLD_PATIENCE_NS;
    while (atomic_load(count) > 0 && clock_steady() < deadline)
        clock_sleep(50 * NS_PER_US);
}

void activity_note_failure(const char *reason)
{
    record_notice(SEVERITY_FAILURE, "CUPTI gave up, and later GPU work is missing: %s", reason);
}

void activity_hold_flushes(bool hold)
{
    atomic_fetch_add(&holds, hold ? 1 : -1);
    if (hold)
        await_zero(&flushes);
}

/* Left alone, CUPTI's thread wakes for each full buffer. With pinned device buffers it then gives about one
 * kernel in a million a false start, on some hosts. */
void activity_take_over_flushing(bool ours)
{
    cupti.cuptiActivityFlushPeriod(ours ? RESTING_PERIOD_MS : 0);
}

static void flush(bool forced)
{
    size_t dropped = 0;
    cupti.cuptiActivityFlushAll(forced ? CUPTI_ACTIVITY_FLAG_FLUSH_FORCED : 0);
    int64_t now = timebase_now(), before = atomic_exchange(&last_flush, now);
    if (cupti.cuptiActivityGetNumDroppedRecords(NULL, 0, &dropped) == CUPTI_SUCCESS && dropped)
        record_loss(LOSS_CUPTI, before, now, (int64_t)dropped);
    origins_record_losses(before, now);
}

void activity_flush(bool forced)
{
    if (forced)
        await_zero(&holds);
    atomic_fetch_add(&flushes, 1);
    if (atomic_load(&holds) <= 0)
        flush(forced);
    atomic_fetch_sub(&flushes, 1);
}

/* A flush does not wait for another that has taken the same buffers, so they take turns. */
bool activity_fetch(void)
{
    static pthread_mutex_t turn = PTHREAD_MUTEX_INITIALIZER;
    struct timespec deadline = clock_timespec(clock_wall() + TURN_PATIENCE_NS);
    if (pthread_mutex_timedlock(&turn, &deadline) != 0)
        return false;
    activity_flush(false);
    bool all = !buffers_outstanding();
    if (!all && cupti.can.completes_in_place)
        buffers_peek();
    stopwatch_poll();
    pthread_mutex_unlock(&turn);
    return all && !stopwatch_in_flight();
}

/* Changes whenever work finishes. */
static int64_t progress(void)
{
    return convert_counts().work_records - stopwatch_in_flight();
}

void activity_await_work(int64_t patience_ns, int64_t most_ns)
{
    int64_t began = clock_steady(), progressed = began, seen = progress();
    for (int64_t pause = 100 * NS_PER_US;; pause = min64(2 * pause, 20 * NS_PER_MS)) {
        if (activity_fetch())
            return;
        int64_t now = clock_steady(), count = progress();
        progressed = count == seen ? progressed : now;
        seen = count;
        if (now - progressed > patience_ns || now - began > most_ns)
            return;
        clock_sleep(pause);
    }
}
