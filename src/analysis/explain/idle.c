#include "analysis/explain/idle.h"

#include "analysis/explain/tracing_cost.h"

const struct idle_label idle_labels[IDLE_CAUSE_COUNT + 1] = {
    [IDLE_LAUNCH] = {"launch", "the host issues work more slowly than it runs"},
    [IDLE_HOST] = {"host", "the host is busy with other things"},
    [IDLE_SYNC] = {"synchronisation", "the host waited for the GPU, and so fell behind"},
    [IDLE_ALLOCATION] = {"allocation", "memory is being allocated or freed"},
    [IDLE_COPIES] = {"copies", "data moves between the host and the GPU"},
    [IDLE_LOADING] = {"loading", "code is being compiled or loaded"},
    [IDLE_PROFILER] = {"profiler", "the profiler is at work"},
    [IDLE_QUEUE] = {"queue", "issued work waits: latency, another GPU or process"},
    [IDLE_UNKNOWN] = {"unknown", "the call that issued the next work was not recorded"},
    [NOT_IDLE] = {"kernels", "the GPU is at work"},
};

struct walk {
    const struct flow *flow;
    struct idle_split *span, *spans_end;
    int64_t now; /* All before it is accounted for. */
    uint32_t call;
    size_t stall;
    bool *shape_seen;
    /* A host that is held for some time is that far behind afterwards. */
    int64_t behind_until;
    enum idle_cause behind_cause;
    uint32_t site, behind_site; /* That the time is charged to, or NO_INDEX. */
};

static void pass_time(struct walk *walk, enum idle_cause cause, int64_t until, bool is_work)
{
    if (until <= walk->now)
        return;
    for (; walk->span < walk->spans_end && walk->span->from < until; walk->span++) {
        int64_t from = max64(walk->now, walk->span->from), to = min64(until, walk->span->to);
        int64_t unrecorded = is_work ? 0 : gaps_ns(&walk->flow->unrecorded, from, to);
        walk->span->ns[cause] += max64(0, to - from) - unrecorded;
        walk->span->transfer_ns += is_work && cause == IDLE_COPIES ? max64(0, to - from) : 0;
        if (walk->span->by_site && !is_work && walk->site != NO_INDEX)
            walk->span->by_site[walk->site * IDLE_CAUSE_COUNT + cause] += max64(0, to - from) - unrecorded;
        walk->span->unrecorded_ns += unrecorded;
        if (walk->span->to > until)
            break;
    }
    walk->now = until;
}

static void account(struct walk *walk, enum idle_cause cause, int64_t until)
{
    pass_time(walk, cause, until, false);
}

/* Host time goes to `cause`, unless a stall or an earlier wait explains it. */
static void account_host(struct walk *walk, enum idle_cause cause, int64_t until)
{
    const struct flow *flow = walk->flow;
    while (walk->now < until) {
        while (walk->stall < flow->stalls.count && flow->stalls.at[walk->stall].end <= walk->now)
            walk->stall++;
        const struct stall *stall = walk->stall < flow->stalls.count ? &flow->stalls.at[walk->stall] : NULL;
        int64_t plain_until = stall ? min64(until, stall->start) : until;
        if ((cause == IDLE_LAUNCH || cause == IDLE_HOST) && walk->now < walk->behind_until) {
            uint32_t site = walk->site;
            walk->site = walk->behind_site;
            account(walk, walk->behind_cause, min64(plain_until, walk->behind_until));
            walk->site = site;
        }
        account(walk, cause, plain_until);
        if (stall)
            account(walk, stall->loading ? IDLE_LOADING : IDLE_PROFILER, min64(until, stall->end));
    }
}

static enum idle_cause cause_of(const struct walk *walk, struct call call)
{
    const struct flow *flow = walk->flow;
    switch (flow_site(flow, call)->role) {
    case CALL_WAIT:
        return call.awaited != NO_INDEX && shape_is_upload(flow_shape(flow, flow_work(flow, call.awaited)))
                   ? IDLE_COPIES
                   : IDLE_SYNC;
    case CALL_ALLOCATE:
        return IDLE_ALLOCATION;
    case CALL_LOAD:
        return IDLE_LOADING;
    case CALL_COPY:
        return call.work == NO_INDEX || shape_is_transfer(flow_issued(flow, call)) ? IDLE_COPIES
                                                                                   : IDLE_LAUNCH;
    default:
        if (call.work == NO_INDEX)
            return call.end - call.start > LONG_CALL_NS ? IDLE_HOST : IDLE_LAUNCH;
        return !walk->shape_seen[flow_work(flow, call.work).shape] &&
                       call.end - call.start > LOADING_LAUNCH_NS
                   ? IDLE_LOADING
                   : IDLE_LAUNCH;
    }
}

static void pass_call(struct walk *walk, struct call call)
{
    const struct flow *flow = walk->flow;
    bool queue_full = call.work != NO_INDEX && call.awaited != call.work;
    int64_t until = call.end + (queue_full ? 0 : flow_blocked_ns(flow, call));
    if (until > call.end && until > walk->behind_until) {
        walk->behind_until = until;
        walk->behind_site = call.site;
        walk->behind_cause = flow_site(flow, call)->role == CALL_ALLOCATE ? IDLE_ALLOCATION : IDLE_SYNC;
    }
    walk->call++;
}

/* Follows the host up to `until`. */
static void follow_host(struct walk *walk, int64_t until)
{
    const struct flow *flow = walk->flow;
    while (walk->call < flow->calls.count && walk->now < until) {
        struct call call = flow_call(flow, walk->call);
        if (call.end > walk->now) {
            walk->site = call.site;
            account_host(walk, idle_gap_cause(flow, call), min64(until, call.start));
            if (walk->now >= call.start)
                account(walk, IDLE_PROFILER, min64(until, call.start + tracing_cost_ns(flow, call)));
            account_host(walk, cause_of(walk, call), min64(until, call.end));
        }
        if (call.end <= walk->now)
            pass_call(walk, call);
    }
}

static void explain_gap(struct walk *walk, struct work next)
{
    walk->site = NO_INDEX;
    if (next.call == NO_INDEX) {
        account(walk, IDLE_UNKNOWN, next.start);
        return;
    }
    struct call call = flow_call(walk->flow, next.call);
    if (call.end + LAUNCH_LATENCY_NS > walk->now) {
        follow_host(walk, min64(next.start, call.end));
        walk->site = call.site;
        account_host(walk, cause_of(walk, call), min64(next.start, call.end + 2 * LAUNCH_LATENCY_NS));
    }
    walk->site = NO_INDEX;
    account(walk, IDLE_QUEUE, next.start);
}

HOT_PATH void idle_measure(const struct flow *flow, int64_t device, struct idle_split *spans, size_t count)
{
    struct walk walk = {flow,
                        spans,
                        spans + count,
                        flow_work(flow, 0).start,
                        .site = NO_INDEX,
                        .shape_seen = must_calloc(flow->shapes.count, sizeof(bool))};
    int64_t computing_until = 0, copying_until = 0;
    for (uint32_t i = 0; i < flow->works.count; i++) {
        struct work work = flow_work(flow, i);
        const struct shape *shape = flow_shape(flow, work);
        if (shape->device != device)
            continue;
        pass_time(&walk, NOT_IDLE, min64(computing_until, work.start), true);
        pass_time(&walk, IDLE_COPIES, min64(copying_until, work.start), true);
        if (walk.now < work.start)
            explain_gap(&walk, work);
        int64_t *until = shape_is_transfer(shape) ? &copying_until : &computing_until;
        *until = max64(*until, work.end);
        walk.shape_seen[work.shape] = true;
    }
    pass_time(&walk, NOT_IDLE, computing_until, true);
    pass_time(&walk, IDLE_COPIES, copying_until, true);
    follow_host(&walk, flow_work(flow, flow->last).end);
    account(&walk, IDLE_HOST, flow_work(flow, flow->last).end);
    free(walk.shape_seen);
}

enum idle_cause idle_main_cause(const struct idle_split *split, const struct idle_split *usual)
{
    enum idle_cause main = NOT_IDLE;
    for (enum idle_cause cause = 0; cause < IDLE_CAUSE_COUNT; cause++)
        if (split->ns[cause] - usual->ns[cause] > split->ns[main] - usual->ns[main])
            main = cause;
    return main;
}
