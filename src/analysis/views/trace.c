#include "analysis/columns.h"
#include "analysis/health.h"
#include "analysis/view.h"
#include "profile/names.h"
#include "profile/ordered.h"

#include <inttypes.h>
#include <math.h>
#include <stdio.h>

#define LAUNCH_CELLS 12

struct tracing {
    const struct profile *profile;
    struct table *table;
};

/* Such as "128" or "32x8". */
static void put_shape(struct table *table, int64_t x, int64_t y, int64_t z)
{
    char text[64];
    if (z > 1)
        snprintf(text, sizeof text, "%" PRId64 "x%" PRId64 "x%" PRId64, x, y, z);
    else if (y > 1)
        snprintf(text, sizeof text, "%" PRId64 "x%" PRId64, x, y);
    else
        snprintf(text, sizeof text, "%" PRId64, x);
    table_text(table, x == UNKNOWN ? NULL : text);
    table_int(table, x);
    table_int(table, y);
    table_int(table, z);
}

static void put_launch(struct table *table, const struct kernel_row *kernel)
{
    put_shape(table, kernel->grid_x, kernel->grid_y, kernel->grid_z);
    put_shape(table, kernel->block_x, kernel->block_y, kernel->block_z);
    table_int(table, kernel->registers);
    table_int(table, kernel->static_shared);
    table_int(table, kernel->dynamic_shared);
    table_int(table, kernel->local_memory);
}

static const char *memory_kind(int64_t kind)
{
    return kind == MEMORY_UNKNOWN ? NULL : schema_label(ROW_COPY, COLUMN_INDEX(copy, source_kind), kind);
}

static void put_transfer(struct table *table, int64_t ns, int64_t bytes, int64_t source, int64_t target)
{
    table_int(table, bytes);
    table_real(table, bytes >= 0 && ns > 0 ? (double)bytes * NS_PER_S / (double)ns : NAN);
    table_text(table, memory_kind(source));
    table_text(table, memory_kind(target));
}

static void put_details(struct table *table, enum row_kind kind, const void *row, int64_t ns)
{
    const struct copy_row *copy = row;
    const struct memset_row *fill = row;
    if (kind == ROW_KERNEL)
        put_launch(table, row);
    else
        for (int i = 0; i < LAUNCH_CELLS; i++)
            table_unknown(table);
    if (kind == ROW_COPY)
        put_transfer(table, ns, copy->bytes, copy->source_kind, copy->target_kind);
    else if (kind == ROW_MEMSET)
        put_transfer(table, ns, fill->bytes, UNKNOWN, fill->memory_kind);
    else
        put_transfer(table, ns, UNKNOWN, UNKNOWN, UNKNOWN);
}

static void put_work(const struct tracing *tracing, const struct batch *batch, const void *row)
{
    const struct profile *profile = tracing->profile;
    const struct work_row *work = row;
    struct table *table = tracing->table;
    int64_t ns = tally_span(work->start, work->end);
    table_int(table, profile_since_start(profile, work_sampling(batch->kind, row)->issued));
    table_int(table, profile_since_start(profile, work->start));
    table_int(table, ns);
    table_text(table, row_schemas[batch->kind].name);
    table_text(table, names_of_work(profile, batch->kind, row, false));
    columns_put_whose(table, batch->process);
    table_int(table, work->device);
    table_int(table, work->context);
    table_int(table, work->stream);
    table_int(table, work->correlation);
    table_int(table, work->graph);
    table_int(table, work->node);
    put_details(table, batch->kind, row, ns);
    table_int(table, work_has_flag(work, WORK_DISTURBED));
    table_int(table, work_has_flag(work, WORK_UNFINISHED));
    table_text(table, names_of_work(profile, batch->kind, row, true));
    columns_put_range(table, profile, work->range);
    table_int(table, batch->kind == ROW_COPY ? work_count(ROW_COPY, row) : UNKNOWN);
    table_int(table, profile_since_start(profile, work_sampling(batch->kind, row)->issued));
    table_int(table, work_has_flag(work, WORK_COUNTED));
}

static bool visit(void *context, const struct batch *batch)
{
    const struct tracing *tracing = context;
    for (size_t i = 0; i < batch->count; i++)
        put_work(tracing, batch, batch_row(batch, i));
    return !tracing->table->report->stopped;
}

static bool uses_several_gpus(const struct profile *profile)
{
    vec_each (process, &profile->processes)
        vec_each (context, &(*process)->contexts)
            if (context->device != (*process)->contexts.at[0].device)
                return true;
    return false;
}

static bool build(const struct profile *profile, struct report *report, struct error *err)
{
    (void)err;
    const struct column columns[] = {
        {"issued", "Issued", UNIT_TIME, COLUMN_SCREEN_ONLY | (profile->sampled ? 0 : COLUMN_DATA_ONLY)},
        {"start_ns", "Start", UNIT_TIME},
        {"duration_ns", "Duration", UNIT_NS},
        {"kind", "Kind", UNIT_TEXT, COLUMN_DATA_ONLY},
        {"name", "Full name", UNIT_TEXT, COLUMN_DATA_ONLY},
        WHOSE_COLUMNS(profile),
        {"device", "GPU", UNIT_ID, uses_several_gpus(profile) ? 0 : COLUMN_DATA_ONLY},
        {"context", "Context", UNIT_ID, COLUMN_DATA_ONLY},
        {"stream", "Stream", UNIT_ID},
        {"correlation", "Call", UNIT_ID, COLUMN_DATA_ONLY},
        {"graph", "Graph", UNIT_ID, COLUMN_DATA_ONLY},
        {"node", "Node", UNIT_ID, COLUMN_DATA_ONLY},
        {"grid", "Grid", UNIT_TEXT, COLUMN_SCREEN_ONLY | COLUMN_OPTIONAL},
        {"grid_x", "Grid x", UNIT_COUNT, COLUMN_DATA_ONLY},
        {"grid_y", "Grid y", UNIT_COUNT, COLUMN_DATA_ONLY},
        {"grid_z", "Grid z", UNIT_COUNT, COLUMN_DATA_ONLY},
        {"block", "Block", UNIT_TEXT, COLUMN_SCREEN_ONLY | COLUMN_OPTIONAL},
        {"block_x", "Block x", UNIT_COUNT, COLUMN_DATA_ONLY},
        {"block_y", "Block y", UNIT_COUNT, COLUMN_DATA_ONLY},
        {"block_z", "Block z", UNIT_COUNT, COLUMN_DATA_ONLY},
        {"registers", "Registers", UNIT_COUNT, COLUMN_DATA_ONLY},
        {"static_shared_bytes", "Static shared", UNIT_BYTES, COLUMN_DATA_ONLY},
        {"dynamic_shared_bytes", "Dynamic shared", UNIT_BYTES, COLUMN_DATA_ONLY},
        {"local_bytes", "Local", UNIT_BYTES, COLUMN_DATA_ONLY},
        {"bytes", "Size", UNIT_BYTES, COLUMN_OPTIONAL},
        {"bytes_per_s", "Throughput", UNIT_BYTES_PER_S, COLUMN_OPTIONAL},
        {"source_memory", "From", UNIT_TEXT, COLUMN_DATA_ONLY},
        {"target_memory", "To", UNIT_TEXT, COLUMN_DATA_ONLY},
        {"disturbed", "Disturbed", UNIT_FLAG, COLUMN_DATA_ONLY},
        {"unfinished", "Unfinished", UNIT_FLAG, COLUMN_DATA_ONLY},
        {"short_name", "Name", UNIT_TEXT, COLUMN_SCREEN_ONLY},
        {"range", "NVTX range", UNIT_TEXT, COLUMN_OPTIONAL},
        {"copies", "Copies", UNIT_COUNT, COLUMN_DATA_ONLY},
        {"issued_ns", "Issued", UNIT_TIME, COLUMN_DATA_ONLY},
        {"counted", "Only counted", UNIT_FLAG, COLUMN_DATA_ONLY}};
    struct tracing tracing = {profile,
                              report_add_table(report, "trace", "GPU work", columns, COUNT_OF(columns))};
    tracing.table->untitled = true;
    ordered_scan(
        profile, NULL,
        &(struct scan){
            .kinds = GPU_TIME_KINDS, .order = ORDER_ALL_BY_ISSUE, .visit = visit, .context = &tracing});
    if (table_is_empty(tracing.table))
        health_note_empty(profile, report, "GPU work", "no kernel, copy or memset was recorded");
    if (profile->sampled)
        report_note(report, NOTE_INFO, "Only a sample was timed: the rest has no start and no duration.");
    health_note_clocks(profile, report);
    return true;
}

const struct view view_trace = {"trace", "Every kernel, copy and memset, in time order", build};
