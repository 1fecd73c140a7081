/* Everything that the summary, and the views that enlarge its parts, count in one pass over a profile. */
#pragma once

#include "analysis/summary/doubts.h"
#include "analysis/tally.h"
#include "profile/profile.h"

/* Copies of one kind, or memsets. */
struct transfers {
    struct tally tally;
    int64_t sized_calls; /* The calls whose size is known, which the next three sum. */
    int64_t bytes, pageable_bytes;
    int64_t timed_bytes; /* Of the calls that the tally's figure covers. */
};

struct work_counts {
    int64_t timed, untimed, disturbed;
    int64_t counted; /* Not timed, on purpose: these are not among `untimed`. */
    int64_t replays;
};

struct work_sum {
    int64_t count, ns;
};

/* The replays of one graph that were timed as a whole. */
struct whole_graph {
    const struct process *process;
    struct tally tally; /* Its key is the graph's id. */
    bool has_nodes;
};

/* Calls of one function that failed in one way, or one call that did not return. */
struct odd_call {
    const struct process *process;
    struct api_row first;
    int64_t count;
};

struct totals {
    struct tallies kernels; /* By symbol; of symbols with the same full name, by one of them. */
    struct tallies calls;   /* By function name. */
    struct tally *ranges;   /* For each frame. Marks have no time. */
    struct transfers copies[COPY_KIND_COUNT], memsets;
    VEC(struct work_counts) work;     /* By process number. */
    VEC(struct work_sum) range_work;  /* By frame: the work issued or captured inside it, at any depth. */
    struct estimate *range_estimates; /* In a sampled profile, these hold the times of `range_work`. */
    VEC(struct whole_graph) graphs;   /* Not those whose time their nodes' samples tell. */
    struct doubts doubts;
    VEC(struct odd_call) failed, unreturned;

    struct pool graph_keys, failed_keys; /* For totals.c's own use. */
    const struct profile *profile;
};

/* `kinds` are KIND_BITs, of GPU_TIME_KINDS, ROW_API and ROW_RANGE. Every list comes sorted for showing. */
struct totals *totals_count(const struct profile *profile, uint64_t kinds);
/* The GPU time of a range. */
struct figure totals_range_time(const struct totals *totals, int64_t frame);
/* Of all kernels, also those within whole replays: what a kernel's share is of. */
int64_t totals_kernel_ns(const struct totals *totals);
void totals_free(struct totals *totals);
