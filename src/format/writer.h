/* Packs rows into chunks and appends them to a file. One thread at a time may use a writer. */
#pragma once

#include "format/chunk.h"
#include "format/schema.h"

struct writer;

/* Is told of all that a writer writes. Rows come a column after another, CHUNK_MAX_ROWS apart, and after the
 * names that they refer to. */
struct writer_watcher {
    void (*string)(void *context, uint32_t id, const char *text, size_t size);
    void (*rows)(void *context, enum row_kind kind, const int64_t *values, size_t count);
    void *context;
};

/* Appends to `fd`, which stays the caller's. NULL when out of memory. */
struct writer *writer_new(int fd);
/* Does not flush. */
void writer_free(struct writer *writer);

/* Begins a new file. */
void writer_file_head(struct writer *writer, uint32_t nonce);
/* Defines a string id, from 1 up, before any row that uses it. Text past STRING_MAX_BYTES is cut. */
void writer_string(struct writer *writer, uint32_t id, const char *text, size_t size);
void writer_row(struct writer *writer, enum row_kind kind, const void *row);
/* Adds an empty chunk. Nothing may be pending. */
void writer_mark(struct writer *writer, uint16_t kind, int64_t time);
/* Writes all that is pending. False, with errno, if this or any earlier write failed. */
bool writer_flush(struct writer *writer);

/* A write that would take writer_size past `bytes` fails with EFBIG instead. */
void writer_limit(struct writer *writer, int64_t bytes);
/* From now on nothing reaches the file. A watcher still sees all. */
void writer_discard(struct writer *writer);
void writer_watch(struct writer *writer, const struct writer_watcher *watcher);
/* Rows that it has packed, but for names. */
int64_t writer_rows(const struct writer *writer);
/* Bytes written so far. */
int64_t writer_size(const struct writer *writer);
