#include "timeline/picture.h"

#include "timeline/walk.h"

#include <math.h>

static int64_t pixel_edge(const struct window *window, int64_t pixel)
{
    return window->from + (int64_t)((__int128)(window->to - window->from) * pixel / window->pixels);
}

static void draw_events(struct picture *picture, struct walk walk, const struct window *window)
{
    if (walk.past.leader.end > window->from)
        vec_push(&picture->events, walk.past.leader);
    for (; walk.next.start < window->to; walk_step(&walk))
        vec_push(&picture->events, walk.next);
}

/* A long event crosses the edge of a pixel, where it is the leader. */
static void keep_if_long(struct picture *picture, const struct lane_event *leader,
                         const struct window *window)
{
    bool known = picture->events.count && picture->events.at[picture->events.count - 1].end == leader->end;
    if (!known && leader->end > window->from &&
        leader->end - leader->start >= pixel_edge(window, 2) - window->from)
        vec_push(&picture->events, *leader);
}

static void draw_density(struct picture *picture, struct walk walk, const struct window *window)
{
    int64_t left = window->from;
    keep_if_long(picture, &walk.past.leader, window);
    for (int64_t pixel = 1; pixel <= window->pixels; pixel++) {
        int64_t right = pixel_edge(window, pixel), passed = walk.passed,
                before = walk_busy_before(&walk, left);
        walk_to(&walk, right);
        int64_t busy = walk_busy_before(&walk, right) - before;
        double level = busy ? round((DENSITY_FULL - 1) * (double)busy / (double)(right - left)) : 0;
        vec_push(&picture->density, busy || walk.passed > passed ? (uint8_t)(1 + level) : 0);
        keep_if_long(picture, &walk.past.leader, window);
        left = right;
    }
}

/* No value outlasts its process, which ended at `last`, or the period that it was measured over. */
static void draw_values(struct picture *picture, struct walk walk, const struct window *window, int64_t last)
{
    for (int64_t pixel = 1; pixel <= window->pixels; pixel++) {
        const struct lane_event *latest = &walk.past.leader;
        bool holds = walk.passed &&
                     pixel_edge(window, pixel - 1) <= (latest->end > latest->start ? latest->end : last);
        double held = holds ? (union real_tag){.tag = latest->tag}.real : NAN;
        double peak = walk_peak_to(&walk, pixel_edge(window, pixel));
        vec_push(&picture->values, isinf(peak) ? held : fmax(held, peak));
    }
}

void picture_draw(struct picture *picture, const struct timeline *timeline, const struct track *track,
                  int64_t lane, struct window window, int64_t most_events)
{
    picture->events.count = picture->density.count = picture->values.count = 0;
    struct walk first = walk_begin(timeline, timeline_lane(timeline, track, lane));
    walk_to(&first, window.from);
    struct walk last = first;
    walk_to(&last, window.to);
    if (track_kind_of(track)->shape == SHAPE_LEVEL)
        draw_values(picture, first, &window,
                    timeline->profile->processes.at[track->process]->last_time -
                        timeline->profile->first_time);
    else if (last.passed - first.passed <= most_events)
        draw_events(picture, first, &window);
    else
        draw_density(picture, first, &window);
}

void picture_free(struct picture *picture)
{
    vec_free(&picture->events);
    vec_free(&picture->density);
    vec_free(&picture->values);
}
