#include "page/focus.h"

#include "timeline/walk.h"

#define MARGIN_PARTS 50

static struct stretch all_work(const struct timeline *timeline)
{
    struct stretch work = {INT64_MAX, 0};
    vec_each (track, &timeline->tracks) {
        if (track_kind_of(track)->shape != SHAPE_BUSY)
            continue;
        struct walk walk = walk_begin(timeline, timeline_lane(timeline, track, 0));
        work.from = min64(work.from, walk.next.start);
        walk_to(&walk, INT64_MAX);
        work.to = max64(work.to, walk.past.leader.end);
    }
    return work;
}

struct stretch focus_opening(const struct timeline *timeline)
{
    struct stretch shown = all_work(timeline);
    if (shown.to <= shown.from)
        return (struct stretch){0};
    const struct profile *profile = timeline->profile;
    int64_t margin = (shown.to - shown.from) / MARGIN_PARTS;
    return (struct stretch){max64(shown.from - margin, 0),
                            shown.to + min64(margin, profile->last_time - profile->first_time - shown.to)};
}

int64_t focus_events(const struct timeline *timeline, const struct lane *lane, struct stretch stretch)
{
    struct walk walk = walk_begin(timeline, lane);
    walk_to(&walk, stretch.from);
    int64_t before = walk.passed - (walk.past.leader.end > stretch.from);
    walk_to(&walk, stretch.to);
    return walk.passed - before;
}
