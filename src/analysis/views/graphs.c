/* A replay is the work of one graph that shares a launch call. A graph never overlaps itself, so in time
 * order its replays come one after another. */
#include "analysis/columns.h"
#include "analysis/health.h"
#include "analysis/summary/parts.h"
#include "analysis/view.h"
#include "profile/names.h"
#include "profile/ordered.h"

#define GRAPH_ROWS 20
#define NODE_ROWS 20

struct node {
    struct tally tally; /* Its key is the node's id. */
    int64_t position, wait_ns, capture_range;
    enum row_kind kind;
    const char *name, *short_name;
};

struct graph {
    const struct process *process;
    struct tally replays; /* From the first node's start to the last one's end. Its key is the graph's id. */
    int64_t busy_ns, traced_ns; /* Of the replays whose nodes were timed. */
    bool has_whole;             /* Others were timed as a whole. */
    int64_t correlation, start,
        end; /* Of the replay under way; `start` is UNKNOWN while it has no timed node. */
    struct idmap node_numbers;
    VEC(struct node) nodes;
};

struct graphing {
    const struct profile *profile;
    struct idmap numbers; /* Of the graphs of the process that is being read, by id. */
    VEC(struct graph) graphs;
};

static void end_replay(struct graph *graph)
{
    if (graph->start != UNKNOWN)
        tally_add(&graph->replays, graph->end - graph->start);
    graph->traced_ns += graph->end - graph->start;
    graph->start = graph->end = UNKNOWN;
}

static struct graph *graph_of(struct graphing *graphing, const struct process *process, int64_t id)
{
    if (idmap_get(&graphing->numbers, id) == UNKNOWN) {
        idmap_put(&graphing->numbers, id, (int64_t)graphing->graphs.count);
        vec_push(&graphing->graphs, (struct graph){process, {.key = id}, .start = UNKNOWN, .end = UNKNOWN});
    }
    return &graphing->graphs.at[idmap_get(&graphing->numbers, id)];
}

static struct node *node_of(const struct profile *profile, struct graph *graph, enum row_kind kind,
                            const struct work_row *work)
{
    size_t number = idmap_number(&graph->node_numbers, work->node);
    if (number == graph->nodes.count)
        vec_push(&graph->nodes, (struct node){{.key = work->node},
                                              (int64_t)number + 1,
                                              0,
                                              work->capture_range,
                                              kind,
                                              names_of_work(profile, kind, work, false),
                                              names_of_work(profile, kind, work, true)});
    return &graph->nodes.at[number];
}

static void add_work(struct graph *graph, struct node *node, const struct work_row *work)
{
    tally_add_work(&node->tally, graph->process, node->kind, work);
    if (tally_work_ns(work) == UNKNOWN)
        return;
    if (work->correlation != graph->correlation)
        end_replay(graph);
    graph->correlation = work->correlation;
    if (graph->start == UNKNOWN)
        graph->start = graph->end = work->start;
    node->wait_ns += max64(work->start - graph->end, 0);
    graph->busy_ns += max64(work->end - max64(work->start, graph->end), 0);
    graph->end = max64(graph->end, work->end);
}

static bool visit(void *context, const struct batch *batch)
{
    struct graphing *graphing = context;
    for (size_t i = 0; i < batch->count; i++) {
        const struct work_row *work = batch_row(batch, i);
        if (work->graph == UNKNOWN)
            continue;
        struct graph *graph = graph_of(graphing, batch->process, work->graph);
        graph->has_whole |= batch->kind == ROW_REPLAY;
        if (batch->kind == ROW_REPLAY)
            tally_add_work(&graph->replays, batch->process, ROW_REPLAY, work);
        else
            add_work(graph, node_of(graphing->profile, graph, batch->kind, work), work);
    }
    return true;
}

static int by_graph_time(const void *a, const void *b)
{
    return tally_compare(&((const struct graph *)a)->replays, &((const struct graph *)b)->replays);
}

static void add_graphs(const struct graphing *graphing, struct report *report)
{
    const struct column columns[] = {WHOSE_COLUMNS(graphing->profile),
                                     {"graph", "Graph", UNIT_ID},
                                     {"nodes", "Nodes", UNIT_COUNT},
                                     WORK_TIME_COLUMNS(graphing->profile, 0, 0, COLUMN_OPTIONAL),
                                     {"busy_ns", "Busy", UNIT_NS, COLUMN_DATA_ONLY},
                                     {"gap_ns", "Gaps", UNIT_NS},
                                     {"gap_share", "Gap share", UNIT_SHARE},
                                     ESTIMATE_COLUMNS};
    struct table *table = report_add_table(
        report, "graphs", "Graphs: each call is a replay, from its first node's start to its last one's end",
        columns, COUNT_OF(columns));
    table->screen_rows = GRAPH_ROWS;
    vec_each (graph, &graphing->graphs) {
        int64_t gap_ns = graph->traced_ns - graph->busy_ns;
        bool traced = graph->replays.calls && !graph->has_whole;
        columns_put_whose(table, graph->process);
        table_int(table, graph->replays.key);
        table_int(table, graph->nodes.count ? (int64_t)graph->nodes.count : UNKNOWN);
        columns_put_work_times(table, &graph->replays);
        table_int(table, traced ? graph->busy_ns : UNKNOWN);
        table_int(table, traced ? gap_ns : UNKNOWN);
        table_real(table, (double)gap_ns / (double)graph->traced_ns);
        columns_put_estimate(table, tally_figure(&graph->replays));
    }
}

struct placed_node {
    const struct graph *graph;
    const struct node *node;
};

static int by_node_time(const void *a, const void *b)
{
    return tally_compare(&((const struct placed_node *)a)->node->tally,
                         &((const struct placed_node *)b)->node->tally);
}

static void add_nodes(const struct graphing *graphing, struct report *report)
{
    const struct column columns[] = {
        WHOSE_COLUMNS(graphing->profile),
        {"graph", "Graph", UNIT_ID},
        {"node", "Node id", UNIT_ID, COLUMN_DATA_ONLY},
        {"position", "Order", UNIT_ID},
        {"kind", "Kind", UNIT_TEXT, COLUMN_DATA_ONLY},
        {"name", "Full name", UNIT_TEXT, COLUMN_DATA_ONLY},
        WORK_TIME_COLUMNS(graphing->profile, 0, COLUMN_OPTIONAL, COLUMN_DATA_ONLY),
        {"mean_gap_ns", "Gap before", UNIT_NS, COLUMN_OPTIONAL},
        {"short_name", "Node", UNIT_TEXT},
        {"range", "Captured in", UNIT_TEXT, COLUMN_OPTIONAL},
        ESTIMATE_COLUMNS};
    struct table *table = report_add_table(report, "nodes", "Nodes", columns, COUNT_OF(columns));
    VEC(struct placed_node) all = {0};
    table->screen_rows = NODE_ROWS;
    vec_each (graph, &graphing->graphs)
        vec_each (node, &graph->nodes)
            vec_push(&all, (struct placed_node){graph, node});
    vec_sort(&all, by_node_time);
    vec_each (placed, &all) {
        const struct node *node = placed->node;
        columns_put_whose(table, placed->graph->process);
        table_int(table, placed->graph->replays.key);
        table_int(table, node->tally.key);
        table_int(table, node->position);
        table_text(table, row_schemas[node->kind].name);
        table_text(table, node->name);
        columns_put_work_times(table, &node->tally);
        table_int(table, node->tally.times.count ? node->wait_ns / node->tally.times.count : UNKNOWN);
        table_text(table, node->short_name);
        columns_put_range(table, graphing->profile, node->capture_range);
        columns_put_estimate(table, tally_figure(&node->tally));
    }
    vec_free(&all);
}

static void graph_free(struct graph *graph)
{
    vec_each (node, &graph->nodes)
        tally_clear(&node->tally);
    vec_free(&graph->nodes);
    idmap_free(&graph->node_numbers);
    tally_clear(&graph->replays);
}

static bool build(const struct profile *profile, struct report *report, struct error *err)
{
    (void)err;
    struct graphing graphing = {profile};
    struct scan scan = {.kinds = GPU_TIME_KINDS, .own_time = true, .visit = visit, .context = &graphing};
    vec_each (process, &profile->processes) {
        ordered_scan(profile, *process, &scan);
        idmap_free(&graphing.numbers);
    }
    vec_each (graph, &graphing.graphs)
        end_replay(graph);
    vec_sort(&graphing.graphs, by_graph_time);
    report->has_several = true;
    add_graphs(&graphing, report);
    add_nodes(&graphing, report);
    parts_note_bare_nodes(profile, report);
    if (!graphing.graphs.count)
        health_note_empty(profile, report, "CUDA graphs", "no recorded work ran as part of one");
    else
        health_note_estimates(profile, report);
    vec_each (graph, &graphing.graphs)
        graph_free(graph);
    vec_free(&graphing.graphs);
    return true;
}

const struct view view_graphs = {"graphs", "CUDA graphs: their replays, the gaps in them, and their nodes",
                                 build};
