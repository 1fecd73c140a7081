/* Nodes without a range of their own, in graphs whose other nodes have one. */
#include "analysis/summary/parts.h"

#include "profile/scan.h"
#include "table/units.h"

struct graph_time {
    int64_t ns, bare_ns;
};

struct graph_times {
    struct idmap numbers; /* By the id of a graph of the process that is being read. */
    VEC(struct graph_time) graphs;
};

static bool visit(void *context, const struct batch *batch)
{
    struct graph_times *times = context;
    for (size_t i = 0; i < batch->count; i++) {
        const struct work_row *work = batch_row(batch, i);
        if (work->graph == UNKNOWN)
            continue;
        size_t number = idmap_number(&times->numbers, work->graph);
        struct graph_time *graph =
            number < times->graphs.count ? &times->graphs.at[number] : vec_add(&times->graphs);
        int64_t ns = max64(tally_span(work->start, work->end), 0);
        graph->ns += ns;
        graph->bare_ns += work->capture_range ? 0 : ns;
    }
    return true;
}

void parts_note_bare_nodes(const struct profile *profile, struct report *report)
{
    struct graph_time all = {0};
    vec_each (process, &profile->processes) {
        struct graph_times times = {0};
        struct scan scan = {WORK_KINDS, .own_time = true, .quiet = true, .visit = visit, .context = &times};
        scan_set_work_columns(&scan, COLUMN_BIT(work, start) | COLUMN_BIT(work, end) |
                                         COLUMN_BIT(work, graph) | COLUMN_BIT(work, capture_range));
        if ((*process)->rows[ROW_RANGE])
            scan_process(profile, *process, &scan);
        vec_each (graph, &times.graphs)
            if (graph->bare_ns < graph->ns)
                all = (struct graph_time){all.ns + graph->ns, all.bare_ns + graph->bare_ns};
        idmap_free(&times.numbers);
        vec_free(&times.graphs);
    }
    if (all.bare_ns)
        report_note(
            report, NOTE_INFO,
            "Nodes that take %s of their graphs' time have no range of their own, and count only towards "
            "the ranges around each replay. They were captured outside any range, or belong to a child "
            "graph, as XLA's cuBLAS and cuDNN calls do.",
            units_share((double)all.bare_ns / (double)all.ns).text);
}
