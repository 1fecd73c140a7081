#include "format/reader.h"

#include "base/file.h"
#include "format/schema.h"

#include <sys/stat.h>
#include <zstd.h>

#define SEARCH_BYTES 65536

bool reader_recognises(const void *start, size_t size)
{
    struct chunk_head first;
    if (memcmp(start, FORMAT_MAGIC, (size_t)min64((int64_t)size, sizeof FORMAT_MAGIC - 1)) == 0)
        return size > 0;
    if (size < sizeof(struct file_head) + sizeof first)
        return false;
    memcpy(&first, (const char *)start + sizeof(struct file_head), sizeof first);
    return chunk_head_intact(&first);
}

static bool read_file_head(struct chunk_index *index, int fd, struct error *err)
{
    struct file_head head;
    if (file_read_at(fd, &head, sizeof head, 0) != sizeof head)
        return error_errno(err, "cannot read it");
    if (memcmp(head.magic, FORMAT_MAGIC, sizeof head.magic) != 0)
        index->skipped_bytes += sizeof head;
    else if (head.version > FORMAT_VERSION)
        return error_set(err, "it has format version %u and this warpspy reads up to %d; use a newer warpspy",
                         head.version, FORMAT_VERSION);
    index->end = sizeof head;
    return true;
}

/* The offset of the first intact chunk header from `offset` on, or UNKNOWN. */
static int64_t search_head(int fd, int64_t offset)
{
    static const uint32_t magic = CHUNK_MAGIC;
    struct chunk_head head;
    char window[SEARCH_BYTES + sizeof head];
    for (;; offset += SEARCH_BYTES) {
        int64_t got = file_read_at(fd, window, sizeof window, offset);
        if (got < (int64_t)sizeof head)
            return UNKNOWN;
        const char *stop = window + got - sizeof head + sizeof magic;
        for (const char *at = window; (at = memmem(at, (size_t)(stop - at), &magic, sizeof magic)); at++) {
            memcpy(&head, at, sizeof head);
            if (chunk_head_intact(&head))
                return offset + (at - window);
        }
    }
}

bool reader_index(struct chunk_index *index, int fd, struct error *err)
{
    struct stat info;
    if (fstat(fd, &info) != 0)
        return error_errno(err, "cannot read it");
    if (!index->end && info.st_size >= (int64_t)sizeof(struct file_head) && !read_file_head(index, fd, err))
        return false;
    if (index->end == index->closing) /* A recovery cuts off a closing that no segment has followed. */
        index->closed_at = 0;
    struct chunk_place chunk;
    while (index->end && file_read_at(fd, &chunk.head, sizeof chunk.head, index->end) == sizeof chunk.head) {
        if (!chunk_head_intact(&chunk.head)) {
            int64_t next = search_head(fd, index->end + 1);
            if (next == UNKNOWN)
                break;
            index->skipped_bytes += next - index->end;
            index->end = next;
            continue;
        }
        chunk.offset = index->end + (int64_t)sizeof chunk.head;
        if (chunk.offset + chunk.head.size > info.st_size)
            break;
        if (chunk.head.kind == CHUNK_CLOSING) {
            index->closed_at = max64(chunk.head.first_time, 1);
            index->closing = index->end;
            index->trailing_bytes = 0;
            if (!index->reads_closing)
                return true;
        }
        if (chunk.head.kind < ROW_KIND_COUNT && !(KIND_BIT(chunk.head.kind) & index->unwanted_kinds) &&
            (index->end >= index->opening_end || KIND_BIT(chunk.head.kind) & index->opening_kinds))
            vec_push(&index->chunks, chunk);
        index->end = chunk.offset + chunk.head.size;
    }
    index->trailing_bytes = max64(info.st_size - index->end, 0);
    return true;
}

void reader_next_file(struct chunk_index *index, int64_t opening_end, uint64_t kinds)
{
    index->skipped_bytes += index->trailing_bytes;
    index->earlier_bytes += index->end;
    index->end = index->trailing_bytes = index->closing = index->closed_at = 0;
    index->opening_end = opening_end;
    index->opening_kinds = kinds;
}

bool reader_body(int fd, const struct chunk_place *chunk, uint8_t *body)
{
    return file_read_at(fd, body, chunk->head.size, chunk->offset) == chunk->head.size &&
           chunk_body_intact(&chunk->head, body);
}

bool reader_strings(const struct chunk_head *head, const uint8_t *body, reader_string_fn *visit,
                    void *context)
{
    unsigned long long size = ZSTD_getFrameContentSize(body, head->size);
    if (size > CHUNK_MAX_BYTES)
        return false;
    char *text = must_realloc(NULL, size, 1);
    bool intact = ZSTD_decompress(text, size, body, head->size) == size;
    struct string_head string;
    for (size_t at = 0; intact && at < size; at += string.size) {
        if (!(intact = size - at >= sizeof string))
            break;
        memcpy(&string, text + at, sizeof string);
        at += sizeof string;
        intact = string.size <= size - at && string.size <= STRING_MAX_BYTES;
        if (intact)
            visit(context, string.id, text + at, strnlen(text + at, string.size));
    }
    free(text);
    return intact;
}
