#include "sql/columns.h"

#include "analysis/occupancy.h"

#include "base/real.h"
#include "profile/operators.h"

#define GIVER(name) \
    static void name(sqlite3_context *result, const struct sql_column *column UNUSED, \
                     const struct sql_row *row)
#define STORED (row->values[column->index])

static void give_known(sqlite3_context *result, int64_t value)
{
    if (value != UNKNOWN)
        sqlite3_result_int64(result, value);
}

static void give_text(sqlite3_context *result, const struct sql_row *row, int64_t id, enum name_form form)
{
    if (id)
        sqlite3_result_text(result, utf8_name(row->names, id, form), -1, SQLITE_STATIC);
}

GIVER(give_int)
{
    give_known(result, STORED);
}

GIVER(give_time)
{
    give_known(result, profile_since_start(row->names->profile, STORED));
}

GIVER(give_real)
{
    double value;
    memcpy(&value, &STORED, sizeof value);
    if (isfinite(value))
        sqlite3_result_double(result, value);
}

GIVER(give_string)
{
    give_text(result, row, STORED, column->form);
}

GIVER(give_frame)
{
    give_known(result, STORED ? STORED : UNKNOWN);
}

GIVER(give_label)
{
    sqlite3_result_text(result, schema_label(column->kind, column->index, STORED), -1, SQLITE_STATIC);
}

GIVER(give_process)
{
    give_known(result, (int64_t)row->process->number);
}

GIVER(give_duration)
{
    const struct work_row *span = AS_WORK(row->values);
    give_known(result, work_is_timed(span) ? span->end - span->start : UNKNOWN);
}

GIVER(give_own_time)
{
    const struct kernel_row *kernel = (const void *)row->values;
    give_known(result,
               work_is_timed(AS_WORK(kernel)) ? kernel->end - kernel->start - kernel->overlap_ns : UNKNOWN);
}

GIVER(give_estimate)
{
    const struct stratum *stratum = process_stratum(row->process, column->kind, row->values);
    const struct work_row *work = AS_WORK(row->values);
    if (work_is_timed(work))
        (column->kind == ROW_KERNEL ? give_own_time : give_duration)(result, column, row);
    else if (stratum && !isnan(stratum->mean_ns) && !work_has_flag(work, WORK_UNFINISHED))
        sqlite3_result_int64(result, real_to_int(round(stratum->mean_ns)));
}

GIVER(give_epoch)
{
    give_known(result, row->names->profile->first_time);
}

GIVER(give_occupancy)
{
    const struct kernel_row *kernel = (const void *)row->values;
    double share = occupancy_share(kernel, process_gpu(row->process, kernel));
    if (isfinite(share))
        sqlite3_result_double(result, share);
}

GIVER(give_limiter)
{
    const struct kernel_row *kernel = (const void *)row->values;
    struct occupancy found;
    if (occupancy_find(kernel, process_gpu(row->process, kernel), &found))
        sqlite3_result_text(result, occupancy_limit_name(found.limiter), -1, SQLITE_STATIC);
}

GIVER(give_range_name)
{
    give_text(result, row, row->names->profile->frames.at[STORED].name, NAME_AS_STORED);
}

GIVER(give_path)
{
    const struct frame_row *frames = row->names->profile->frames.at;
    int64_t names[FRAME_MAX_DEPTH + 1];
    size_t depth = 0;
    if (frames[STORED].kind != FRAME_RANGE)
        return;
    for (int64_t id = STORED; id && depth < COUNT_OF(names); id = frames[id].parent)
        names[depth++] = frames[id].name;
    sqlite3_str *path = sqlite3_str_new(NULL);
    while (depth--)
        sqlite3_str_appendf(path, "%s%s", utf8_name(row->names, names[depth], NAME_AS_STORED),
                            depth ? "/" : "");
    sqlite3_result_text(result, sqlite3_str_finish(path), -1, sqlite3_free);
}

/* Of GPU work, or else of the stack in the column. */
static struct doer doer_of(const struct sql_column *column, const struct sql_row *row)
{
    const struct profile *profile = row->names->profile;
    return KIND_BIT(column->kind) & WORK_KINDS ? operators_of_work(profile, AS_WORK(row->values))
                                               : operators_of(profile, STORED);
}

#define OPERATOR (&row->names->profile->frames.at[doer_of(column, row).op])

GIVER(give_operator)
{
    give_text(result, row, OPERATOR->name, NAME_AS_STORED);
}

GIVER(give_shapes)
{
    give_text(result, row, OPERATOR->shapes, NAME_AS_STORED);
}

GIVER(give_dtype)
{
    give_text(result, row, OPERATOR->type, NAME_AS_STORED);
}

GIVER(give_module)
{
    give_text(result, row, operators_module_path(row->names->profile, doer_of(column, row).module),
              NAME_AS_STORED);
}

GIVER(give_phase)
{
    sqlite3_result_text(result, operators_phase_name(doer_of(column, row).phase), -1, SQLITE_STATIC);
}

#define FROM(lower, stored) COLUMN_BIT(lower, stored), COLUMN_INDEX(lower, stored)
#define OCCUPANCY_READS OCCUPANCY_COLUMNS, 0
#define NAME_COLUMNS(lower, stored, kind) \
    {#stored,  "the kernel's full demangled name", CELL_TEXT, give_string, FROM(lower, stored), kind, \
     NAME_FULL}, \
        {"short_name", "its name as the terminal shows it", CELL_TEXT, give_string, FROM(lower, stored), kind, \
         NAME_SHORT}, \
    { \
        "symbol", "its symbol, as mangled", CELL_TEXT, give_string, FROM(lower, stored), kind, \
            NAME_AS_STORED \
    }

/* Each replaces the stored column of its name, or else is added. */
static const struct sql_column derived[] = {
    NAME_COLUMNS(kernel, name, ROW_KERNEL),
    NAME_COLUMNS(launch, name, ROW_LAUNCH),
    NAME_COLUMNS(pc_sample, kernel, ROW_PC_SAMPLE),
    NAME_COLUMNS(instruction, kernel, ROW_INSTRUCTION),
    {"occupancy", "theoretical occupancy, 0 to 1", CELL_REAL, give_occupancy, OCCUPANCY_READS, ROW_KERNEL},
    {"occupancy_limiter", "warps, blocks, registers, shared_memory or clusters", CELL_TEXT, give_limiter,
     OCCUPANCY_READS, ROW_KERNEL},
    {"gpu_ns", "duration_ns - overlap_ns, which is what reports add up", CELL_INT, give_own_time,
     FROM(kernel, overlap_ns), ROW_KERNEL},
    {"name", "its text", CELL_TEXT, give_range_name, FROM(range, frame), ROW_RANGE},
    {"parent", "enclosing range or calling frame", CELL_INT, give_frame, FROM(frame, parent), ROW_FRAME},
    {"forward", "for a backward node, the frame of the operator that made it", CELL_INT, give_frame,
     FROM(frame, forward), ROW_FRAME},
    {"path", "for a range, the names from the outermost to it, with / between", CELL_TEXT, give_path,
     FROM(frame, id), ROW_FRAME},
    {"epoch_ns", "time 0 of every table, in nanoseconds since 1970", CELL_INT, give_epoch, 0, 0, ROW_PROCESS},
};

static struct sql_column stored_column(enum row_kind kind, size_t index)
{
    static const struct sql_column by_type[] = {
        [FIELD_INT] = {.give = give_int},
        [FIELD_SERIAL] = {.give = give_int},
        [FIELD_ADDRESS] = {.give = give_int},
        [FIELD_TIME] = {.give = give_time},
        [FIELD_END] = {.give = give_time},
        [FIELD_REAL] = {.give = give_real, .type = CELL_REAL},
        [FIELD_STRING] = {.give = give_string, .type = CELL_TEXT},
        [FIELD_FRAME] = {.give = give_frame},
        [FIELD_ENUM] = {.give = give_label, .type = CELL_TEXT},
    };
    const struct field *field = &row_schemas[kind].fields[index];
    const struct sql_column *typed = &by_type[field->type];
    return (struct sql_column){field->name,          field->meaning, typed->type, typed->give,
                               UINT64_C(1) << index, index,          kind};
}

static void put(struct sql_columns *columns, struct sql_column column)
{
    size_t place = 0;
    while (place < columns->count && strcmp(columns->at[place].name, column.name) != 0)
        place++;
    columns->at[place] = column;
    columns->count += place == columns->count;
}

static void put_doer(struct sql_columns *columns, enum row_kind kind)
{
    static const struct sql_column of_doer[] = {
        {"operator", "the framework's innermost operator", CELL_TEXT, give_operator},
        {"shapes", "the sizes of that operator's inputs", CELL_TEXT, give_shapes},
        {"dtype", "the type of its first tensor", CELL_TEXT, give_dtype},
        {"module", "the path of the innermost module", CELL_TEXT, give_module},
        {"phase", "forward, backward or optimizer", CELL_TEXT, give_phase}};
    size_t stack = kind == ROW_OPERATOR ? COLUMN_INDEX(operator, stack) : COLUMN_INDEX(tensor, stack);
    uint64_t reads = KIND_BIT(kind) & WORK_KINDS ? OPERATORS_WORK_COLUMNS : UINT64_C(1) << stack;
    for (const struct sql_column *each = of_doer; each < of_doer + COUNT_OF(of_doer); each++)
        put(columns,
            (struct sql_column){each->name, each->meaning, each->type, each->give, reads, stack, kind});
}

void sql_columns_list(struct sql_columns *columns, enum row_kind kind)
{
    const struct row_schema *schema = &row_schemas[kind];
    columns->count = 0;
    if (kind != ROW_FRAME)
        put(columns,
            (struct sql_column){"process", "the process's number in the profile", CELL_INT, give_process});
    for (size_t i = 0; i < schema->field_count; i++) {
        put(columns, stored_column(kind, i));
        if (i == 1 && schema->fields[i].type == FIELD_END)
            put(columns, (struct sql_column){"duration_ns", "end - start", CELL_INT, give_duration,
                                             COLUMN_BIT(work, start) | COLUMN_BIT(work, end)});
    }
    for (size_t i = 0; i < COUNT_OF(derived); i++)
        if (derived[i].kind == kind)
            put(columns, derived[i]);
    if (KIND_BIT(kind) & GPU_TIME_KINDS)
        put(columns,
            (struct sql_column){
                "estimate_ns", "its GPU time if it was timed, and otherwise the mean of the samples like it",
                CELL_INT, give_estimate,
                COLUMN_BIT(work, start) | COLUMN_BIT(work, end) | COLUMN_BIT(work, flags) |
                    SAMPLING_BIT(kind, stratum) | (kind == ROW_KERNEL ? COLUMN_BIT(kernel, overlap_ns) : 0),
                .kind = kind});
    if (KIND_BIT(kind) & (WORK_KINDS | KIND_BIT(ROW_OPERATOR) | KIND_BIT(ROW_TENSOR)))
        put_doer(columns, kind);
}

const char *sql_type_name(enum cell_type type)
{
    return type == CELL_INT ? "INTEGER" : type == CELL_REAL ? "REAL" : "TEXT";
}
