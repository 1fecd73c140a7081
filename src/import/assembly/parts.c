#include "import/assembly/parts.h"

#include "import/bounds.h"

#define COLUMN(lower, column) ((uint8_t)COLUMN_INDEX(lower, column))

/* The columns that travel beside the pattern. A 0 ends the list: the first column is part of the key. */
static const uint8_t loose_columns[ROW_KIND_COUNT][4] = {
    [ROW_API] = {COLUMN(api, end), COLUMN(api, correlation)},
    [ROW_SYNC] = {COLUMN(sync, end), COLUMN(sync, correlation), COLUMN(sync, event)},
    [ROW_RANGE] = {COLUMN(range, end), COLUMN(range, payload)},
    [ROW_KERNEL] = {COLUMN(kernel, end), COLUMN(kernel, correlation), COLUMN(kernel, node)},
    [ROW_COPY] = {COLUMN(copy, end), COLUMN(copy, correlation), COLUMN(copy, node), COLUMN(copy, bytes)},
    [ROW_MEMSET] = {COLUMN(memset, end), COLUMN(memset, correlation), COLUMN(memset, node)},
    [ROW_REPLAY] = {COLUMN(replay, end), COLUMN(replay, correlation)},
    [ROW_UNIFIED] = {COLUMN(unified, end), COLUMN(unified, value), COLUMN(unified, address)},
    [ROW_OVERHEAD] = {COLUMN(overhead, end), COLUMN(overhead, correlation)},
    [ROW_SPAN] = {COLUMN(span, end), COLUMN(span, id), COLUMN(span, correlation)},
    [ROW_COLLECTIVE] = {COLUMN(collective, batch), COLUMN(collective, bytes)},
    [ROW_CARRIER] = {COLUMN(carrier, batch), COLUMN(carrier, correlation)},
    [ROW_LEVEL] = {COLUMN(level, value)},
    [ROW_SAMPLE] = {COLUMN(sample, value)},
    [ROW_MEMORY] = {COLUMN(memory, correlation), COLUMN(memory, address), COLUMN(memory, bytes)},
    [ROW_TENSOR] = {COLUMN(tensor, address), COLUMN(tensor, bytes), COLUMN(tensor, allocated),
                    COLUMN(tensor, reserved)},
};

static size_t row_bytes(int64_t kind)
{
    return row_schemas[kind].field_count * sizeof(int64_t);
}

void pattern_pack(struct assembly *assembly, const struct pattern *head, const void *row,
                  const struct arg_row *args, struct sorted_item *item)
{
    int64_t bytes[(sizeof *head + MOST_ARGS * sizeof *args) / sizeof(int64_t) + ROW_MAX_COLUMNS];
    int64_t *words = mempcpy(bytes, head, sizeof *head);
    char *end = mempcpy(words, row, row_bytes(head->kind));
    if (head->arg_count)
        end = mempcpy(end, args, (size_t)head->arg_count * sizeof *args);
    words[0] = 0;
    const uint8_t *loose = loose_columns[head->kind];
    for (size_t i = 0; i < sizeof loose_columns[0] && loose[i]; i++) {
        item->values[i + 1] = words[loose[i]];
        words[loose[i]] = 0;
    }
    size_t size = (size_t)(end - (char *)bytes), known = assembly->patterns.items.count;
    item->values[0] = (int64_t)pool_add(&assembly->patterns, bytes, size);
    assembly->pattern_bytes += (size_t)item->values[0] == known ? (int64_t)size : 0;
}

void pattern_unpack(const struct assembly *assembly, const struct sorted_item *item, int64_t start,
                    int64_t *row)
{
    const struct pattern *pattern = pattern_of(assembly, item);
    const uint8_t *loose = loose_columns[pattern->kind];
    memcpy(row, pattern->words, row_bytes(pattern->kind));
    row[0] = start;
    for (size_t i = 0; i < sizeof loose_columns[0] && loose[i]; i++)
        row[loose[i]] = item->values[i + 1];
}

static int64_t owner_of(enum row_kind kind)
{
    return kind == ROW_SPAN     ? ARG_OF_SPAN
           : kind == ROW_API    ? ARG_OF_API
           : kind == ROW_KERNEL ? ARG_OF_KERNEL
           : kind == ROW_COPY   ? ARG_OF_COPY
                                : ARG_OF_MEMSET;
}

void pattern_write(const struct assembly *assembly, const struct pattern *pattern, int64_t *row)
{
    const struct row_schema *schema = &row_schemas[pattern->kind];
    struct builder *builder = assembly->parts.at[pattern->part]->builder;
    for (size_t i = 0; i < 2; i++)
        if (row[i] != UNKNOWN &&
            (schema->fields[i].type == FIELD_TIME || schema->fields[i].type == FIELD_END))
            row[i] += assembly->shift;
    const struct arg_row *args = (const struct arg_row *)(pattern->words + schema->field_count);
    for (int64_t i = 0; i < pattern->arg_count; i++) {
        struct arg_row arg = args[i];
        arg.time = row[0];
        arg.owner = owner_of(pattern->kind);
        arg.id = row[2]; /* A span's id, or the correlation. */
        builder_row(builder, ROW_ARG, &arg);
    }
    builder_row(builder, pattern->kind, row);
}

bool pattern_has_room(struct assembly *assembly)
{
    int64_t bytes = assembly->pattern_bytes;
    vec_each (part, &assembly->parts)
        bytes += builder_held_bytes((*part)->builder);
    const char *failure = *assembly->by_time.failure.text ? assembly->by_time.failure.text
                                                          : assembly->by_correlation.failure.text;
    if (!assembly->failed && *failure)
        assembly->failed = !error_set(assembly->err, "%s", failure);
    if (!assembly->failed && bytes >> 20 >= IMPORT_MOST_NAMES_MIB)
        assembly->failed =
            !error_set(assembly->err,
                       "its distinct names, stacks and shapes take more than %d MiB; profile a "
                       "shorter part of the job",
                       IMPORT_MOST_NAMES_MIB);
    return !assembly->failed;
}
