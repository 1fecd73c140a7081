/* The time over which ranks are compared: that in which all who communicate with each other were recorded,
 * without their start-up. */
#pragma once

#include "analysis/ranks/waits.h"

/* Processes that communicate, directly or through others. A job that was started again has one for each time.
 */
struct circle {
    int64_t from, to;
    gap_list unseen;
    bool has_one_clock;
    bool by_time; /* False if its clocks cannot be compared, and need not be. */
};

struct stretch {
    const struct waits *waits;
    int64_t *circle_of; /* By process number; UNKNOWN for one that cannot be compared. */
    VEC(struct circle) circles;
};

struct stretch stretch_find(const struct waits *waits);
void stretch_free(struct stretch *stretch);
/* How much of the turn's time lies in it; UNKNOWN if only stretch_holds can tell. */
int64_t stretch_overlap_ns(const struct stretch *stretch, const struct turns *list, const struct turn *turn);
/* Both are for a process that has a circle. */
bool stretch_holds(const struct stretch *stretch, const struct turns *list, const struct turn *turn);
