/* Where in a profile there is most to see, which decides how the timeline opens. */
#pragma once

#include "timeline/timeline.h"

/* Empty if `to` is not after `from`. */
struct stretch {
    int64_t from, to;
};

/* What the timeline shows first: all GPU work. */
struct stretch focus_opening(const struct timeline *timeline);
/* How many of the lane's events start in the stretch, and one more if another reaches into it. */
int64_t focus_events(const struct timeline *timeline, const struct lane *lane, struct stretch stretch);
