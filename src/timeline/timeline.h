/* The timeline index: every timed event of a profile, in tracks and lanes, in a mapped file. It is built once
 * and cached, and then a picture costs by its pixels, not by its events. Any number of threads may read it.
 */
#pragma once

#include "timeline/build.h"
#include "timeline/layout.h"

#define MAPPED(type) \
    struct { \
        const type *at; \
        size_t count; \
    }

struct timeline {
    const struct profile *profile; /* Borrowed. It must not be updated while the timeline is open. */
    const uint8_t *bytes;
    size_t size;
    MAPPED(struct lane) lanes;
    MAPPED(struct track) tracks; /* By process. */
    MAPPED(struct use) uses;
    MAPPED(struct chunk_span) spans; /* One for each chunk, process after process. */
    MAPPED(struct loop) loops;       /* One for each process. */
    struct idmap track_numbers;      /* By id. */
    struct peers_cache *peers;
    bool from_cache;
};

/* Whether what is worked out from it belongs in the cache: it is whole, finished and not small. */
bool timeline_is_worth_keeping(const struct profile *profile);
/* Maps the cached index, or builds it. */
struct timeline *timeline_open(const struct profile *profile, struct build_watcher watcher,
                               struct error *err);
void timeline_close(struct timeline *timeline);

/* NULL when there is none. */
const struct track *timeline_track(const struct timeline *timeline, int64_t id);

static inline const struct lane *timeline_lane(const struct timeline *timeline, const struct track *track,
                                               int64_t lane)
{
    return &timeline->lanes.at[track->first_lane + lane];
}
