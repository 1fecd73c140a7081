#include "agent/events/stopwatch.h"

#include "agent/agent.h"
#include "agent/events/api.h"
#include "agent/events/laps.h"
#include "agent/events/supplier.h"
#include "agent/session/record.h"

#include <errno.h>

#define MOST_LANES 1024
#define CLOSE_PATIENCE_NS NS_PER_S
#define LAPS_PER_GAP 32

/* The laps in flight on one stream, in order. */
struct lane {
    struct lap *first, *last;
};

static pthread_mutex_t polling = PTHREAD_MUTEX_INITIALIZER;
static struct lane lanes[MOST_LANES];
static size_t lane_count;
static _Atomic int64_t in_flight;

static size_t row_bytes(enum row_kind kind)
{
    return row_schemas[kind].field_count * sizeof(int64_t);
}

static struct sampling_row *sampling_of(struct lap *lap)
{
    return stopwatch_sampling_of(lap->kind, &lap->row);
}

/* Its names would be others in a later recording. */
static bool is_wanted(const struct lap *lap)
{
    return lap->epoch == atomic_load_explicit(&record_epoch, memory_order_relaxed);
}

static void record_untimed(struct lap *lap)
{
    if (lap->kind != ROW_PROGRESS && is_wanted(lap)) {
        lap->row.work.flags |= WORK_COUNTED;
        memset(&sampling_of(lap)->weight, 0xff, sizeof(double));
        record_put(lap->kind, &lap->row, row_bytes(lap->kind));
    }
}

static void give_up(struct lap *lap)
{
    record_untimed(lap);
    laps_give_back(lap);
}

static void hand_in(struct lap *lap)
{
    in_flight++;
    if (laps_hand_in(lap))
        return;
    in_flight--;
    give_up(lap);
}

static struct lap *take(CUcontext context, CUstream stream, enum row_kind kind, const struct work_row *work)
{
    struct lap *lap = api_is_capturing(stream) ? NULL : laps_take(context, work->device);
    if (!lap)
        return NULL;
    lap->stream = stream;
    lap->kind = kind;
    lap->epoch = atomic_load_explicit(&record_epoch, memory_order_relaxed);
    lap->said_late = false;
    memcpy(&lap->row, work, kind == ROW_PROGRESS ? sizeof *work : row_bytes(kind));
    return lap;
}

static bool put_event(struct lap *lap, enum lap_event which)
{
    int host_errno = errno;
    bool put = api.cuEventRecord(lap->events[which], lap->stream) == CUDA_SUCCESS;
    errno = host_errno;
    return put;
}

struct lap *stopwatch_start(const struct timing *timing, struct quick_clock *clock)
{
    struct lap *lap = take(timing->context, timing->stream, timing->kind, timing->row);
    if (!lap)
        return NULL;
    lap->on_timed = timing->on_timed;
    lap->key = timing->key;
    lap->reading = (struct reading){
        .before = quick_clock_read(clock), .blocks = timing->blocks, .slow_call = timing->slow_call};
    if (!put_event(lap, LAP_START)) {
        laps_give_back(lap);
        return NULL;
    }
    lap->reading.started = quick_clock_read(clock);
    return lap;
}

bool stopwatch_stop(struct lap *lap, struct quick_clock *clock)
{
    lap->reading.returned = quick_clock_read(clock);
    bool put = is_wanted(lap) && put_event(lap, LAP_STOP);
    lap->reading.stopped = quick_clock_read(clock);
    static _Atomic uint64_t stops;
    lap->gap_recorded =
        put && ++stops % LAPS_PER_GAP == 0 && put_event(lap, LAP_GAP) ? quick_clock_read(clock) : 0;
    if (put)
        hand_in(lap);
    else
        give_up(lap);
    return put;
}

void stopwatch_cancel(struct lap *lap)
{
    laps_give_back(lap);
}

void stopwatch_mark(CUcontext context, CUstream stream, const struct work_row *work, int64_t now)
{
    struct lap *lap = take(context, stream, ROW_PROGRESS, work);
    if (!lap)
        return;
    lap->reading.stopped = now;
    if (put_event(lap, LAP_MARK))
        hand_in(lap);
    else
        laps_give_back(lap);
}

int64_t stopwatch_in_flight(void)
{
    return atomic_load_explicit(&in_flight, memory_order_relaxed);
}

static void join_lane(struct lap *lap)
{
    struct lane *lane = lanes;
    while (lane < lanes + lane_count &&
           (lane->last->course != lap->course || lane->last->row.work.stream != lap->row.work.stream))
        lane++;
    lap->next = NULL;
    if (lane < lanes + lane_count) {
        lane->last = lane->last->next = lap;
    } else if (lane_count < MOST_LANES) {
        lanes[lane_count++] = (struct lane){lap, lap};
    } else {
        in_flight--;
        give_up(lap);
    }
}

static struct lap *leave_lane(struct lane *lane)
{
    struct lap *lap = lane->first;
    lane->first = lap->next;
    in_flight--;
    return lap;
}

static void note_progress(const struct lap *lap, int64_t correlation, bool reached)
{
    const struct work_row *work = &lap->row.work;
    if (is_wanted(lap))
        record_row(ROW_PROGRESS, (&(struct progress_row){timebase_now(), work->context, work->stream,
                                                         correlation, reached}));
}

static void note_unfinished(struct lap *lap)
{
    int64_t correlation = lap->row.work.correlation;
    if (lap->kind != ROW_PROGRESS && api.cuEventQuery(lap->events[LAP_START]) == CUDA_SUCCESS)
        note_progress(lap, correlation - 1, true);
    note_progress(lap, correlation, false);
    lap->said_late = true;
}

static CUresult time_between(const struct lap *lap, enum lap_event from, enum lap_event to, int64_t *ns)
{
    float ms = 0;
    CUresult result = api.cuEventElapsedTime(&ms, lap->events[from], lap->events[to]);
    *ns = max64((int64_t)((double)ms * NS_PER_MS), 0);
    return result;
}

static CUresult read_times(struct lap *lap)
{
    struct reading *reading = &lap->reading;
    struct course *course = lap->course;
    int64_t measured, gap;
    CUresult result = time_between(lap, LAP_START, LAP_STOP, &measured);
    if (result != CUDA_SUCCESS)
        return result;
    bool has_gap = lap->gap_recorded && time_between(lap, LAP_STOP, LAP_GAP, &gap) == CUDA_SUCCESS;
    reading->second =
        gpu_clock_read(&course->clock, &course->anchor->events[LAP_STOP], &lap->events[LAP_STOP],
                       max64(reading->before + measured, reading->returned), timebase_now());
    if (reading->second == UNKNOWN)
        return CUDA_ERROR_UNKNOWN;
    reading->first = reading->second - measured;
    if (has_gap && reading->second > lap->gap_recorded) /* Else it shows only how fast the host was. */
        excess_note_gap(&course->gap, gap);
    if (!excess_remove(reading, &course->gap, lap->kind, &lap->row.work, sampling_of(lap))) {
        record_untimed(lap);
        note_progress(lap, lap->row.work.correlation, true);
    } else if (is_wanted(lap)) {
        record_put(lap->kind, &lap->row, row_bytes(lap->kind));
        if (lap->on_timed)
            lap->on_timed(lap->key, lap->row.work.end - lap->row.work.start);
    }
    return CUDA_SUCCESS;
}

/* Each question takes a lock that the program's launches need, so the newest mark answers for all if it can.
 */
static CUresult advance(struct lane *lane)
{
    const struct lap *newest = NULL;
    for (const struct lap *lap = lane->first; lap; lap = lap->next)
        newest = lap->kind == ROW_PROGRESS ? lap : newest;
    bool passed = newest && api.cuEventQuery(newest->events[LAP_MARK]) == CUDA_SUCCESS;
    while (lane->first) {
        struct lap *lap = lane->first;
        CUresult result = lap->kind != ROW_PROGRESS ? read_times(lap)
                          : passed                  ? CUDA_SUCCESS
                                                    : api.cuEventQuery(lap->events[LAP_MARK]);
        if (result != CUDA_SUCCESS)
            return result;
        if (lap->kind == ROW_PROGRESS && (!passed || lap == newest))
            note_progress(lap, lap->row.work.correlation, true);
        laps_give_back(leave_lane(lane));
    }
    return CUDA_SUCCESS;
}

static void poll_lanes(bool leaving)
{
    for (struct lap *lap = laps_collect(), *next; lap; lap = next) {
        next = lap->next;
        join_lane(lap);
    }
    int64_t now = timebase_now();
    for (struct lane *lane = lanes + lane_count; lane-- > lanes;) {
        bool last_chance = lane->first->course->closing;
        CUresult result = advance(lane);
        bool waiting = result == CUDA_ERROR_NOT_READY;
        if (api_is_fault(result)) /* After a fault no event can be read, so any work may be its cause. */
            note_progress(lane->last, INT64_MAX - 1, false);
        if (waiting &&
            (leaving || (!lane->first->said_late && now - lane->first->reading.stopped > STOPWATCH_LATE_NS)))
            note_unfinished(lane->first);
        while (lane->first && (last_chance || !waiting))
            give_up(leave_lane(lane));
        if (!lane->first)
            *lane = lanes[--lane_count];
    }
}

static void try_to_poll(bool leaving)
{
    if (!stopwatch_in_flight() || pthread_mutex_trylock(&polling) != 0)
        return;
    struct manners manners = api_begin();
    poll_lanes(leaving);
    api_end(manners);
    pthread_mutex_unlock(&polling);
}

void stopwatch_poll(void)
{
    try_to_poll(false);
}

void stopwatch_poll_last(void)
{
    try_to_poll(true);
}

static void drop_and_unlock(CUcontext context, int64_t device, bool leaving)
{
    if (laps_begin_closing(context, device)) {
        struct manners manners = api_begin();
        poll_lanes(leaving);
        laps_finish_closing();
        api_end(manners);
    }
    pthread_mutex_unlock(&polling);
}

void stopwatch_drop(CUcontext context, int64_t device)
{
    pthread_mutex_lock(&polling);
    drop_and_unlock(context, device, false);
    if (!agent_exiting()) /* The exit has waited for it already. */
        supplier_await(INT64_MAX);
}

bool stopwatch_open(struct error *err)
{
    return api_bind(err) && laps_open(err);
}

bool stopwatch_close(void)
{
    struct timespec deadline = clock_timespec(clock_wall() + CLOSE_PATIENCE_NS);
    laps_forbid();
    if (pthread_mutex_timedlock(&polling, &deadline) != 0)
        return false;
    drop_and_unlock(NULL, UNKNOWN, true);
    return laps_await_none(clock_steady() + CLOSE_PATIENCE_NS);
}
