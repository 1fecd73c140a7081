/* Goes through one process's work in time order, and adds it to the costs. For costs.c's use. */
#pragma once

#include "analysis/diff/cost.h"
#include "analysis/diff/warm_up.h"
#include "analysis/estimate.h"
#include "analysis/explain/rebuild.h"
#include "base/keymap.h"
#include "profile/gaps.h"

/* A cost within one process. */
struct use {
    int64_t count, longest_later_ns;
    struct spot first;
    int64_t first_alone_ns; /* How much of its first call no earlier work overlapped. */
    struct estimate time;   /* In a sampled process, */
    double correction;      /* and what its estimated launches must be multiplied by to add up to that. */
};

struct walk {
    const struct profile *profile;
    struct costs *costs;
    const gap_list *gaps;
    int64_t unrecorded_ns;     /* Between its first work and its last. */
    struct idmap cost_numbers; /* By symbol. */
    VEC(struct use) uses;      /* By cost. */
    struct keymap launch_keys; /* A kernel's name, grid and block, */
    VEC(size_t) launch_groups; /* and the group of each of those. */
    struct warm_up warm_up;
    bool in_ranges; /* The filter chooses ranges. */
    int64_t launches, first_start;
    int64_t now, busy_until, open_until; /* Idle time counts only until `open_until`. */
    int64_t pending_idle_ns;
    size_t laps_passed;
    const struct process *process;
    struct rebuild *rebuild;
    double elapsed_ns, warm_up_ns, first_launches_ns;
};

/* Takes work and ranges from an ordered scan. */
bool walk_visit(void *context, const struct batch *batch);
/* In place of such a scan, for a process that was only sampled. */
void walk_sampled(struct walk *walk, struct scan scan);
/* Counts the idle time until then. */
void walk_advance(struct walk *walk, int64_t time);
int64_t walk_group_key(size_t cost, int64_t shape);

/* The parts of walk_visit. */
size_t walk_cost_of(struct walk *walk, enum row_kind kind, const void *row);
size_t walk_group_of(struct walk *walk, enum row_kind kind, const void *row);
/* Its `shape` is its group. */
void walk_add_placed(struct walk *walk, const struct placed_work *work);
void walk_count_untimed(struct walk *walk, const struct batch *batch, const void *row);
void walk_add_range(struct walk *walk, int64_t start, int64_t end);
int64_t walk_range_end(const struct process *process, const struct range_row *range);
