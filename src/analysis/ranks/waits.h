/* How long each turn waited for other ranks.
 *
 * Ranks leave a collective together, so the one that spent least time in it came last and did not wait. That
 * needs no common clock. Only where a rank can leave early, or one kernel serves several peers, are the
 * starts compared, if the clocks allow. */
#pragma once

#include "profile/collectives/matching.h"

/* Of the turns of one collective that have a time. */
struct meeting {
    int64_t least_ns, most_ns, last_start, first_end;
    uint32_t channel;
    uint32_t count : 29, uneven : 1, estimated : 1;
};

struct channel_waits {
    uint32_t members; /* Turns of a whole collective; 0 if they could not be matched. */
    bool shares_clock;
};

struct waits {
    const struct matching *matching;
    struct meeting *meetings;       /* By collective. */
    struct channel_waits *channels; /* As the matching's. */
};

struct waits waits_measure(const struct matching *matching);
void waits_free(struct waits *waits);
/* Whether two or more ranks' times are known. */
bool waits_are_known(const struct waits *waits, uint32_t collective);
/* Whether those of all recorded ranks are. */
bool waits_are_whole(const struct waits *waits, uint32_t collective);
/* UNKNOWN unless it is known. */
int64_t waits_of_turn(const struct waits *waits, const struct turns *list, const struct turn *turn);

/* The turn after those that share this one's kernel. */
static inline const struct turn *waits_kernel_end(const struct turns *list, const struct turn *turn)
{
    do
        turn++;
    while (turn < list->all.at + list->all.count && turn->joined);
    return turn;
}
