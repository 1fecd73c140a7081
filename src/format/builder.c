#include "format/builder.h"

#include "base/pool.h"
#include "format/writer.h"

struct builder {
    struct writer *writer;
    struct pool strings, frames;
    int64_t string_bytes;
};

struct builder *builder_new(int fd)
{
    struct builder *builder = must_calloc(1, sizeof *builder);
    builder->writer = writer_new(fd);
    if (!builder->writer)
        out_of_memory();
    writer_file_head(builder->writer, 0);
    return builder;
}

bool builder_finish(struct builder *builder, struct error *err)
{
    bool written = writer_flush(builder->writer) || error_errno(err, "cannot write the recording");
    writer_free(builder->writer);
    pool_free(&builder->strings);
    pool_free(&builder->frames);
    free(builder);
    return written;
}

int64_t builder_string(struct builder *builder, const char *text)
{
    if (!text || !*text)
        return 0;
    size_t size = strlen(text), known = builder->strings.items.count;
    size_t id = pool_add(&builder->strings, text, size) + 1;
    if (id > known) {
        writer_string(builder->writer, (uint32_t)id, text, size);
        builder->string_bytes += (int64_t)(size + sizeof(struct pool_item));
    }
    return (int64_t)id;
}

const char *builder_text(const struct builder *builder, int64_t id)
{
    return id > 0 ? builder->strings.items.at[id - 1].bytes : "";
}

int64_t builder_held_bytes(const struct builder *builder)
{
    return builder->string_bytes + (int64_t)(builder->frames.items.count * sizeof(struct frame_row));
}

int64_t builder_frame(struct builder *builder, const struct frame_row *frame)
{
    struct frame_row row = *frame;
    size_t known = builder->frames.items.count;
    row.id = 0;
    row.id = (int64_t)pool_add(&builder->frames, &row, sizeof row) + 1;
    if ((size_t)row.id > known)
        writer_row(builder->writer, ROW_FRAME, &row);
    return row.id;
}

int64_t builder_range_frame(struct builder *builder, int64_t parent, const char *name, const char *domain)
{
    struct frame_row frame;
    row_clear(&frame);
    frame.parent = parent;
    frame.kind = FRAME_RANGE;
    frame.name = builder_string(builder, name);
    frame.source = builder_string(builder, domain);
    return builder_frame(builder, &frame);
}

void builder_row(struct builder *builder, enum row_kind kind, const void *row)
{
    writer_row(builder->writer, kind, row);
}

void builder_fact(struct builder *builder, const char *key, const char *value)
{
    struct fact_row fact = {builder_string(builder, key), builder_string(builder, value)};
    builder_row(builder, ROW_FACT, &fact);
}

void builder_notice(struct builder *builder, enum severity severity, const char *text)
{
    struct notice_row notice = {UNKNOWN, severity, builder_string(builder, text)};
    builder_row(builder, ROW_NOTICE, &notice);
}
