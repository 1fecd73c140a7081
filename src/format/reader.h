/* Finds the chunks of a recording, which may be cut short, damaged or still growing. */
#pragma once

#include "base/alloc.h"
#include "base/error.h"
#include "format/chunk.h"

struct chunk_place {
    struct chunk_head head;
    int64_t offset; /* Of the body. */
};

/* Zero-initialise it. */
struct chunk_index {
    VEC(struct chunk_place) chunks; /* In file order, without kinds that this version does not know. */
    int64_t end;                    /* Where the next chunk would begin. */
    int64_t skipped_bytes;          /* Between chunks, where no intact header was found. */
    int64_t trailing_bytes;         /* After `end`: the start of a chunk that is not all there. */
    uint64_t unwanted_kinds;        /* These are left out too. */
    bool reads_closing;             /* Otherwise it stops at a segment's closing. */
    int64_t closing, closed_at;     /* The offset and the time of that closing, or 0. */

    /* For an index of several files. */
    int64_t earlier_bytes, opening_end;
    uint64_t opening_kinds;
};

/* Whether a file that begins with these bytes is a recording, or the stump of one. */
bool reader_recognises(const void *start, size_t size);
/* Adds the chunks that the file has gained since the last call. */
bool reader_index(struct chunk_index *index, int fd, struct error *err);
/* Goes on to another file. Of its chunks before `opening_end`, only those of these kinds are added. */
void reader_next_file(struct chunk_index *index, int64_t opening_end, uint64_t kinds);
/* Reads a body into CHUNK_MAX_BYTES of room. False if it cannot be read or fails its checksum. */
bool reader_body(int fd, const struct chunk_place *chunk, uint8_t *body);

typedef void reader_string_fn(void *context, uint32_t id, const char *text, size_t size);
/* Visits each string in the body of a ROW_STRING chunk; false if it is malformed. */
bool reader_strings(const struct chunk_head *head, const uint8_t *body, reader_string_fn *visit,
                    void *context);
