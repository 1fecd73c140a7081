/* A recording can be a series of files, its segments. Each can be read without those before it, because it
 * opens with what was live when it began. docs/format.md describes them in full. */
#pragma once

#include "format/chunk.h"

#include <limits.h>

/* The body of a segment's first chunk. */
struct segment_head {
    uint64_t series;
    int64_t number;      /* From 0. */
    int64_t start;       /* When it took over from the one before. */
    int64_t opening_end; /* The offset up to which it repeats what earlier ones said. */
    int64_t position;    /* The size that the ring had committed by then. */
    uint64_t ring_nonce;
};
_Static_assert(sizeof(struct segment_head) == 48, "on-disk layout changed");

#define SEGMENT_HEAD_BYTES \
    (sizeof(struct file_head) + sizeof(struct chunk_head) + sizeof(struct segment_head))

/* Writes the first SEGMENT_HEAD_BYTES of a file. False, with errno, on failure. */
bool segment_write_head(int fd, uint32_t nonce, const struct segment_head *segment);
/* False for a file that is no segment. */
bool segment_read_head(int fd, struct segment_head *segment);
bool segment_head_of(const char *path, struct segment_head *segment);

/* The low half of the series of a recording that a keeper may trim: it binds the two to the name of its first
 * segment. So a copy under another name, or in another keeper's folder, is left alone. */
uint32_t segment_seal(const char *first_name, int64_t keeper);
bool segment_is_kept_by(const struct segment_head *segment, const char *name, int64_t keeper);

/* The length of a segment when the ring has committed `position`. Openings are not counted there, so one
 * commit is right for the end of a segment and for the start of the next. */
static inline int64_t segment_size_at(const struct segment_head *segment, int64_t position)
{
    return segment->opening_end + position - segment->position;
}

/* Visits, in no order, the segments of the recording whose first is or was at `first`. */
void segment_each(const char *first, void (*visit)(void *context, const char *path, int64_t number),
                  void *context);
/* Where more is appended to a recording: its newest segment, or `recording` itself. */
void segment_find_last(const char *recording, char last[static PATH_MAX]);
/* Deletes all that there is of a recording. */
void segment_remove_all(const char *recording);
