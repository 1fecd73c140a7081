/* Plays a flow again with some of its costs changed, to learn what a fix would save. Each call and each piece
 * of work happens as soon as all that it waits for allows; with no change, that is when it really did. */
#pragma once

#include "analysis/explain/flow.h"

/* A part of a flow: these calls and their work, from one moment on the GPU to another. */
struct window {
    uint32_t first_call, end_call, first_work, end_work;
    int64_t from, to;
    int64_t unrecorded_ns; /* In which no GPU was seen to work, and none is known to have been idle. */
};

static inline int64_t window_span_ns(const struct window *window)
{
    return window->to - window->from - window->unrecorded_ns;
}

struct call_cost {
    int64_t gap;  /* Host time since the call before. */
    int64_t own;  /* Its duration if nothing held it up. */
    int64_t tail; /* From the end of the awaited work to its return; negative if it returns early. */
    bool waits;
};

struct work_cost {
    int64_t spacing; /* After the work that it follows. */
    int64_t delay;   /* See struct work. */
    int64_t duration;
};

/* Either function may be NULL. They must give the same answer each time that they are asked. */
struct change {
    void (*call)(const void *context, const struct flow *flow, uint32_t call, struct call_cost *cost);
    void (*work)(const void *context, const struct flow *flow, uint32_t work, struct work_cost *cost);
    const void *context;
    const struct change *also; /* Another to make with it, or NULL. */
};

/* The replayed times of some consecutive calls, or pieces of work. They are kept only until all that is
 * linked to them has been played. */
struct replay_page {
    void *times;
    uint32_t until_call, until_work;
};

typedef VEC(struct replay_page) replay_pages;

/* What the replays of one flow share. Zero-initialise it. */
struct replay {
    replay_pages calls, works;
    int64_t real_end; /* When the work of the latest one really ended. */
};

/* When the window's last work would end. `change` may be NULL. */
int64_t replay_end(struct replay *replay, const struct flow *flow, const struct window *window,
                   const struct change *change);
void replay_free(struct replay *replay);
