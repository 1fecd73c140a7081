/* Where in a profile there is most to see, which decides how the timeline opens. */
#pragma once

#include "timeline/timeline.h"

/* What the timeline shows first: a few steady steps, or else all GPU work. */
struct stretch focus_opening(const struct timeline *timeline);
/* How many of the lane's events start in the stretch, and one more if another reaches into it. */
int64_t focus_events(const struct timeline *timeline, const struct lane *lane, struct stretch stretch);
/* A track's events in the steady steps of its process, or if there are none, in all. */
int64_t focus_weight(const struct timeline *timeline, const struct track *track);
