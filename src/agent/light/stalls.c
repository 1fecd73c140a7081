#include "agent/light/stalls.h"

#define MOST_WAITS 256
#define MOST_STREAMS 6

/* `since` is 0 while it is free, and BUSY while it is filled. */
#define BUSY (-1)
static struct stall {
    _Alignas(64) _Atomic int64_t since;
    _Atomic int64_t correlation, count, epoch;
    struct {
        _Atomic int64_t context, stream;
    } streams[MOST_STREAMS];
} stalls[MOST_WAITS];

struct stall *stalls_begin(const struct call *call, const struct known_stream *stream)
{
    const struct thread *thread = call->thread;
    struct stall *stall = &stalls[thread->id % MOST_WAITS];
    uint64_t used = stream ? UINT64_C(1) << (stream - thread->streams) : thread->light.streams_used;
    int64_t count = 0, unused = 0;
    if (!call->in_window || !atomic_compare_exchange_strong(&stall->since, &unused, BUSY))
        return NULL;
    for (; used && count < MOST_STREAMS; used &= used - 1) {
        const struct known_stream *each = &thread->streams[__builtin_ctzll(used)];
        RELAXED_SET(stall->streams[count].context, each->context_id);
        RELAXED_SET(stall->streams[count].stream, each->id);
        count += each->unmarked != 0;
    }
    RELAXED_SET(stall->correlation, call->row.correlation);
    RELAXED_SET(stall->epoch, thread->epoch);
    RELAXED_SET(stall->count, count);
    atomic_store_explicit(&stall->since, call->row.start, memory_order_release);
    return stall;
}

/* Unless that wait is over. */
static void report(const struct stall *stall, int64_t since)
{
    for (int64_t each = 0; each < RELAXED(stall->count) && RELAXED(stall->epoch) == record_epoch; each++) {
        struct progress_row row = {timebase_now(), RELAXED(stall->streams[each].context),
                                   RELAXED(stall->streams[each].stream), RELAXED(stall->correlation) - 1,
                                   false};
        if (stall->since == since)
            record_row(ROW_PROGRESS, &row);
    }
}

void stalls_end(const struct call *call, struct stall *stall)
{
    if (!stall)
        return;
    if (call_met_fault(call))
        report(stall, call->row.start);
    atomic_store_explicit(&stall->since, 0, memory_order_release);
}

void stalls_report(int64_t least_ns)
{
    static _Atomic int64_t reported[MOST_WAITS];
    int64_t now = timebase_now();
    for (size_t i = 0; i < MOST_WAITS; i++) {
        int64_t since = stalls[i].since;
        if (since > 0 && now - since >= least_ns && atomic_exchange(&reported[i], since) != since)
            report(&stalls[i], since);
    }
}
