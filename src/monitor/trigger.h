/* Something that went wrong in a process, and may be worth a snapshot. */
#pragma once

#include "base/alloc.h"
#include "base/error.h"

enum trigger_kind { TRIGGER_SLOW_STEP, TRIGGER_STALL, TRIGGER_FAULT, TRIGGER_OOM, TRIGGER_KIND_COUNT };
#define TRIGGER_LABELS "slow-step", "stall", "fault", "oom"

static inline const char *trigger_label(enum trigger_kind kind)
{
    return (const char *const[]){TRIGGER_LABELS}[kind];
}

struct trigger_limits {
    int64_t slow_ns;    /* The least by which a slow step exceeds the usual one. */
    int64_t stall_ns;   /* How long work is unfinished before it is stuck. */
    int64_t warm_up_ns; /* Of usual steps, before any counts as slow. Autotuners have short-lived loops. */
};

#define DEFAULT_TRIGGER_LIMITS ((struct trigger_limits){20 * NS_PER_MS, 10 * NS_PER_S, 3 * NS_PER_S})

struct trigger {
    enum trigger_kind kind;
    int64_t from, to; /* On the recording's clock. */
    int64_t usual_ns; /* Of a step. */
    bool is_regular;  /* It comes like clockwork, and is only counted. */
    struct error why; /* A clause about the process, such as "a step took 56 ms". */
};

typedef VEC(struct trigger) triggers;
