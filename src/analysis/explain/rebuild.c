#include "analysis/explain/rebuild.h"

#include "analysis/estimate.h"
#include "base/heap.h"
#include "profile/nodes.h"

#define ARRIVAL_NS 5000 /* From the start of a launch call to an idle GPU's starting on it. */
#define SPACING_NS 1000 /* Between two pieces of work that were both queued. */
#define UNSAMPLED_NS 2000
/* A sample that began this long after its call, or a wait this long, found its stream still at work. */
#define HELD_UP_NS (30 * NS_PER_US)
#define MOST_STRETCH 1.5 /* Beyond that the stream was waiting for something else. */
#define FITTING_ROUNDS 4
/* Launches wait so long at most for something to be fitted to. */
#define MOST_WAITING 16384
#define LONGEST_WAITING_NS (2 * NS_PER_S)
#define ROWS_PER_RELEASE 1024

struct stream {
    int64_t context, id;
    int64_t free_from;
    VEC(struct placed_work) waiting; /* Each as if the stream were free. */
};

struct node {
    uint32_t shape;
    double ns; /* 0 if it is not known. */
};

struct graph {
    VEC(struct node) nodes;
    size_t named; /* The kernel with the highest name. */
    double ns;
};

struct rebuild {
    struct rebuild_sink sink;
    struct idmap stream_numbers, graph_numbers;
    VEC(struct stream) streams;
    VEC(struct graph) graphs;
    /* Placed work is held until nothing can come before it. */
    struct heap order;
    VEC(struct placed_work) held;
    size_t first_held; /* The number of held.at[0]. */
    int64_t released_until;
    size_t rows;
};

struct rebuild *rebuild_new(struct rebuild_sink sink)
{
    struct rebuild *rebuild = must_calloc(1, sizeof *rebuild);
    rebuild->sink = sink;
    return rebuild;
}

void rebuild_prepare(struct scan *scan)
{
    scan->kinds |= KIND_BIT(ROW_REPLAY) | KIND_BIT(ROW_SYNC);
    scan->columns[ROW_KERNEL] |= COLUMN_BIT(kernel, correlation) | COLUMN_BIT(kernel, context) |
                                 COLUMN_BIT(kernel, stream) | COLUMN_BIT(kernel, issued);
    scan->skips_nodes = true;
    scan->order = ORDER_ALL_BY_ISSUE;
}

void rebuild_pass(struct rebuild *rebuild, struct placed_work work)
{
    heap_push(&rebuild->order, work.start, (int64_t)(rebuild->first_held + rebuild->held.count));
    vec_push(&rebuild->held, work);
}

static void release(struct rebuild *rebuild, int64_t until)
{
    while (rebuild->order.count && heap_least(&rebuild->order).key <= until) {
        struct placed_work *work =
            &rebuild->held.at[(size_t)heap_pop(&rebuild->order).value - rebuild->first_held];
        rebuild->released_until = work->start = max64(work->start, rebuild->released_until);
        work->end = max64(work->end, work->start);
        rebuild->sink.take(rebuild->sink.context, work);
        work->start = UNKNOWN;
    }
    size_t gone = 0;
    while (gone < rebuild->held.count && rebuild->held.at[gone].start == UNKNOWN)
        gone++;
    if (!gone || gone < rebuild->held.count / 2)
        return;
    rebuild->first_held += gone;
    rebuild->held.count -= gone;
    memmove(rebuild->held.at, rebuild->held.at + gone, rebuild->held.count * sizeof *rebuild->held.at);
}

/* The last stretch in which the stream never ran dry. */
struct last_run {
    int64_t start, end;
};

/* With their times and spacings multiplied by `scale`. */
static struct last_run simulate(const struct stream *stream, double scale)
{
    struct last_run run = {stream->free_from, stream->free_from};
    vec_each (work, &stream->waiting) {
        if (work->start > run.end)
            run.start = run.end = work->start;
        run.end += real_to_int(scale * (double)(work->end - work->start + SPACING_NS));
    }
    return run;
}

/* The stream had finished them by `deadline`; if `tight`, only just. */
static void place_waiting(struct rebuild *rebuild, struct stream *stream, int64_t deadline, bool tight)
{
    double scale = 1, most = tight ? MOST_STRETCH : 1;
    for (int round = 0; round < FITTING_ROUNDS && deadline != INT64_MAX; round++) {
        struct last_run run = simulate(stream, scale);
        double fitting =
            fmin(scale * (double)(deadline - run.start) / (double)max64(run.end - run.start, 1), most);
        if (!(fitting > 0) || fabs(fitting - scale) < 0.001)
            break;
        scale = fitting;
    }
    vec_each (work, &stream->waiting) {
        int64_t start = min64(max64(work->start, stream->free_from), deadline);
        int64_t end = min64(start + real_to_int(scale * (double)(work->end - work->start)), deadline);
        work->start = start;
        work->end = end;
        rebuild_pass(rebuild, *work);
        stream->free_from = end + real_to_int(scale * SPACING_NS);
    }
    stream->waiting.count = 0;
}

static struct stream *stream_of(struct rebuild *rebuild, const struct work_row *work)
{
    size_t number = idmap_number(&rebuild->stream_numbers, work->stream);
    if (number == rebuild->streams.count)
        vec_push(&rebuild->streams, (struct stream){work->context, work->stream});
    return &rebuild->streams.at[number];
}

struct listing {
    struct rebuild *rebuild;
    const struct process *process;
    struct graph graph;
    int64_t highest_name;
};

static void list_node(void *context, enum row_kind kind, const void *row)
{
    struct listing *listing = context;
    const struct rebuild_sink *sink = &listing->rebuild->sink;
    double ns = (double)max64(estimate_row_ns(listing->process, kind, row), 0);
    int64_t name = kind == ROW_KERNEL ? ((const struct kernel_row *)row)->name : 0;
    if (name > listing->highest_name) {
        listing->highest_name = name;
        listing->graph.named = listing->graph.nodes.count;
    }
    vec_push(&listing->graph.nodes, (struct node){sink->shape_of(sink->context, kind, row), ns});
    listing->graph.ns += ns;
}

static const struct graph *graph_of(struct rebuild *rebuild, const struct process *process,
                                    const struct replay_row *replay)
{
    int64_t key = strata_mix(replay->graph, strata_mix(replay->stream, replay->stack));
    size_t number = idmap_number(&rebuild->graph_numbers, key);
    if (number == rebuild->graphs.count) {
        struct listing listing = {rebuild, process};
        nodes_each(process, replay, list_node, &listing);
        vec_push(&rebuild->graphs, listing.graph);
    }
    return &rebuild->graphs.at[number];
}

/* Its nodes share its time as their samples do. Without samples the replay itself has it all, in the place of
 * the first node, and the others take none. */
static void hold_replay(struct rebuild *rebuild, const struct graph *graph, struct placed_work replay)
{
    if (rebuild->sink.wants_no_nodes) {
        replay.shape = graph->nodes.count ? graph->nodes.at[graph->named].shape : replay.shape;
        rebuild_pass(rebuild, replay);
        return;
    }
    double scale = graph->ns > 0 ? (double)(replay.end - replay.start) / graph->ns : 0, done = 0;
    if (!(graph->ns > 0))
        rebuild_pass(rebuild, replay);
    for (size_t i = graph->ns > 0 ? 0 : 1; i < graph->nodes.count; i++) {
        const struct node *node = &graph->nodes.at[i];
        int64_t start = graph->ns > 0 ? replay.start + real_to_int(scale * done) : replay.end;
        rebuild_pass(rebuild, (struct placed_work){start, start + real_to_int(fmin(scale, 1) * node->ns),
                                                   replay.correlation, node->shape, true,
                                                   graph->ns > 0 ? real_to_int(node->ns) : UNKNOWN, 1});
        done += node->ns;
    }
}

static void take_work(struct rebuild *rebuild, const struct batch *batch, const struct work_row *work)
{
    int64_t issued = work_sampling(batch->kind, work)->issued;
    bool counted =
        work_has_flag(work, WORK_COUNTED) && !work_has_flag(work, WORK_UNFINISHED) && issued != UNKNOWN;
    if (!counted && !work_is_timed(work))
        return;
    struct stream *stream = stream_of(rebuild, work);
    struct placed_work placed = {work->start,
                                 work->end,
                                 work->correlation,
                                 rebuild->sink.shape_of(rebuild->sink.context, batch->kind, work),
                                 !work_is_timed(work),
                                 estimate_row_ns(batch->process, batch->kind, work),
                                 work_count(batch->kind, work)};
    if (!work_is_timed(work)) {
        const struct stratum *stratum = process_stratum(batch->process, batch->kind, work);
        placed.start = issued + ARRIVAL_NS;
        placed.end = placed.start +
                     (stratum && !isnan(stratum->mean_ns) ? real_to_int(stratum->mean_ns) : UNSAMPLED_NS);
        vec_push(&stream->waiting, placed);
        return;
    }
    place_waiting(rebuild, stream, work->start, issued != UNKNOWN && work->start - issued > HELD_UP_NS);
    stream->free_from = max64(stream->free_from, work->end + SPACING_NS);
    if (batch->kind == ROW_REPLAY)
        hold_replay(rebuild, graph_of(rebuild, batch->process, (const struct replay_row *)work), placed);
    else
        rebuild_pass(rebuild, placed);
}

/* Of a context's streams, the wait was held up by one at most. */
static void take_sync(struct rebuild *rebuild, const struct sync_row *sync)
{
    struct stream *last = NULL;
    int64_t last_end = 0;
    if (sync->start == UNKNOWN || sync->end < sync->start ||
        (sync->kind != SYNC_CONTEXT && sync->kind != SYNC_STREAM))
        return;
    for (int placing = 0; placing <= 1; placing++) {
        vec_each (stream, &rebuild->streams) {
            if (sync->kind == SYNC_STREAM ? stream->id != sync->stream : stream->context != sync->context)
                continue;
            if (placing) {
                place_waiting(rebuild, stream, sync->end,
                              stream == last && sync->end - sync->start > HELD_UP_NS);
            } else if (simulate(stream, 1).end > last_end) {
                last = stream;
                last_end = simulate(stream, 1).end;
            }
        }
    }
}

/* Nothing that is still to come was issued before `now`. */
static void release_settled(struct rebuild *rebuild, int64_t now)
{
    int64_t until = now;
    vec_each (stream, &rebuild->streams) {
        if (stream->waiting.count > MOST_WAITING ||
            (stream->waiting.count && now - stream->waiting.at[0].start > LONGEST_WAITING_NS))
            place_waiting(rebuild, stream, INT64_MAX, false);
        if (stream->waiting.count)
            until = min64(until, stream->waiting.at[0].start - ARRIVAL_NS);
    }
    release(rebuild, until);
}

void rebuild_take(struct rebuild *rebuild, const struct batch *batch)
{
    for (size_t i = 0; i < batch->count; i++) {
        if (batch->kind == ROW_SYNC) {
            take_sync(rebuild, batch_row(batch, i));
            continue;
        }
        const struct work_row *work = batch_row(batch, i);
        int64_t issued = work_sampling(batch->kind, work)->issued;
        take_work(rebuild, batch, work);
        if (++rebuild->rows % ROWS_PER_RELEASE == 0 || batch->kind == ROW_REPLAY)
            release_settled(rebuild, issued == UNKNOWN ? work->start : issued);
    }
}

void rebuild_finish(struct rebuild *rebuild)
{
    vec_each (stream, &rebuild->streams) {
        place_waiting(rebuild, stream, INT64_MAX, false);
        vec_free(&stream->waiting);
    }
    release(rebuild, INT64_MAX);
    vec_each (graph, &rebuild->graphs)
        vec_free(&graph->nodes);
    idmap_free(&rebuild->stream_numbers);
    idmap_free(&rebuild->graph_numbers);
    vec_free(&rebuild->streams);
    vec_free(&rebuild->graphs);
    vec_free(&rebuild->order);
    vec_free(&rebuild->held);
    free(rebuild);
}
