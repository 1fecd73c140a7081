/* Writes a recording as segments: decides when one is full, and makes the next. For the agent. */
#pragma once

#include "format/live_state.h"
#include "format/ring.h"
#include "format/segment.h"

struct series {
    const char *first; /* The path of its first segment. */
    int64_t segment_bytes;
    int64_t keeper, keep_ns, keep_bytes; /* As in the settings. */

    struct live_state *live;
    int64_t work_before;      /* live_state_work when the segment began. */
    int64_t oldest;           /* No segment before this one is left. */
    struct segment_head head; /* Of the segment being written. */
};

/* Makes the empty file in `fd` the first segment, with a size of SEGMENT_HEAD_BYTES. Call with the first five
 * members set. False, with errno, on failure. */
bool series_begin(struct series *series, int fd, struct ring *ring, int64_t now);
void series_free(struct series *series);

/* Whether a new segment is due. */
bool series_is_full(const struct series *series, const struct ring *ring, int64_t now);
/* Deletes the old segments that its keeper should have deleted long ago, if it is gone or stuck. */
void series_trim(struct series *series, int64_t now);
/* Call with all committed that the ring held at `now`. Closes the current segment through its `writer`, and
 * puts the next in place, at `path`, in one step: a kill at any instant leaves one of the two as the last.
 * Returns its descriptor, or -1 with errno; the current one must then be cut back to its committed size.
 * Without a `writer`, the current one gets no closing, which tells readers that rows are missing after it.
 * The two files together grow by no more than `room`. */
int series_next(struct series *series, const struct ring *ring, struct writer *writer, int64_t now,
                int64_t room, char path[static PATH_MAX]);
/* Calls live_state_let_names_go if it is due, and says so. Call with all committed that the ring held just
 * now.
 */
bool series_let_names_go(struct series *series, const struct ring *ring, int64_t now);
