/* The index file: packed events and the block lists of their lanes, then five arrays, then a trailer.
 * It is a cache, which only the program that wrote it reads. Times count from the profile's start. */
#pragma once

#include "tracks/kinds.h"

#define BLOCK_EVENTS 128

/* A tag says what an event is: its row kind, and its placing's name. In a lane of
 * values it holds the bits of a double instead. */
#define TAG_KIND_BITS 6
#define STEP_EVENT ROW_KIND_COUNT /* In the place of a row kind. */
_Static_assert(STEP_EVENT < 1 << TAG_KIND_BITS, "row kinds outgrew tags");

struct lane_event {
    int64_t start, end, tag;
};

/* All that matters of the events before some point in a lane. */
struct lane_past {
    int64_t covered;          /* The length of their union. */
    struct lane_event leader; /* The one that ends last; its end is UNKNOWN if there is none. */
};

/* BLOCK_EVENTS events, fewer in a lane's last block. Each is three varints: the step from the previous
 * start, the duration and the tag. */
struct block {
    int64_t start, offset;
    struct lane_past past;
    double peak; /* In a lane of values. */
};

/* One row of pixels on the screen: events in order of start. They may overlap. */
struct lane {
    int64_t blocks_offset, events;
};

struct track {
    int64_t id; /* The same whenever this profile is opened, also after it has grown. */
    int64_t process;
    struct track_key key;
    int64_t first_lane, lane_count;
    int64_t events, total_ns;
    double peak;  /* Of a level, */
    int64_t unit; /* and its value_unit. */
};

/* The events of one tag in its home track: the only one, or for GPU work the track of its name or kind. */
struct use {
    int64_t tag, track, events;
    int64_t first_start, last_start, shortest, longest;
};

/* The correlation ids in one chunk of a recording. */
struct chunk_span {
    int64_t low, high;
};

/* Empty if `to` is not after `from`. */
struct stretch {
    int64_t from, to;
};

#define LOOP_KINDS 4
#define LOOP_KIND_BYTES 64

/* Of one process; all zeros if it has no steps. */
struct loop {
    struct stretch steady, typical; /* The second is a few steps that stand for the first. */
    int64_t in_parts;               /* Whether steps were looked for only in parts of a long recording. */
    char kinds[LOOP_KINDS][LOOP_KIND_BYTES]; /* What its steps are called. */
};

struct section {
    int64_t offset, count;
};

struct trailer {
    struct section lanes, tracks, uses, spans, loops;
    uint64_t identity;
};

static inline int64_t tag_make(enum row_kind kind, int64_t value)
{
    return (int64_t)((uint64_t)value << TAG_KIND_BITS | kind);
}

static inline enum row_kind tag_kind(int64_t tag)
{
    return (enum row_kind)(tag & ((1 << TAG_KIND_BITS) - 1));
}

static inline int64_t tag_value(int64_t tag)
{
    return tag >> TAG_KIND_BITS;
}

union real_tag {
    int64_t tag;
    double real;
};

static inline const struct track_kind *track_kind_of(const struct track *track)
{
    return &track_kinds[track->key.kind];
}

/* A slice as the index holds it. */
static inline struct lane_event lane_event_of(const struct placing *placing)
{
    return (struct lane_event){placing->start, placing->end, tag_make(placing->kind, placing->name)};
}

static inline void lane_past_add(struct lane_past *past, const struct lane_event *event)
{
    if (event->end < past->leader.end)
        return;
    past->covered += event->end - max64(event->start, past->leader.end);
    past->leader = *event;
}
