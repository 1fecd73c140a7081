#include "format/excerpt.h"

#include "base/clock.h"
#include "base/idmap.h"
#include "format/columns.h"
#include "format/files.h"
#include "format/names.h"
#include "format/writer.h"

/* These describe what other rows refer to, whenever they were written. */
#define DESCRIBING_KINDS \
    (KIND_BIT(ROW_PROCESS) | KIND_BIT(ROW_CONTEXT) | KIND_BIT(ROW_NOTICE) | KIND_BIT(ROW_ENDING) | \
     KIND_BIT(ROW_WINDOW))

struct cutting {
    struct excerpt *excerpt;
    struct files_reader source;
    struct recorded_files files;
    struct columns_decoder *decoder;
    struct writer *writer;
    uint8_t *body;
    int64_t *rows;
    int64_t from, to;     /* On the recording's clock. */
    int64_t before, last; /* Correlation ids: the stretch has those after the one, up to the other. */
    struct idmap pending;
    bool damaged;
};

static bool read_body(struct cutting *cutting, const struct chunk_place *chunk)
{
    return files_read_body(&cutting->files, &cutting->source,
                           (size_t)(chunk - cutting->files.index.chunks.at), cutting->body);
}

static void visit_rows(struct cutting *cutting, const struct chunk_place *chunk,
                       void (*visit)(struct cutting *, enum row_kind, int64_t *row))
{
    if (!read_body(cutting, chunk) ||
        !columns_begin(cutting->decoder, &chunk->head, cutting->body, ALL_COLUMNS)) {
        cutting->damaged = true;
        return;
    }
    size_t width = row_schemas[chunk->head.kind].field_count;
    for (size_t count; (count = columns_next(cutting->decoder, cutting->rows, CHUNK_MAX_ROWS));)
        for (size_t i = 0; i < count; i++)
            visit(cutting, chunk->head.kind, cutting->rows + i * width);
}

static void set_times(struct cutting *cutting, enum row_kind kind, int64_t *row)
{
    const struct clock_row *clocks = (const struct clock_row *)row;
    (void)kind;
    cutting->from = cutting->excerpt->from + (clocks->time - clocks->steady);
    cutting->to = cutting->excerpt->to + (clocks->time - clocks->steady);
}

/* The wall clock may have stepped since the recording began. */
static void find_times(struct cutting *cutting)
{
    set_times(cutting, ROW_CLOCK, (int64_t[]){clock_wall(), clock_steady()});
    vec_each (chunk, &cutting->files.index.chunks)
        if (chunk->head.kind == ROW_CLOCK)
            visit_rows(cutting, chunk, set_times);
}

static void widen_bounds(struct cutting *cutting, enum row_kind kind, int64_t *row)
{
    const struct api_row *call = (const struct api_row *)row;
    int64_t start = kind == ROW_API ? call->start : AS_WORK(row)->start;
    int64_t correlation = kind == ROW_API ? call->correlation : AS_WORK(row)->correlation;
    if (start != UNKNOWN && start < cutting->from)
        cutting->before = max64(cutting->before, correlation);
    if (start <= cutting->to)
        cutting->last = max64(cutting->last, correlation);
}

/* Where no calls were recorded, the stretch has the work that ran from its start on. */
static void find_bounds(struct cutting *cutting)
{
    uint64_t kinds = WORK_KINDS;
    vec_each (chunk, &cutting->files.index.chunks)
        kinds = chunk->head.kind == ROW_API ? KIND_BIT(ROW_API) : kinds;
    cutting->last = kinds == WORK_KINDS ? INT64_MAX : UNKNOWN;
    vec_each (chunk, &cutting->files.index.chunks)
        if (KIND_BIT(chunk->head.kind) & kinds)
            visit_rows(cutting, chunk, widen_bounds);
}

static bool belongs(const struct cutting *cutting, enum row_kind kind, int64_t *row)
{
    const struct row_schema *schema = &row_schemas[kind];
    int column = schema_column(kind, HOLDS_CORRELATION);
    if (kind == ROW_PROGRESS) /* A later mark vouches for the stretch too. */
        return row[column] > cutting->before;
    if (column != UNKNOWN && row[column] > 0)
        return row[column] > cutting->before && row[column] <= cutting->last;
    if (schema->fields[0].type != FIELD_TIME || row[0] == UNKNOWN)
        return kind != ROW_PC_SAMPLE; /* Those are totals for the whole run. */
    bool reaches_in = kind == ROW_LOSS && ((struct loss_row *)row)->end >= cutting->from;
    if (reaches_in || KIND_BIT(kind) & DESCRIBING_KINDS)
        row[0] = max64(row[0], cutting->from);
    if (kind == ROW_NOTICE)
        row[0] = min64(row[0], cutting->to);
    return row[0] >= cutting->from && row[0] <= cutting->to;
}

static void copy_row(struct cutting *cutting, enum row_kind kind, int64_t *row)
{
    struct excerpt *excerpt = cutting->excerpt;
    const struct launch_row *launch = (const struct launch_row *)row;
    if (!belongs(cutting, kind, row))
        return;
    if (kind == ROW_PROCESS) {
        ((struct process_row *)row)->origin = ORIGIN_ATTACH; /* It lacks the process's beginning. */
        memcpy(&excerpt->process, row, sizeof excerpt->process);
    }
    writer_row(cutting->writer, kind, row);
    excerpt->ended |= kind == ROW_ENDING;
    if (kind == ROW_LAUNCH && launch->kind == LAUNCH_WITHDRAWN)
        idmap_remove(&cutting->pending, launch->correlation);
    else if (kind == ROW_LAUNCH && launch->kind < LAUNCH_WITHDRAWN)
        idmap_put(&cutting->pending, launch->correlation, true);
    if (KIND_BIT(kind) & (GPU_TIME_KINDS | KIND_BIT(ROW_COUNTED))) {
        idmap_remove(&cutting->pending, row[schema_column(kind, HOLDS_CORRELATION)]);
        excerpt->work++;
    }
}

static void copy_string(void *writer, uint32_t id, const char *text, size_t size)
{
    writer_string(writer, id, text, size);
}

static bool copy(struct cutting *cutting)
{
    struct excerpt *excerpt = cutting->excerpt;
    writer_file_head(cutting->writer, 0);
    vec_each (chunk, &cutting->files.index.chunks) {
        if (chunk->head.kind != ROW_STRING)
            visit_rows(cutting, chunk, copy_row);
        else
            cutting->damaged |= !read_body(cutting, chunk) ||
                                !reader_strings(&chunk->head, cutting->body, copy_string, cutting->writer);
    }
    if (!excerpt->ended)
        writer_row(cutting->writer, ROW_ENDING,
                   &(struct ending_row){cutting->to, ENDED_DETACHED, UNKNOWN, UNKNOWN});
    excerpt->pending = (int64_t)cutting->pending.count;
    return writer_flush(cutting->writer);
}

static bool index_source(struct cutting *cutting, const char *path, struct error *err)
{
    char first[PATH_MAX];
    struct segment_head head;
    if (!segment_read_head(cutting->source.fd, &head))
        return reader_index(&cutting->files.index, cutting->source.fd, err);
    names_first_segment(path, first);
    cutting->files.holds = true;
    files_add_all(&cutting->files, first);
    return files_index(&cutting->files, true, err);
}

bool excerpt_write(struct excerpt *excerpt, const char *path, int source, int target, struct error *err)
{
    *excerpt = (struct excerpt){excerpt->from, excerpt->to};
    row_clear(&excerpt->process);
    struct cutting cutting = {excerpt,
                              {source},
                              .decoder = columns_decoder_new(),
                              .writer = writer_new(target),
                              .body = must_realloc(NULL, CHUNK_MAX_BYTES, 1),
                              .rows = must_realloc(NULL, CHUNK_MAX_ROWS, ROW_MAX_COLUMNS * sizeof(int64_t))};
    if (!cutting.decoder || !cutting.writer)
        out_of_memory();
    bool written = index_source(&cutting, path, err);
    find_times(&cutting);
    find_bounds(&cutting);
    written = written && (copy(&cutting) || error_errno(err, "writing failed")) &&
              (!cutting.damaged || error_set(err, "the recording is damaged"));
    files_close_reader(&cutting.source);
    files_free(&cutting.files);
    idmap_free(&cutting.pending);
    columns_decoder_free(cutting.decoder);
    writer_free(cutting.writer);
    free(cutting.body);
    free(cutting.rows);
    return written;
}
