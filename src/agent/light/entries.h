/* Redirects the driver's entry points to the light engine, and puts them back. */
#pragma once

#include "base/error.h"

/* How many are redirected. Each level has all of those before it. */
enum reach {
    REACH_NONE,
    REACH_GUARDS, /* Those that end a context. Nothing is recorded. */
    REACH_STATE,  /* Those whose effects outlast a window. */
    REACH_ALL,
};

/* Finds them all and proves the method, or says why the driver cannot be followed. */
bool entries_find(struct error *err);
/* Call once a recording is open. */
void entries_name(void);
/* False, with the rest done, if another tool has taken a slot. */
bool entries_reach(enum reach reach, struct error *err);
/* Moves between the last two levels, if it is at one of them. */
bool entries_follow_work(bool on, struct error *err);
/* Takes back any slot that was reset behind our back. Returns the name of one that was not ours, or NULL. */
const char *entries_check(void);
/* In the child of a fork, where a lock may be held for good. */
void entries_abandon(void);
