/* A process that the monitor follows, or did so lately. */
#pragma once

#include "monitor/follower.h"
#include "monitor/identity.h"

enum skip_cause { SKIP_REGULAR, SKIP_RATE, SKIP_ROOM, SKIP_FAILED, SKIP_CAUSE_COUNT };
#define SKIP_CAUSE_LABELS "regular", "rate", "room", "failed"

/* Over one recent stretch. */
struct member_waits {
    int64_t span_ns; /* 0 if they are not known. */
    int64_t waited_ns, late_ns;
};

struct member {
    struct identity identity;
    char *recording; /* Its latest. */
    struct follower follower;
    int64_t since;    /* On the wall clock: when its counters were 0. */
    int64_t ended_at; /* On the steady clock; 0 while it is recorded. */
    char *command;    /* Masked. This and the next three are known once its recording has been read. */
    int64_t rank;
    bool light, attached;
    bool is_unreadable;
    struct member_waits waits;
    struct pace waits_pace;
    int64_t agent_cpu_ns, threads_ns; /* In all, and of the threads that were last seen. */
    int64_t triggered[TRIGGER_KIND_COUNT], taken[TRIGGER_KIND_COUNT], skipped[SKIP_CAUSE_COUNT];
    int64_t taken_at[TRIGGER_KIND_COUNT]; /* On the steady clock, for its job. */
    int64_t traces;                       /* Full ones that were asked of it. */
};

typedef VEC(struct member *) member_list;
