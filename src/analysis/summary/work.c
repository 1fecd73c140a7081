/* Tables of kernels, copies, memsets and whole replays. */
#include "analysis/summary/parts.h"

#include "profile/names.h"
#include "table/units.h"

#include <math.h>

static void put_share(struct table *table, const struct tally *tally, int64_t all_ns)
{
    table_real(table, tally_figure(tally).ns == UNKNOWN ? NAN : (double)tally_ns(tally) / (double)all_ns);
}

void parts_kernels(const struct totals *totals, struct report *report, size_t rows, const char *heading)
{
    const struct column columns[] = {{"name", "Full name", UNIT_TEXT, COLUMN_DATA_ONLY},
                                     {"share", "Share", UNIT_SHARE},
                                     WORK_TIME_COLUMNS(totals->profile, 0, 0, COLUMN_DATA_ONLY),
                                     {"short_name", heading, UNIT_TEXT},
                                     ESTIMATE_COLUMNS};
    struct table *table = report_add_table(report, "kernels", "Kernels", columns, COUNT_OF(columns));
    table->untitled = true;
    table->screen_rows = rows;
    int64_t all_ns = totals_kernel_ns(totals);
    vec_each (kernel, &totals->kernels.items) {
        table_text(table, names_full(totals->profile, kernel->key));
        put_share(table, kernel, all_ns);
        columns_put_work_times(table, kernel);
        table_text(table, names_short(totals->profile, kernel->key));
        columns_put_estimate(table, tally_figure(kernel));
    }
}

/* clang-format off */
#define TRANSFER_COLUMNS \
    WORK_TIME_COLUMNS(totals->profile, COLUMN_OPTIONAL, COLUMN_DATA_ONLY, COLUMN_DATA_ONLY), \
    {"bytes", "Size", UNIT_BYTES}, \
    {"bytes_per_s", "Throughput", UNIT_BYTES_PER_S}
/* clang-format on */

static void put_transfers(struct table *table, const struct transfers *transfers)
{
    columns_put_work_times(table, &transfers->tally);
    table_int(table, transfers->sized_calls ? transfers->bytes : UNKNOWN);
    table_real(table, transfers->sized_calls
                          ? (double)transfers->timed_bytes * NS_PER_S / (double)tally_ns(&transfers->tally)
                          : NAN);
}

static void put_copies(struct table *table, const struct transfers *copies, enum copy_kind kind)
{
    const char *name = schema_label(ROW_COPY, COLUMN_INDEX(copy, kind), kind);
    char *label = must_asprintf("%s%s", name,
                                !copies->pageable_bytes                   ? ""
                                : copies->pageable_bytes == copies->bytes ? ", pageable"
                                                                          : ", partly pageable");
    table_text(table, name);
    put_transfers(table, copies);
    table_int(table, copies->sized_calls ? copies->pageable_bytes : UNKNOWN);
    table_text(table, label);
    columns_put_estimate(table, tally_figure(&copies->tally));
    free(label);
}

void parts_transfers(const struct totals *totals, struct report *report)
{
    const struct column copy_columns[] = {{"kind", "Kind", UNIT_TEXT, COLUMN_DATA_ONLY},
                                          TRANSFER_COLUMNS,
                                          {"pageable_bytes", "Pageable", UNIT_BYTES, COLUMN_DATA_ONLY},
                                          {"label", "Copy", UNIT_TEXT, COLUMN_SCREEN_ONLY},
                                          ESTIMATE_COLUMNS};
    const struct column memset_columns[] = {
        TRANSFER_COLUMNS, {"label", "Fill", UNIT_TEXT, COLUMN_SCREEN_ONLY}, ESTIMATE_COLUMNS};
    struct table *table = report_add_table(report, "copies", "Copies", copy_columns, COUNT_OF(copy_columns));
    table->untitled = true;
    for (enum copy_kind kind = 0; kind < COPY_KIND_COUNT; kind++)
        if (totals->copies[kind].tally.calls)
            put_copies(table, &totals->copies[kind], kind);
    table = report_add_table(report, "memsets", "Memsets", memset_columns, COUNT_OF(memset_columns));
    table->untitled = true;
    if (totals->memsets.tally.calls) {
        put_transfers(table, &totals->memsets);
        table_text(table, "memset");
        columns_put_estimate(table, tally_figure(&totals->memsets.tally));
    }
}

void parts_replays(const struct totals *totals, struct report *report, size_t rows)
{
    const struct column columns[] = {{"share", "Share", UNIT_SHARE},
                                     WORK_TIME_COLUMNS(totals->profile, 0, 0, COLUMN_DATA_ONLY),
                                     WHOSE_COLUMNS(totals->profile),
                                     {"graph", "Graph", UNIT_ID, COLUMN_DATA_ONLY},
                                     {"nodes_counted", "Nodes counted", UNIT_FLAG, COLUMN_DATA_ONLY},
                                     {"label", "Graph, timed as a whole", UNIT_TEXT, COLUMN_SCREEN_ONLY},
                                     ESTIMATE_COLUMNS};
    struct table *table =
        report_add_table(report, "replays", "Graphs timed as a whole", columns, COUNT_OF(columns));
    table->untitled = true;
    table->screen_rows = rows;
    int64_t all_ns = totals_kernel_ns(totals);
    vec_each (graph, &totals->graphs) {
        char *label = must_asprintf(
            "graph %s%s",
            units_show(UNIT_ID, &(struct cell){graph->tally.key != UNKNOWN, {graph->tally.key}}).text,
            graph->has_nodes ? "" : ", whose nodes are not known");
        put_share(table, &graph->tally, all_ns);
        columns_put_work_times(table, &graph->tally);
        columns_put_whose(table, graph->process);
        table_int(table, graph->tally.key);
        table_int(table, graph->has_nodes);
        table_text(table, label);
        columns_put_estimate(table, tally_figure(&graph->tally));
        free(label);
    }
}
