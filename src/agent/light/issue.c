#include "agent/light/issue.h"

#include "agent/events/stopwatch.h"
#include "base/hash.h"

#define FREE_MARKS 128
#define MARK_PERIOD_NS (4 * NS_PER_MS) /* In a framework, one takes over 2 us. */

static struct work_row work_of(const struct call *call, const struct known_stream *stream)
{
    return (struct work_row){.start = UNKNOWN,
                             .end = UNKNOWN,
                             .correlation = call->row.correlation,
                             .device = stream->device,
                             .context = stream->context_id,
                             .stream = stream->id,
                             .graph = UNKNOWN,
                             .node = UNKNOWN,
                             .range = call->row.range,
                             .stack = call->row.stack};
}

void issue_fill(const struct call *call, const struct known_stream *stream, enum row_kind kind, void *row)
{
    struct work_row work = work_of(call, stream);
    memset(row, 0xff, row_schemas[kind].field_count * sizeof(int64_t));
    memcpy(row, &work, sizeof work);
    stopwatch_sampling_of(kind, row)->issued = call->row.start;
}

struct launch_row issue_launch_row(const struct call *call, const struct known_stream *stream,
                                   enum launch_kind kind)
{
    return (struct launch_row){call->row.correlation, kind,           0,
                               stream->context_id,    stream->id,     UNKNOWN,
                               call->row.range,       call->row.stack};
}

void issue_withdraw(const struct call *call, struct launch_row launch, bool blocks)
{
    struct progress_row stop = {timebase_now(), launch.context, launch.stream, launch.correlation, false};
    bool ran = blocks && launch.kind == LAUNCH_KERNEL && call_met_fault(call);
    launch.kind = LAUNCH_WITHDRAWN;
    if (ran)
        record_row(ROW_PROGRESS, &stop);
    else if (call->in_window)
        record_row(ROW_LAUNCH, &launch);
}

bool issue_timed(struct call *call, struct known_stream *stream, struct pick pick, enum row_kind kind,
                 void *row, struct launch_row launch)
{
    struct quick_clock *clock = &call->thread->clock;
    struct timing timing = {
        stream->context, stream->stream, kind, row, pick.blocks, pick.stratum ? sampler_learn : NULL,
        pick.key};
    stopwatch_sampling_of(kind, row)->weight = pick.chance < 1 ? 1 / (double)pick.chance : 1;
    int64_t began = quick_clock_read(clock);
    struct lap *lap = agent_exiting() ? NULL : stopwatch_start(&timing, clock);
    memset(&stopwatch_sampling_of(kind, row)->weight, 0xff, sizeof(double));
    if (!lap)
        return false;
    record_row(ROW_LAUNCH, &launch);
    int64_t cost = quick_clock_read(clock) - began;
    if (!call_make(call)) {
        stopwatch_cancel(lap);
        issue_withdraw(call, launch, pick.blocks);
        return true;
    }
    began = quick_clock_read(clock);
    stream->unmarked = stopwatch_stop(lap, clock) ? 0 : stream->unmarked + 1;
    cost += quick_clock_read(clock) - began;
    if (pick.stratum)
        sampler_charge(pick.stratum, cost);
    else
        sampler_charge_replay(cost);
    return true;
}

COLD_PATH void issue_mark(const struct call *call, struct known_stream *stream)
{
    struct work_row work = work_of(call, stream);
    struct light_thread *own = &call->thread->light;
    if (++own->marks > FREE_MARKS)
        own->next_mark = call->row.start + MARK_PERIOD_NS;
    stream->unmarked = 0;
    stopwatch_mark(stream->context, stream->stream, &work, call->row.start);
}

static uint64_t origin_key(CUgraphNode node)
{
    return hash_bytes(&(uintptr_t){(uintptr_t)node}, sizeof(uintptr_t), ROW_NODE);
}

COLD_PATH CUgraphNode issue_captured(struct call *call, CUstream stream)
{
    call->thread->work_captured++;
    CUstreamCaptureStatus status;
    const CUgraphNode *last;
    size_t count = 0;
    if (call_make(call) && call_is_current(call) &&
        api.cuStreamGetCaptureInfo_v3(stream, &status, NULL, NULL, &last, &(const CUgraphEdgeData *){0},
                                      &count) == CUDA_SUCCESS &&
        status == CU_STREAM_CAPTURE_STATUS_ACTIVE && count == 1) {
        int64_t origin = call->row.range << 32 | call->row.stack;
        if (origin || record_recall(origin_key(*last)))
            record_remember(origin_key(*last), origin);
        return *last;
    }
    return NULL;
}

void issue_recall_origin(CUgraphNode node, struct node_row *row)
{
    int64_t origin = record_recall(origin_key(node));
    row->capture_range = origin >> 32;
    row->stack = (uint32_t)origin;
}
