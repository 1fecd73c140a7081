#include "format/writer.h"

#include "base/file.h"
#include "base/pages.h"
#include "format/columns.h"

#include <errno.h>

#define TEXT_BYTES (1 << 20)
#define OUTPUT_BYTES (sizeof(struct chunk_head) + COLUMNS_BOUND(CHUNK_MAX_ROWS, ROW_MAX_COLUMNS))
/* Rows wait here as they came and are turned into columns a block at a time, which spares the cache. */
#define STAGED_ROWS 64

struct pending {
    int64_t *values; /* Column after column, CHUNK_MAX_ROWS apart; then the staged rows. */
    size_t rows, staged;
};

struct writer {
    int fd, failure;
    int64_t size, limit, rows;
    bool discards;
    struct columns_encoder *encoder;
    const struct writer_watcher *watcher;
    struct pending pending[ROW_KIND_COUNT];
    size_t text_size, output_size;
    uint8_t text[TEXT_BYTES];
    uint8_t output[OUTPUT_BYTES];
};

static size_t pending_bytes(enum row_kind kind)
{
    return row_schemas[kind].field_count * (CHUNK_MAX_ROWS + STAGED_ROWS) * sizeof(int64_t);
}

struct writer *writer_new(int fd)
{
    struct writer *writer = pages_new(sizeof *writer, 0);
    if (writer && (writer->encoder = columns_encoder_new())) {
        writer->fd = fd;
        writer->limit = INT64_MAX;
        return writer;
    }
    pages_free(writer, sizeof *writer);
    return NULL;
}

void writer_free(struct writer *writer)
{
    if (!writer)
        return;
    for (enum row_kind kind = 0; kind < ROW_KIND_COUNT; kind++)
        pages_free(writer->pending[kind].values, pending_bytes(kind));
    columns_encoder_free(writer->encoder);
    pages_free(writer, sizeof *writer);
}

static void write_output(struct writer *writer)
{
    if (writer->discards)
        writer->output_size = 0;
    if (!writer->failure && (int64_t)writer->output_size > writer->limit - writer->size)
        writer->failure = EFBIG;
    if (!writer->failure && !file_write_all(writer->fd, writer->output, writer->output_size))
        writer->failure = errno;
    if (!writer->failure)
        writer->size += (int64_t)writer->output_size;
    writer->output_size = 0;
}

static uint8_t *begin_chunk(struct writer *writer, size_t body_bound)
{
    if (writer->output_size + sizeof(struct chunk_head) + body_bound > OUTPUT_BYTES)
        write_output(writer);
    return writer->output + writer->output_size + sizeof(struct chunk_head);
}

static void end_chunk(struct writer *writer, struct chunk_head *head, const uint8_t *body)
{
    chunk_seal(head, body);
    memcpy(writer->output + writer->output_size, head, sizeof *head);
    writer->output_size += sizeof *head + head->size;
}

static void pack_strings(struct writer *writer)
{
    struct pending *pending = &writer->pending[ROW_STRING];
    if (!pending->rows)
        return;
    size_t bound = writer->text_size + writer->text_size / 64 + 128;
    uint8_t *body = begin_chunk(writer, bound);
    struct chunk_head head = {
        .kind = ROW_STRING, .rows = (uint32_t)pending->rows, .first_time = UNKNOWN, .last_time = UNKNOWN};
    head.size = (uint32_t)columns_compress(writer->encoder, writer->text, writer->text_size, body, bound);
    if (head.size)
        end_chunk(writer, &head, body);
    else
        writer->failure = ENOMEM;
    pending->rows = writer->text_size = 0;
}

static void unstage(struct pending *pending, size_t columns)
{
    const int64_t *staged = pending->values + columns * CHUNK_MAX_ROWS;
    size_t count = pending->staged, first = pending->rows - count;
    for (size_t column = 0; column < columns; column++)
        for (size_t row = 0; row < count; row++)
            pending->values[column * CHUNK_MAX_ROWS + first + row] = staged[row * columns + column];
    pending->staged = 0;
}

static void find_time_range(const struct row_schema *schema, const struct pending *pending,
                            struct chunk_head *head)
{
    uint64_t first = (uint64_t)UNKNOWN; /* Compared without sign, UNKNOWN is the latest time. */
    int64_t last = UNKNOWN;
    for (size_t column = 0; column < schema->field_count; column++) {
        if (schema->fields[column].type != FIELD_TIME && schema->fields[column].type != FIELD_END)
            continue;
        const int64_t *times = pending->values + column * CHUNK_MAX_ROWS;
        for (size_t row = 0; row < pending->rows; row++) {
            first = (uint64_t)times[row] < first ? (uint64_t)times[row] : first;
            last = max64(last, times[row]);
        }
    }
    head->first_time = (int64_t)first;
    head->last_time = last;
}

static void pack_rows(struct writer *writer, enum row_kind kind)
{
    struct pending *pending = &writer->pending[kind];
    const struct row_schema *schema = &row_schemas[kind];
    if (!pending->rows)
        return;
    unstage(pending, schema->field_count);
    if (writer->watcher)
        writer->watcher->rows(writer->watcher->context, kind, pending->values, pending->rows);
    writer->rows += kind == ROW_FRAME ? 0 : (int64_t)pending->rows;
    if (writer->discards) {
        pending->rows = 0;
        return;
    }
    uint8_t *body = begin_chunk(writer, COLUMNS_BOUND(pending->rows, schema->field_count));
    struct chunk_head head = {
        .kind = (uint16_t)kind, .columns = (uint16_t)schema->field_count, .rows = (uint32_t)pending->rows};
    head.size = (uint32_t)columns_encode(writer->encoder, schema, pending->values, pending->rows, body);
    find_time_range(schema, pending, &head);
    end_chunk(writer, &head, body);
    pending->rows = 0;
}

/* Names go first, so that every prefix of the file defines all that its rows refer to. */
static void pack_names(struct writer *writer)
{
    pack_strings(writer);
    pack_rows(writer, ROW_FRAME);
}

void writer_file_head(struct writer *writer, uint32_t nonce)
{
    struct file_head head = {.version = FORMAT_VERSION_WHOLE, .nonce = nonce};
    memcpy(head.magic, FORMAT_MAGIC, sizeof head.magic);
    memcpy(writer->output, &head, sizeof head);
    writer->output_size = sizeof head;
}

void writer_string(struct writer *writer, uint32_t id, const char *text, size_t size)
{
    struct string_head head = {id, (uint32_t)(size < STRING_MAX_BYTES ? size : STRING_MAX_BYTES)};
    struct pending *pending = &writer->pending[ROW_STRING];
    if (pending->rows == CHUNK_MAX_ROWS || writer->text_size + sizeof head + head.size > TEXT_BYTES)
        pack_strings(writer);
    memcpy(mempcpy(writer->text + writer->text_size, &head, sizeof head), text, head.size);
    writer->text_size += sizeof head + head.size;
    pending->rows++;
    if (writer->watcher)
        writer->watcher->string(writer->watcher->context, id, text, head.size);
}

void writer_row(struct writer *writer, enum row_kind kind, const void *row)
{
    struct pending *pending = &writer->pending[kind];
    size_t columns = row_schemas[kind].field_count;
    if (!pending->values && !(pending->values = pages_new(pending_bytes(kind), 0))) {
        writer->failure = ENOMEM;
        return;
    }
    memcpy(pending->values + columns * (CHUNK_MAX_ROWS + pending->staged), row, columns * sizeof(int64_t));
    pending->rows++;
    if (++pending->staged == STAGED_ROWS)
        unstage(pending, columns);
    if (pending->rows == CHUNK_MAX_ROWS) {
        pack_names(writer);
        if (KIND_BIT(kind) & WORK_KINDS)
            pack_rows(writer, ROW_LAUNCH); /* Readers match work against launches that they have seen. */
        pack_rows(writer, kind);
        write_output(writer);
    }
}

void writer_mark(struct writer *writer, uint16_t kind, int64_t time)
{
    end_chunk(writer, &(struct chunk_head){.kind = kind, .first_time = time, .last_time = time},
              begin_chunk(writer, 0));
}

bool writer_flush(struct writer *writer)
{
    pack_names(writer);
    for (enum row_kind kind = ROW_PROCESS; kind < ROW_KIND_COUNT; kind++)
        if (kind != ROW_ENDING)
            pack_rows(writer, kind);
    pack_rows(writer, ROW_ENDING); /* Last, so that a cut file never looks whole. */
    write_output(writer);
    errno = writer->failure;
    return !writer->failure;
}

void writer_limit(struct writer *writer, int64_t bytes)
{
    writer->limit = bytes;
}

void writer_discard(struct writer *writer)
{
    writer->discards = true;
}

int64_t writer_rows(const struct writer *writer)
{
    return writer->rows;
}

void writer_watch(struct writer *writer, const struct writer_watcher *watcher)
{
    writer->watcher = watcher;
}

int64_t writer_size(const struct writer *writer)
{
    return writer->size;
}
