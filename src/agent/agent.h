/* The library inside the profiled process. It records and does nothing else. This is what all its parts
 * share.
 *
 * A session is one recording. A process can have many, one after another: see session/session.h. */
#pragma once

#include "agent/engine.h"
#include "cuda/driver.h"
#include "format/schema.h"

#include <stdatomic.h>

#define AGENT_EXPORT __attribute__((visibility("default")))

enum agent_state {
    AGENT_IDLE,
    AGENT_CHANGING, /* One thread is starting or ending a session. */
    AGENT_RECORDING,
    AGENT_EXITING, /* Exit handlers run: the engine's thread is gone. */
    AGENT_OFF,     /* For good: the process has exited, or is a fork of one in which CUDA had started. */
};

/* But for its atomic members, it is set when a session starts and read-only until that ends. */
struct agent {
    struct settings settings;
    struct driver driver;
    const struct engine *engine; /* NULL before the first session. */
    enum origin origin;
    _Atomic enum agent_state state;
    _Atomic bool has_launched; /* A kernel or a graph, in this session. */
};

extern struct agent agent;

static inline bool agent_exiting(void)
{
    return atomic_load_explicit(&agent.state, memory_order_relaxed) == AGENT_EXITING;
}

static inline void agent_note_launch(void)
{
    if (!atomic_load_explicit(&agent.has_launched, memory_order_relaxed))
        agent.has_launched = true;
}

static inline bool agent_in_session(void)
{
    return agent.state == AGENT_RECORDING || agent.state == AGENT_EXITING;
}
