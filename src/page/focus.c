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

/* The first process with steps stands for all, unless another's go on for much longer. */
static struct stretch typical_steps(const struct timeline *timeline)
{
    struct loop chosen = {0};
    vec_each (loop, &timeline->loops)
        if ((loop->steady.to - loop->steady.from) / 2 > chosen.steady.to - chosen.steady.from)
            chosen = *loop;
    return chosen.typical;
}

struct stretch focus_opening(const struct timeline *timeline)
{
    struct stretch shown = typical_steps(timeline);
    if (shown.to <= shown.from)
        shown = all_work(timeline);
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

int64_t focus_weight(const struct timeline *timeline, const struct track *track)
{
    struct stretch steady = timeline->loops.at[track->process].steady;
    if (steady.to <= steady.from || track_kind_of(track)->shape != SHAPE_SLICES)
        return track->events;
    int64_t events = 0;
    for (int64_t lane = 0; lane < track->lane_count; lane++)
        events += focus_events(timeline, timeline_lane(timeline, track, lane), steady);
    return events;
}
