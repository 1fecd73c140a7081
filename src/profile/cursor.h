/* Reads single chunks of a process's recording, with ids made profile-wide. Scans are built on it; use it
 * directly to pull rows, or to jump to a chunk. One thread at a time may use a cursor. */
#pragma once

#include "profile/batch.h"

struct cursor;

/* The chunks of a file that cannot be opened count as damaged. */
struct cursor *cursor_open(const struct profile *profile, const struct process *process);
void cursor_close(struct cursor *cursor);

/* The checked body of one of the process's chunks. Both note a damaged chunk, and fail. */
const uint8_t *cursor_body(struct cursor *cursor, size_t chunk);
bool cursor_begin(struct cursor *cursor, size_t chunk, uint64_t columns);
/* The next rows of the chunk begun last; false at its end. They last until the next call, and may be
 * thinned out in place but not changed. */
bool cursor_next(struct cursor *cursor, struct batch *batch);

/* The year 2116. A time before 1970 or past this is damage, and is read as unknown: so no difference
 * overflows. */
#define END_OF_TIME (INT64_C(1) << 62)

/* For this folder's own use. */
/* As cursor_next, for a chunk of `counted` rows, which come as they are stored. */
bool cursor_next_counted(struct cursor *cursor, struct batch *batch);
/* The earliest time that a chunk's rows are shown with, or 0. What began in missing first segments begins
 * with the first that is there; and after any missing segment, so do the amounts that the next one opens
 * with. */
int64_t cursor_floor(const struct process *process, size_t chunk);

static inline void cursor_shift(int64_t *time, int64_t ns)
{
    int64_t moved = *time + ns;
    *time = (uint64_t)(*time | moved) < (uint64_t)END_OF_TIME ? moved : UNKNOWN;
}
