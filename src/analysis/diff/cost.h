/* Where the time of some processes went: to each kernel and kind of copy, to waiting, and to starting. */
#pragma once

#include "analysis/diff/loop.h"

#define HICCUP_NS (10 * NS_PER_MS) /* A scheduler may hold any thread this long, so that much is excused. */

struct amount {
    int64_t calls, timed_calls, total_ns; /* The last two with what is estimated from samples. */
    int64_t warm_up_ns; /* The part of the total that first launches took beyond any later one. */
};

/* Some of the timed calls. */
struct share {
    double calls, ns;
};

struct cost {
    const char *name, *short_name; /* Borrowed from the profile. */
    bool is_kernel, waits_for_peers;
    struct amount amount;
    double sampling_share; /* How far `total_ns` may be off by the luck of the draw. */
    struct share steady;   /* In the loop's laps. */
    struct share compared; /* See lengths.h. */
};

/* The calls of one cost that have one grid and block, or one size. */
struct group {
    size_t cost;
    int64_t shape;
    struct series own, idle; /* Of each call, and of the GPU just before it. */
};

struct costs {
    struct pool names; /* Numbers the items. */
    VEC(struct cost) items;
    struct idmap group_numbers;
    VEC(struct group) groups;
    struct loop loop;           /* Only if one process did all the work. */
    VEC(struct series) by_step; /* By item, if there is a loop. */
    /* From a process's first work to its last, without warm-up: of all together, and of the longest. */
    double elapsed_ns, longest_ns;
    double warm_up_ns;  /* The waits that happen once, in the process with most. See warm_up.h. */
    double creation_ns; /* The longest call before any work, in which the driver makes a context. */
    double outside_ns;  /* The rest of the time before the first work, and that after the last. */
    double working_ns;  /* From the first work to the last, in the process with most. */
    double whole_ns;
    int64_t untimed;   /* Work that should have a usable time, and has none. */
    int64_t unsampled; /* Work outside graphs that was only counted, as was all its like. */
    bool is_window;    /* A clock chose what was recorded, so a slower run has fewer steps. */
    bool is_attached;
};
