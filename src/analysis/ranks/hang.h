/* Why a job hangs, if it does. */
#pragma once

#include "analysis/ranks/fronts.h"
#include "analysis/ranks/titles.h"

/* From the most certain to the least. */
enum hang_cause {
    HANG_NONE,
    HANG_DIFFERENT, /* Ranks issued different collectives. */
    HANG_NEVER_ISSUED,
    HANG_STUCK_KERNEL,
    HANG_DIED,
    HANG_ORDER, /* They issued the same, in different orders. */
    HANG_ALL_INSIDE,
    HANG_UNSEEN,  /* It waits for a rank of which too little was recorded. */
    HANG_UNKNOWN, /* All may be inside, or a kernel may be stuck. */
    HANG_CAUSE_COUNT
};

struct hang {
    enum hang_cause cause;
    struct fronts fronts;
    const struct front *waiter;   /* A rank that waits for the cause itself, */
    const struct turn *turn;      /* and its turn. */
    const struct front *culprit;  /* NULL if the cause is no recorded rank's. */
    const struct turn *its_turn;  /* For ranks that differ, what the culprit has in its place. */
    process_list culprits;        /* All that do the same there. */
    process_list waiters;         /* All that wait in that collective. */
    int64_t waiting;              /* Other ranks that wait, elsewhere. */
    const struct front *follower; /* One that waits in another group for one of the waiters; or NULL. */
    int64_t waited_ns;
    bool guessed; /* See turn_run. */
};

/* A quick look at whether any process has been quiet for long, with work in flight. */
bool hang_is_possible(const struct profile *profile);
/* It borrows the matching. */
struct hang hang_find(const struct matching *matching);
void hang_free(struct hang *hang);
