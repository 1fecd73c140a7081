#include "timeline/properties.h"

#include "analysis/occupancy.h"
#include "base/real.h"
#include "profile/errors.h"
#include "profile/operators.h"
#include "timeline/layout.h"
#include "tracks/titles.h"

#include <inttypes.h>
#include <math.h>
#include <stdio.h>

struct properties {
    VEC(struct column) columns;
    VEC(struct cell) cells;
    struct pool keys;
    char grid[72], block[72];
};

static void add(struct properties *properties, const char *key, enum unit unit, unsigned flags,
                struct cell cell)
{
    vec_push(&properties->columns, (struct column){key, key, unit, flags});
    vec_push(&properties->cells, cell);
}

static void add_int(struct properties *properties, const char *key, enum unit unit, int64_t value)
{
    add(properties, key, unit, 0, (struct cell){value != UNKNOWN, .integer = value});
}

static void add_real(struct properties *properties, const char *key, enum unit unit, double value)
{
    add(properties, key, unit, 0, (struct cell){isfinite(value), .real = value});
}

static void add_text(struct properties *properties, const char *key, unsigned flags, const char *text)
{
    add(properties, key, UNIT_TEXT, flags, (struct cell){text != NULL, .text = text});
}

static void add_number(struct properties *properties, const char *key, enum value_unit unit, double value)
{
    if (unit == VALUE_BYTES || unit == VALUE_NS)
        add_int(properties, key, unit == VALUE_NS ? UNIT_NS : UNIT_BYTES,
                isfinite(value) ? real_to_int(value) : UNKNOWN);
    else if (unit == VALUE_PERCENT)
        add_real(properties, key, UNIT_SHARE, value / 100);
    else
        add_real(properties, key, unit == VALUE_BYTES_PER_S ? UNIT_BYTES_PER_S : UNIT_REAL, value);
}

static const char *shape(char text[static 72], int64_t x, int64_t y, int64_t z)
{
    snprintf(text, 72, "%" PRId64 " × %" PRId64 " × %" PRId64, x, max64(y, 1), max64(z, 1));
    return x == UNKNOWN ? NULL : text;
}

static void add_kernel(struct properties *properties, const struct process *process,
                       const struct kernel_row *kernel)
{
    const struct device_row *device = process_gpu(process, kernel);
    struct occupancy occupancy;
    add_text(properties, "grid", 0, shape(properties->grid, kernel->grid_x, kernel->grid_y, kernel->grid_z));
    add_text(properties, "block", 0,
             shape(properties->block, kernel->block_x, kernel->block_y, kernel->block_z));
    add_real(properties, "possible_occupancy", UNIT_SHARE, occupancy_share(kernel, device));
    if (occupancy_find(kernel, device, &occupancy) && occupancy.share < 1)
        add_text(properties, "limited_by", 0, occupancy_limit_name(occupancy.limiter));
    if (kernel->overlap_ns > 0)
        add_int(properties, "overlap_ns", UNIT_NS, kernel->overlap_ns);
    if (work_has_flag(AS_WORK(kernel), WORK_DISTURBED))
        add_text(properties, "timing", 0, "changed by counters");
}

static void add_column(struct properties *properties, const struct profile *profile, enum row_kind kind,
                       size_t column, int64_t value)
{
    const struct field *field = &row_schemas[kind].fields[column];
    if (!schema_is_property(kind, column))
        return;
    if (field->type == FIELD_ENUM)
        add_text(properties, field->name, 0, schema_label(kind, column, value));
    else if (field->type == FIELD_STRING)
        add_text(properties, field->name, 0, profile_text(profile, value));
    else if (field->type == FIELD_REAL)
        add_number(properties, field->name, field->unit, (union real_tag){.tag = value}.real);
    else if (field->type == FIELD_TIME || field->type == FIELD_END)
        add_int(properties, field->name, UNIT_TIME, profile_since_start(profile, value));
    else if (field->type == FIELD_ADDRESS)
        add_int(properties, field->name, UNIT_ADDRESS, value);
    else if (field->unit == VALUE_PLAIN)
        add_int(properties, field->name, UNIT_ID, value);
    else
        add_number(properties, field->name, field->unit, value == UNKNOWN ? NAN : (double)value);
}

/* Its key is kept apart from the row's own, whatever it is called. */
static void add_arg(struct properties *properties, const struct profile *profile, const struct arg_row *arg)
{
    const char *title = profile_string(profile, arg->key);
    char *text = must_asprintf("arg:%s", title);
    size_t number = pool_add(&properties->keys, text, strlen(text));
    const char *key = properties->keys.items.at[number].bytes;
    free(text);
    if (arg->text)
        add_text(properties, key, 0, profile_string(profile, arg->text));
    else
        add_number(properties, key, schema_unit(arg->unit), arg->value);
    properties->columns.at[properties->columns.count - 1].title = title;
    properties->columns.at[properties->columns.count - 1].group = "args";
}

static void fill(struct table *table, const struct properties *properties)
{
    for (size_t i = 0; i < properties->cells.count; i++) {
        const struct cell *cell = &properties->cells.at[i];
        enum cell_type type = table_cell_type(properties->columns.at[i].unit);
        if (!cell->known)
            table_unknown(table);
        else if (type == CELL_TEXT)
            table_text(table, cell->text);
        else if (type == CELL_REAL)
            table_real(table, cell->real);
        else
            table_int(table, cell->integer);
    }
}

static void add_doer(struct properties *properties, const struct placing *placing)
{
    const struct profile *profile = placing->profile;
    bool is_call = placing->kind == ROW_OPERATOR;
    struct doer doer = is_call ? operators_of(profile, ((const struct operator_row *)placing->row)->stack)
                               : operators_of_work(profile, placing->row);
    const struct frame_row *op = &profile->frames.at[doer.op];
    const char *const pairs[][2] = {
        {"operator", is_call ? NULL : profile_text(profile, op->name)},
        {"shapes", profile_text(profile, op->shapes)},
        {"dtype", profile_text(profile, op->type)},
        {"module", profile_text(profile, operators_module_path(profile, doer.module))},
        {"phase", operators_phase_name(doer.phase)}};
    for (size_t i = 0; i < COUNT_OF(pairs); i++)
        if (pairs[i][1])
            add_text(properties, pairs[i][0], 0, pairs[i][1]);
}

void properties_add(struct report *report, const struct placing *placing)
{
    const struct profile *profile = placing->profile;
    const struct process *process = placing->process;
    const int64_t *row = placing->row;
    enum row_kind kind = placing->kind;
    struct properties properties = {0};
    struct label name = titles_event(profile, kind, placing->name, true),
                 short_name = titles_event(profile, kind, placing->name, false);
    int64_t duration = placing->has_end ? placing->end - placing->start : UNKNOWN;
    add_text(&properties, "event", COLUMN_DATA_ONLY, row_schemas[kind].name);
    add_text(&properties, "name", COLUMN_DATA_ONLY, label_text(&name));
    add_text(&properties, "short_name", COLUMN_DATA_ONLY, label_text(&short_name));
    add(&properties, "tag", UNIT_ID, COLUMN_DATA_ONLY,
        (struct cell){true, .integer = lane_event_of(placing).tag});
    add_int(&properties, "start_ns", UNIT_TIME, placing->start);
    add_int(&properties, "duration_ns", UNIT_NS, duration);
    if (duration == UNKNOWN && placing->end > placing->start)
        add_text(&properties, "end", 0, "not recorded");
    if (KIND_BIT(kind) & (WORK_KINDS | KIND_BIT(ROW_OPERATOR)))
        add_doer(&properties, placing);
    if (kind == ROW_KERNEL)
        add_kernel(&properties, process, (const struct kernel_row *)row);
    const struct api_row *call = placing->row;
    if (kind == ROW_API && call->result > 0)
        add_text(&properties, "failed", 0, errors_name(call->layer, call->result));
    if (KIND_BIT(kind) & GPU_TIME_KINDS && work_has_flag(AS_WORK(row), WORK_COUNTED))
        add_text(&properties, "timing", 0, "not timed: it stands at its launch call");
    else if (KIND_BIT(kind) & GPU_TIME_KINDS && work_sampling(kind, row)->weight > 1)
        add_real(&properties, "sampled_one_in", UNIT_REAL, round(work_sampling(kind, row)->weight));
    int64_t bytes = kind == ROW_COPY ? ((const struct copy_row *)row)->bytes : UNKNOWN;
    if (bytes != UNKNOWN && duration != UNKNOWN)
        add_real(&properties, "throughput", UNIT_BYTES_PER_S, (double)bytes * NS_PER_S / (double)duration);
    for (size_t column = 0; column < row_schemas[kind].field_count; column++)
        add_column(&properties, profile, kind, column, row[column]);
    for (size_t i = 0; i < placing->arg_count; i++)
        add_arg(&properties, profile, &placing->args[i]);
    add_int(&properties, "pid", UNIT_ID, process->info.pid);
    fill(report_add_table(report, "event", "Event", properties.columns.at, properties.columns.count),
         &properties);
    vec_free(&properties.columns);
    vec_free(&properties.cells);
    pool_free(&properties.keys);
}
