/* What a kind of track says of itself. The kinds are listed in kinds.c. */
#pragma once

#include "profile/profile.h"
#include "tracks/label.h"
#include "tracks/quantities.h"

#define MOST_TRACK_KINDS 32
#define MOST_LANES_OF_TRACK 32

enum track_scope { SCOPE_THREAD, SCOPE_PROCESS, SCOPE_DEVICE };

enum track_shape {
    SHAPE_SLICES, /* Named events, each with a start and an end. */
    SHAPE_BUSY,   /* The share of time that such events cover. */
    SHAPE_LEVEL,  /* A value that holds until the next, or until its own end if that is after its start. */
};

/* Of one owner's tracks of one kind, on the page. */
enum track_order { ORDER_AS_SEEN, ORDER_BY_PART, ORDER_BY_TIME };

/* How the Perfetto and Chrome exports lay a kind out. */
enum track_export {
    EXPORT_OWN,       /* Each track is one there too. */
    EXPORT_ON_THREAD, /* Nested on the thread's own track. */
    EXPORT_AS_STREAM, /* The part is a stream's id. */
    EXPORT_MERGED,    /* One track for the process, called `export_title`. */
    EXPORT_NONE,      /* Its rows get there through another kind. */
};

struct track_key {
    int64_t kind;  /* Its place in track_kinds. */
    int64_t owner; /* A thread or a device, as its scope says; 0 for a process. */
    int64_t part;  /* Tells an owner's tracks of one kind apart: a stream, an enum value or a string id. */
};

/* One row, or one value of a level, and the tracks that it is on. */
struct placing {
    const struct profile *profile;
    const struct process *process;
    enum row_kind kind;
    const void *row; /* NULL for a derived level. */
    /* A kind's functions have them on the recording's clock, and sinks have them since the profile began.
     * What has no start stands at the end of its recording. */
    int64_t start, end;
    bool timed;   /* False if it has no true place in time. */
    bool has_end; /* Without one it is an instant, unless it `runs_on` to the end of its recording. */
    bool runs_on;

    /* Of a slice. */
    int64_t name;       /* A string id, or whatever its kind's `event_label` takes. */
    int64_t overlap_ns; /* The part of it that its track's total leaves out. */
    int64_t others_ns;  /* For a sample: what its track's total adds for the launches that it stands for. */
    size_t depth;       /* The least lane for it. */
    bool crosses;       /* It need not nest among the others. */
    const struct arg_row *args;
    size_t arg_count;

    /* Of a level. */
    double value;
    enum value_unit unit;
    const char *export_title; /* If set, what exports call its track. */

    size_t track_count;
    struct track_key tracks[MOST_TRACK_KINDS]; /* In the order of their kinds. */
};

/* Where a derived kind's events go. Fill in the placing, with its first track, and call `put`, which
 * returns false to end the walk. */
struct track_feed {
    struct placing *placing;
    bool (*put)(struct track_feed *feed);
};

static inline bool track_feed_level(struct track_feed *feed, int64_t device, int64_t part, int64_t time,
                                    double value)
{
    feed->placing->start = feed->placing->end = time;
    feed->placing->value = value;
    feed->placing->tracks[0].owner = device;
    feed->placing->tracks[0].part = part;
    return feed->put(feed);
}

struct track_kind {
    const char *key;   /* Such as "stream". */
    const char *title; /* Of each track, unless `label` is set. */
    enum track_scope scope;
    enum track_shape shape;
    enum value_unit unit; /* Of a level, unless `place` sets another. */

    uint64_t rows;    /* KIND_BITs. */
    uint64_t columns; /* The COLUMN_BITs that `place` reads; 0 for all. */
    /* Set one of the two. The first sets the key's owner and part, and what it knows of the placing; false
     * keeps the row off this kind. The second gives what no single row holds, in time order. */
    bool (*place)(struct placing *placing, struct track_key *key);
    void (*derive)(struct track_feed *feed);

    /* The rest is optional. */
    struct label (*label)(const struct profile *profile, const struct process *process, int64_t part);
    struct label (*event_label)(const struct profile *profile, int64_t name);
    struct quantity (*quantity)(const struct profile *profile,
                                int64_t part); /* Its words and unit on the page. */
    bool part_is_text;                         /* A string id, whose text follows the title. */
    bool repeats; /* Each of its events has its home on a track of another kind. */
    size_t lanes; /* Overlapping events spread over so many, then share the last. 0 is the most. */

    bool off_page;
    const char *group; /* The page puts an owner's tracks of this kind under this heading, with its
                          neighbours' that have the same, */
    bool folded;       /* and shuts that at first. */
    const char *color; /* Of its crowded stretches: one of the page's, or "named" for its label's hue. */
    enum track_order order;

    enum track_export export;
    const char *export_title;
};
