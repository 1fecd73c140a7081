/* The session's own thread. It has the engine fetch times, follows the window and runs the features' ticks.
 */
#pragma once

#include "base/error.h"

struct ticking {
    int64_t period_ns; /* At most AGENT_TICK_NS. */
    /* Returns true if no more times are to come. With `last`, the process is about to end. */
    bool (*fetch)(bool last);
    /* Ends a session under `run` whose window is over. */
    void (*finish)(bool leave);
};

bool ticker_start(const struct ticking *ticking, struct error *err);
/* False if it is stuck. */
bool ticker_stop(void);
/* In the child of a fork. */
void ticker_forget(void);
void ticker_wake(void);
/* Waits a while for a whole tick. Safe in a signal handler, and in the child of a vfork. */
void ticker_await(bool last);
