#include "analysis/explain/replay.h"

/* A waiting call returns this long after its work ends. */
#define WAKE_NS 2000
#define PAGE_ITEMS 4096

struct played_call {
    int64_t start, own;
    int64_t cut; /* What the change took off `own`. */
    int64_t real_start;
    bool awaits;
};

struct playing {
    struct replay *replay;
    const struct flow *flow;
    const struct window *window;
    const struct change *change;
    /* From `first` up to `next` they have been played. Earlier ones keep their real times. */
    uint32_t first_call, first_work, next_call, next_work;
    int64_t resumed; /* The end of the last unrecorded time. */
};

static struct replay_page *page_of(const replay_pages *pages, uint32_t index)
{
    return &pages->at[index / PAGE_ITEMS];
}

static void list_pages(struct replay *replay, const struct flow *flow)
{
    replay->calls.count = flow->calls.count / PAGE_ITEMS + 1;
    replay->works.count = flow->works.count / PAGE_ITEMS + 1;
    vec_reserve(&replay->calls, replay->calls.count);
    vec_reserve(&replay->works, replay->works.count);
    for (uint32_t i = 0; i < flow->calls.count; i++) {
        uint32_t after = flow_call(flow, i).after;
        if (after == NO_INDEX)
            continue;
        page_of(&replay->calls, after)->until_call = i + 1;
        if (flow_call(flow, after).awaited != NO_INDEX)
            page_of(&replay->works, flow_call(flow, after).awaited)->until_call = i + 1;
    }
    for (uint32_t i = 0; i < flow->works.count; i++) {
        struct work work = flow_work(flow, i);
        if (work.call != NO_INDEX)
            page_of(&replay->calls, work.call)->until_work = i + 1;
        if (work.previous != NO_INDEX)
            page_of(&replay->works, work.previous)->until_work = i + 1;
        if (work.after != NO_INDEX)
            page_of(&replay->works, work.after)->until_work = i + 1;
    }
}

static void drop_pages(const replay_pages *pages, uint32_t next_call, uint32_t next_work)
{
    vec_each (page, pages) {
        if (page->times && page->until_call <= next_call && page->until_work <= next_work) {
            free(page->times);
            page->times = NULL;
        }
    }
}

/* The times of the page of the item that is being played. */
static void *open_page(const struct playing *playing, const replay_pages *pages, uint32_t index,
                       size_t item_size)
{
    struct replay_page *page = page_of(pages, index);
    if (!page->times) {
        drop_pages(pages, playing->next_call, playing->next_work);
        page->times = must_realloc(NULL, PAGE_ITEMS, item_size);
    }
    return page->times;
}

static struct call_cost real_cost(const struct flow *flow, struct call call)
{
    struct call_cost cost = {flow_gap_ns(flow, call), call.end - call.start};
    if (call.awaited == NO_INDEX)
        return cost;
    int64_t done = flow_work(flow, call.awaited).end;
    cost.waits = true;
    cost.tail = done > call.start ? call.end - done : min64(call.end - done, WAKE_NS);
    if (call.work != NO_INDEX && call.work != call.awaited && done > call.start)
        cost.own = flow_site(flow, call)->least_ns; /* It waited for room in the queue. */
    else
        cost.own -= flow_blocked_ns(flow, call);
    return cost;
}

static struct call_cost changed_cost(const struct playing *playing, uint32_t call, struct call_cost cost)
{
    for (const struct change *change = playing->change; change; change = change->also)
        if (change->call)
            change->call(change->context, playing->flow, call, &cost);
    return cost;
}

/* NULL if it has not been played. */
static const struct played_call *played_call(const struct playing *playing, uint32_t call)
{
    if (call < playing->first_call || call >= playing->next_call)
        return NULL;
    return (const struct played_call *)page_of(&playing->replay->calls, call)->times + call % PAGE_ITEMS;
}

static int64_t work_end(const struct playing *playing, uint32_t work)
{
    if (work < playing->first_work || work >= playing->next_work)
        return flow_work(playing->flow, work).end;
    return ((const int64_t *)page_of(&playing->replay->works, work)->times)[work % PAGE_ITEMS];
}

static int64_t call_end(const struct playing *playing, uint32_t index)
{
    const struct played_call *played = played_call(playing, index);
    if (!played)
        return flow_call(playing->flow, index).end;
    int64_t end = played->start + played->own;
    if (!played->awaits)
        return end;
    struct call call = flow_call(playing->flow, index);
    struct call_cost cost = changed_cost(playing, index, real_cost(playing->flow, call));
    return cost.waits ? max64(end, work_end(playing, call.awaited) + cost.tail) : end;
}

static void play_call(struct playing *playing, struct call call)
{
    uint32_t index = playing->next_call;
    struct call_cost real = real_cost(playing->flow, call), cost = changed_cost(playing, index, real);
    int64_t start = call.start - (real.gap - cost.gap);
    if (call.after != NO_INDEX)
        start -= flow_call(playing->flow, call.after).end - call_end(playing, call.after);
    start = max64(start, playing->resumed);
    struct played_call *played = open_page(playing, &playing->replay->calls, index, sizeof *played);
    played[index % PAGE_ITEMS] =
        (struct played_call){start, cost.own, real.own - cost.own, call.start, real.waits};
    playing->next_call++;
}

/* The earliest that its call lets it start. A call made cheaper issues its work that much sooner. */
static int64_t issue_time(const struct playing *playing, struct work work, bool late, int64_t due)
{
    const struct played_call *played = played_call(playing, work.call);
    int64_t called = played ? played->real_start : flow_call(playing->flow, work.call).start,
            latency = due - called;
    if (!late)
        latency = min64(latency, LAUNCH_LATENCY_NS);
    if (!played)
        return called + latency;
    return played->start + max64(latency - played->cut, min64(latency, LAUNCH_LATENCY_NS));
}

static int64_t play_work(struct playing *playing, struct work work)
{
    const struct flow *flow = playing->flow;
    uint32_t index = playing->next_work;
    uint32_t blocker = work_blocker(work);
    bool late = work.issued_late;
    int64_t delay = work.delay_ns, due = work.start - delay;
    struct work_cost cost = {blocker == NO_INDEX ? 0 : due - flow_work(flow, blocker).end, delay,
                             work.end - work.start};
    if (late)
        cost.spacing = min64(cost.spacing, QUEUE_SPACING_NS);
    for (const struct change *change = playing->change; change; change = change->also)
        if (change->work)
            change->work(change->context, flow, index, &cost);

    int64_t start = work.call != NO_INDEX ? issue_time(playing, work, late, due)
                    : blocker == NO_INDEX ? work.start
                                          : 0;
    if (blocker != NO_INDEX)
        start = max64(start, work_end(playing, blocker) + cost.spacing);
    if (work.previous != NO_INDEX && work.previous != blocker)
        start = max64(start, work_end(playing, work.previous));
    if (index == playing->window->first_work) /* What came before the window is not for a change to save. */
        start = work.start - cost.delay;
    int64_t *ends = open_page(playing, &playing->replay->works, index, sizeof *ends);
    playing->next_work++;
    return ends[index % PAGE_ITEMS] = start + cost.delay + cost.duration;
}

static bool next_call_begins_by(const struct playing *playing, int64_t time)
{
    return playing->next_call < playing->window->end_call &&
           flow_call(playing->flow, playing->next_call).start <= time;
}

/* Plays the work that began before `until`, and returns how much sooner the last of it ends. Nothing is known
 * of unrecorded time, so each stretch between two such starts from its real times: neither a host that has
 * run ahead nor a GPU that has fallen behind carries over. */
HOT_PATH static int64_t play_stretch(struct playing *playing, int64_t until)
{
    int64_t end = 0, real_end = 0;
    playing->first_call = playing->next_call;
    playing->first_work = playing->next_work;
    while (playing->next_work < playing->window->end_work) {
        struct work work = flow_work(playing->flow, playing->next_work);
        if (work.start >= until)
            break;
        while (next_call_begins_by(playing, work.start))
            play_call(playing, flow_call(playing->flow, playing->next_call));
        end = max64(end, play_work(playing, work));
        real_end = max64(real_end, work.end);
    }
    while (next_call_begins_by(playing, until - 1))
        playing->next_call++;
    playing->resumed = until;
    playing->replay->real_end = max64(playing->replay->real_end, real_end);
    return real_end - end;
}

int64_t replay_end(struct replay *replay, const struct flow *flow, const struct window *window,
                   const struct change *change)
{
    if (!replay->works.count)
        list_pages(replay, flow);
    struct playing playing = {
        replay, flow, window, change, .next_call = window->first_call, .next_work = window->first_work};
    replay->real_end = window->from;
    int64_t sooner = 0;
    for (size_t i = 0; i <= flow->unrecorded.count; i++)
        sooner += play_stretch(&playing, i < flow->unrecorded.count ? flow->unrecorded.at[i].end : INT64_MAX);
    drop_pages(&replay->calls, NO_INDEX, NO_INDEX);
    drop_pages(&replay->works, NO_INDEX, NO_INDEX);
    return replay->real_end - sooner;
}

void replay_free(struct replay *replay)
{
    vec_free(&replay->calls);
    vec_free(&replay->works);
}
