/* Reads each row of a growing recording once, a few chunks at a time. Its profile holds only the latest
 * segments, so memory stays flat however long the recording goes on. */
#pragma once

#include "profile/scan.h"

struct chunk_run {
    size_t first, end;
};

/* Zero-initialise it, and set `recording`. */
struct tail {
    const char *recording;
    struct profile *profile; /* NULL until the recording could be read. */
    struct process *process;
    /* What tail_next gave last, and the time before. The agent writes each kind's chunk in turn, so by the
     * time that a row is in `before`, all that was recorded ahead of it has been given. */
    struct chunk_run news, before;
    int64_t bytes; /* Of all that has been given. */
};

enum tail_change {
    TAIL_UNREADABLE,
    TAIL_GREW,
    TAIL_RENEWED, /* The profile is another, with ids of its own. */
};

/* Looks at what the files have gained. */
enum tail_change tail_update(struct tail *tail, bool running, struct error *err);
/* Moves on to further chunks, but to none that begins after `until`. False if `news` and `before` are then
 * both empty. */
bool tail_next(struct tail *tail, int64_t until);
bool tail_is_drained(const struct tail *tail, int64_t until);
/* Scans those chunks, and the nodes of the replays in them. Returns how many rows could not be read. */
int64_t tail_scan(const struct tail *tail, struct chunk_run span, const struct scan *scan);
/* Adds its recording's last two segments to another profile; NULL if they cannot be read. */
struct process *tail_add_latest(const struct tail *tail, struct profile *profile);
void tail_free(struct tail *tail);
