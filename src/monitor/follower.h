/* Follows one process's recording as it grows: one pass over each row serves the figures and the triggers. */
#pragma once

#include "monitor/failures.h"
#include "monitor/stepping.h"
#include "monitor/usage.h"
#include "profile/tail.h"

/* Zero-initialise it, and set `tail.recording`. */
struct follower {
    struct tail tail;
    struct usage usage;
    struct stepping stepping;
    struct failures failures;
    int64_t dropped; /* Records that the agent lost, */
    int64_t unread;  /* and rows that were damaged, or deleted before they were read. */
    int64_t earlier_bytes;
};

struct following {
    int64_t now;   /* On any steady clock. */
    int64_t until; /* On the recording's; INT64_MAX for all that there is. */
    bool running;  /* Otherwise this is the last look. */
    struct trigger_limits limits;
};

/* Takes in what is new, and adds to `found`. */
bool follower_update(struct follower *follower, struct following following, triggers *found,
                     struct error *err);
/* Lets go of the recording and keeps the totals, which another of the same process would add to. */
void follower_rest(struct follower *follower);
void follower_free(struct follower *follower);
