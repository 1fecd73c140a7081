#include "profile/cursor.h"

#include "format/columns.h"
#include "profile/expand.h"
#include "profile/overlaps.h"
#include "profile/store.h"

#include <stdatomic.h>

#define BATCH_WORDS 3584 /* With the planes being read, this stays in a 32 KiB cache. */
#define EXPANDED_KERNELS (BATCH_WORDS * sizeof(int64_t) / sizeof(struct kernel_row))
#define MOST_RECALLED 4 /* Earlier chunks in which the kernels that a chunk overlaps are sought. */

struct cursor {
    const struct profile *profile;
    const struct process *process;
    struct files_reader reader;
    int64_t floor;
    enum row_kind kind; /* As stored. */
    uint64_t columns;   /* That each batch has anew. */
    uint64_t sound;     /* Columns of times that are all known and in range, also when shifted. */
    bool fresh;         /* The chunk has given no batch yet. */
    bool finds_overlaps;
    size_t chunk,
        overlaps_end; /* The latter follows the chunk that `overlaps` has seen last, if it saw all. */
    struct overlaps overlaps;
    struct columns_decoder *decoder;
    VEC(uint8_t) body;
    /* For a sampled process. */
    enum row_kind shown; /* The kind that batches have. */
    uint64_t wanted;     /* Of that kind. */
    bool finds_strata, finds_unfinished;
    struct node_source nodes;
    int64_t *expanded; /* BATCH_WORDS. */
    int64_t rows[BATCH_WORDS];
};

struct cursor *cursor_open(const struct profile *profile, const struct process *process)
{
    struct cursor *cursor = must_calloc(1, sizeof *cursor);
    cursor->profile = profile;
    cursor->process = process;
    cursor->reader.fd = process->store->fd;
    cursor->decoder = columns_decoder_new();
    if (!cursor->decoder)
        out_of_memory();
    return cursor;
}

void cursor_close(struct cursor *cursor)
{
    if (!cursor)
        return;
    files_close_reader(&cursor->reader);
    columns_decoder_free(cursor->decoder);
    overlaps_forget(&cursor->overlaps);
    vec_free(&cursor->body);
    vec_free(&cursor->nodes.replays);
    free(cursor->expanded);
    free(cursor);
}

const uint8_t *cursor_body(struct cursor *cursor, size_t chunk)
{
    const struct chunk_place *place = &cursor->process->store->files.index.chunks.at[chunk];
    vec_reserve(&cursor->body, place->head.size);
    if (files_read_body(&cursor->process->store->files, &cursor->reader, chunk, cursor->body.at))
        return cursor->body.at;
    atomic_store(&cursor->process->store->damaged.at[chunk], true);
    return NULL;
}

int64_t cursor_floor(const struct process *process, size_t chunk)
{
    const struct recorded_files *files = &process->store->files;
    uint64_t kind = KIND_BIT(files->index.chunks.at[chunk].head.kind);
    if (!process->segments || kind & GPU_TIME_KINDS)
        return 0;
    bool is_amount = kind & (KIND_BIT(ROW_MEMORY) | KIND_BIT(ROW_LEVEL));
    return (is_amount ? files_of_chunk(files, chunk) : files->files.at)->floor;
}

static bool is_time(const struct row_schema *schema, size_t column)
{
    return schema->fields[column].type == FIELD_TIME || schema->fields[column].type == FIELD_END;
}

static uint64_t find_sound_times(const struct cursor *cursor)
{
    const struct row_schema *schema = &row_schemas[cursor->kind];
    uint64_t sound = 0;
    for (size_t column = 0; column < schema->field_count; column++) {
        if (!(cursor->columns >> column & 1) || !is_time(schema, column))
            continue;
        struct column_bounds bounds = columns_bounds(cursor->decoder, column);
        cursor_shift(&bounds.least, cursor->process->clock_shift);
        cursor_shift(&bounds.most, cursor->process->clock_shift);
        sound |= (uint64_t)(bounds.least != UNKNOWN && bounds.most != UNKNOWN) << column;
    }
    return sound;
}

static void translate(int64_t *values, size_t count, size_t stride, const struct ids *ids)
{
    const uint32_t *near = ids->near.at;
    size_t known = ids->near.count;
    for (int64_t *value = values; count--; value += stride)
        *value = (uint64_t)*value < known ? near[*value] : ids_get(ids, *value);
}

static void place_times(int64_t *times, size_t count, size_t stride, int64_t shift)
{
    uint64_t bits = 0;
#pragma GCC unroll 4
    for (size_t i = 0; i < count; i++)
        bits |= (uint64_t)times[i * stride];
    for (size_t i = 0; (shift || bits >= END_OF_TIME) && i < count; i++)
        cursor_shift(&times[i * stride], shift);
}

static void shift_times(int64_t *times, size_t count, size_t stride, int64_t shift)
{
#pragma GCC unroll 4
    for (size_t i = 0; i < count; i++)
        times[i * stride] += shift;
}

static void raise_times(int64_t *times, size_t count, size_t stride, int64_t floor)
{
    for (int64_t *time = times; count--; time += stride)
        *time = *time == UNKNOWN ? UNKNOWN : max64(*time, floor);
}

/* The next stored rows. */
static size_t decode(struct cursor *cursor)
{
    const struct process *process = cursor->process;
    const struct row_schema *schema = &row_schemas[cursor->kind];
    size_t count =
        columns_next(cursor->decoder, cursor->rows,
                     cursor->kind == ROW_COUNTED ? EXPANDED_KERNELS : BATCH_WORDS / schema->field_count);
    for (uint64_t left = cursor->columns; left; left &= left - 1) {
        size_t column = (size_t)__builtin_ctzll(left);
        if (schema->fields[column].type == FIELD_STRING)
            translate(cursor->rows + column, count, schema->field_count, &process->store->string_ids);
        else if (schema->fields[column].type == FIELD_FRAME)
            translate(cursor->rows + column, count, schema->field_count, &process->store->frame_ids);
        if (!is_time(schema, column))
            continue;
        if (!(cursor->sound >> column & 1))
            place_times(cursor->rows + column, count, schema->field_count, process->clock_shift);
        else if (process->clock_shift)
            shift_times(cursor->rows + column, count, schema->field_count, process->clock_shift);
        if (cursor->floor)
            raise_times(cursor->rows + column, count, schema->field_count, cursor->floor);
    }
    if (cursor->fresh &&
        (cursor->kind == ROW_COUNTED || (!cursor->finds_strata && !cursor->finds_unfinished)))
        cursor->columns &= ~columns_skip_constants(cursor->decoder);
    cursor->fresh = false;
    if (cursor->finds_overlaps) {
        overlaps_find(&cursor->overlaps, (struct kernel_row *)cursor->rows, count);
        cursor->overlaps_end = count ? 0 : cursor->chunk + 1;
        if (process->info.origin >= ORIGIN_TORCH && process->info.origin != ORIGIN_CHROME)
            overlaps_ignore((struct kernel_row *)cursor->rows, count);
    }
    return count;
}

static bool begin(struct cursor *cursor, size_t chunk, uint64_t columns)
{
    struct chunk_head head = *process_chunk(cursor->process, chunk);
    const uint8_t *body = head.kind == ROW_STRING ? NULL : cursor_body(cursor, chunk);
    if (!body)
        return false;
    cursor->shown = head.kind;
    if (cursor->process->store->counted.at[chunk]) {
        head.kind = ROW_COUNTED;
        columns = expand_columns(columns);
        expand_prepare((struct kernel_row *)cursor->expanded, EXPANDED_KERNELS);
    }
    cursor->kind = head.kind;
    cursor->chunk = chunk;
    cursor->floor = cursor_floor(cursor->process, chunk);
    cursor->columns = columns & ALL_COLUMNS >> (64 - row_schemas[head.kind].field_count);
    cursor->fresh = true;
    if (columns_begin(cursor->decoder, &head, body, columns)) {
        cursor->sound = find_sound_times(cursor);
        return true;
    }
    atomic_store(&cursor->process->store->damaged.at[chunk], true);
    return false;
}

/* Brings `overlaps` to where reading all kernels before this chunk would have left it. */
static void recall_kernels(struct cursor *cursor, size_t chunk)
{
    const struct chunk_place *chunks = cursor->process->store->files.index.chunks.at;
    size_t earlier[MOST_RECALLED], count = 0;
    for (size_t i = chunk; i-- > 0 && count < MOST_RECALLED;)
        if (chunks[i].head.kind == ROW_KERNEL && !cursor->process->store->counted.at[i])
            earlier[count++] = i;
    if (count && earlier[0] + 1 == cursor->overlaps_end)
        return;
    overlaps_forget(&cursor->overlaps);
    while (count--)
        if (chunks[earlier[count]].head.last_time > chunks[chunk].head.first_time &&
            begin(cursor, earlier[count], OVERLAPS_COLUMNS))
            while (decode(cursor)) {
            }
}

static bool begin_stored(struct cursor *cursor, size_t chunk, uint64_t columns)
{
    cursor->finds_overlaps = process_chunk(cursor->process, chunk)->kind == ROW_KERNEL &&
                             !cursor->process->store->counted.at[chunk] && columns != ALL_COLUMNS &&
                             columns & COLUMN_BIT(kernel, overlap_ns);
    if (!cursor->finds_overlaps)
        return begin(cursor, chunk, columns);
    recall_kernels(cursor, chunk);
    cursor->overlaps_end = 0;
    return begin(cursor, chunk, columns | OVERLAPS_COLUMNS);
}

static bool begin_nodes(struct cursor *cursor, const struct node_chunk *chunk)
{
    struct node_source *source = &cursor->nodes;
    if (source->chunk != chunk->stored + 1) {
        if (!begin_stored(cursor, chunk->stored, ALL_COLUMNS))
            return false;
        source->chunk = chunk->stored + 1;
        source->replays.count = 0;
        for (size_t count; (count = decode(cursor));)
            for (size_t i = 0; i < count; i++)
                vec_push(&source->replays, ((const struct replay_row *)cursor->rows)[i]);
    }
    source->replay = chunk->replay;
    source->node = chunk->node;
    source->left = chunk->head.rows;
    cursor->kind = ROW_REPLAY;
    cursor->shown = chunk->head.kind;
    return true;
}

bool cursor_begin(struct cursor *cursor, size_t chunk, uint64_t columns)
{
    const struct process *process = cursor->process;
    enum row_kind kind = process_chunk(process, chunk)->kind;
    bool sampled = process->sampled && KIND_BIT(kind) & GPU_TIME_KINDS;
    cursor->finds_strata = sampled && columns & SAMPLING_BIT(kind, stratum);
    cursor->finds_unfinished = sampled && columns & COLUMN_BIT(work, flags) && expand_has_doubts(process);
    size_t stored = process->store->files.index.chunks.count;
    if (cursor->finds_strata && (chunk >= stored || !process->store->counted.at[chunk]))
        columns |= strata_columns(kind);
    if (cursor->finds_unfinished)
        columns |= COLUMN_BIT(work, correlation) | COLUMN_BIT(work, context) | COLUMN_BIT(work, stream);
    if (sampled && !cursor->expanded)
        cursor->expanded = must_calloc(BATCH_WORDS, sizeof *cursor->expanded);
    cursor->wanted = columns;
    return chunk < stored ? begin_stored(cursor, chunk, columns)
                          : begin_nodes(cursor, &process->store->node_chunks.at[chunk - stored]);
}

bool cursor_next(struct cursor *cursor, struct batch *batch)
{
    const struct process *process = cursor->process;
    enum row_kind kind = cursor->shown;
    int64_t *rows = kind == cursor->kind ? cursor->rows : cursor->expanded;
    size_t count =
        kind != cursor->kind && cursor->kind == ROW_REPLAY
            ? expand_nodes(process, &cursor->nodes, kind, rows, BATCH_WORDS / row_schemas[kind].field_count)
            : decode(cursor);
    if (cursor->kind == ROW_COUNTED)
        expand_counted(process, (const struct counted_row *)cursor->rows, count, cursor->wanted,
                       (struct kernel_row *)rows);
    else if (cursor->finds_strata)
        strata_find(&process->strata, kind, rows, count);
    if (cursor->finds_unfinished)
        expand_flag_unfinished(process, kind, rows, count);
    *batch = (struct batch){process, kind, rows, count};
    return count > 0;
}

bool cursor_next_counted(struct cursor *cursor, struct batch *batch)
{
    *batch = (struct batch){cursor->process, ROW_COUNTED, cursor->rows, decode(cursor)};
    return batch->count > 0;
}
