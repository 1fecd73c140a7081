/* Every call counts in full. Only what a program does once is set apart, since it differs greatly between
 * unchanged runs: loading, compiling and allocating, which come before the first launch of a kernel. */
#include "analysis/diff/costs.h"

#include "analysis/diff/warm_up.h"
#include "analysis/tally.h"
#include "base/hash.h"
#include "base/keymap.h"
#include "base/text.h"
#include "cuda/peers.h"
#include "profile/filter.h"
#include "profile/gaps.h"
#include "profile/names.h"
#include "profile/ordered.h"

#include <math.h>

#define MOST_GROUPS 65536   /* Later shapes share one group for each name. */
#define SHAPE_COLUMNS 6     /* The grid and the block, which follow a kernel's name. */
#define LAUNCHES_TO_WARM 20 /* With fewer, a long first launch may be just a larger problem. */

/* A cost within one process. */
struct use {
    int64_t count, longest_later_ns;
    struct spot first;
    int64_t first_alone_ns; /* How much of its first call no earlier work overlapped. */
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
    double elapsed_ns, warm_up_ns, first_launches_ns;
};

static size_t cost_of(struct walk *walk, enum row_kind kind, const void *row)
{
    int64_t symbol = kind == ROW_KERNEL ? ((const struct kernel_row *)row)->name : UNKNOWN;
    int64_t known = idmap_get(&walk->cost_numbers, symbol);
    if (known != UNKNOWN)
        return (size_t)known;
    struct costs *costs = walk->costs;
    const char *name = names_of_work(walk->profile, kind, row, false);
    size_t number = pool_add(&costs->names, name, strlen(name));
    if (number == costs->items.count)
        vec_push(&costs->items,
                 (struct cost){name, names_of_work(walk->profile, kind, row, true), kind == ROW_KERNEL,
                               kind == ROW_KERNEL && peers_of(profile_string(walk->profile, symbol))});
    if (costs->loop.laps.count && number == costs->by_step.count)
        vec_push(&costs->by_step, (struct series){0});
    while (walk->uses.count <= number)
        vec_push(&walk->uses, (struct use){0});
    if (kind == ROW_KERNEL)
        idmap_put(&walk->cost_numbers, symbol, (int64_t)number);
    return number;
}

static int64_t shape_of(enum row_kind kind, const void *row)
{
    if (kind == ROW_KERNEL)
        return (int64_t)hash_bytes((const int64_t *)row + COLUMN_INDEX(kernel, grid_x),
                                   SHAPE_COLUMNS * sizeof(int64_t), 0);
    return kind == ROW_COPY ? ((const struct copy_row *)row)->bytes : ((const struct memset_row *)row)->bytes;
}

static int64_t key_of(size_t cost, int64_t shape)
{
    return (int64_t)hash_bytes(&shape, sizeof shape, cost);
}

const struct group *costs_find_group(const struct costs *costs, const struct cost *cost, int64_t shape)
{
    int64_t number =
        cost ? idmap_get(&costs->group_numbers, key_of((size_t)(cost - costs->items.at), shape)) : UNKNOWN;
    return number == UNKNOWN ? NULL : &costs->groups.at[number];
}

static size_t group_of(struct costs *costs, size_t cost, int64_t shape)
{
    if (costs->groups.count >= MOST_GROUPS && !costs_find_group(costs, &costs->items.at[cost], shape))
        shape = UNKNOWN;
    size_t number = idmap_number(&costs->group_numbers, key_of(cost, shape));
    if (number == costs->groups.count)
        vec_push(&costs->groups, (struct group){cost, shape});
    return number;
}

static size_t find_group(struct walk *walk, enum row_kind kind, const void *row)
{
    return group_of(walk->costs, cost_of(walk, kind, row), shape_of(kind, row));
}

/* Launches recur, so their groups are remembered. */
static size_t group_of_work(struct walk *walk, enum row_kind kind, const void *row)
{
    if (kind != ROW_KERNEL || walk->launch_keys.count >= MOST_GROUPS)
        return find_group(walk, kind, row);
    size_t number = keymap_number(&walk->launch_keys, (const int64_t *)row + COLUMN_INDEX(kernel, name),
                                  1 + SHAPE_COLUMNS);
    if (number == walk->launch_groups.count)
        vec_push(&walk->launch_groups, find_group(walk, kind, row));
    return walk->launch_groups.at[number];
}

static void advance(struct walk *walk, int64_t time)
{
    int64_t from = max64(walk->now, walk->busy_until), to = min64(time, walk->open_until);
    walk->pending_idle_ns += max64(to - from, 0) - gaps_ns(walk->gaps, from, to);
    walk->now = max64(walk->now, time);
}

static void add_idle(struct walk *walk, size_t group, bool warming)
{
    struct series *series = &walk->costs->groups.at[group].idle;
    int64_t ns = warming ? 0 : walk->pending_idle_ns;
    *(warming ? &walk->warm_up_ns : &walk->elapsed_ns) += (double)walk->pending_idle_ns;
    walk->pending_idle_ns = 0;
    warm_up_add_wait(&walk->warm_up, (struct spot){group, series->count, ns}, walk->launches);
    series_add(series, ns);
}

static void add_timed(struct walk *walk, size_t cost, size_t group, const struct work_row *work)
{
    struct use *use = &walk->uses.at[cost];
    struct series *series = &walk->costs->groups.at[group].own;
    int64_t ns = work->end - work->start, alone = max64(work->end - max64(work->start, walk->busy_until), 0);
    if (walk->busy_until)
        walk->unrecorded_ns += gaps_ns(walk->gaps, walk->busy_until, work->start);
    advance(walk, work->start);
    add_idle(walk, group, !use->count || work->start <= walk->warm_up.first_step_end);
    walk->launches += walk->costs->items.at[cost].is_kernel;
    walk->elapsed_ns += (double)alone;
    walk->busy_until = max64(walk->busy_until, work->end);
    walk->first_start = min64(walk->first_start, work->start);
    if (!walk->in_ranges)
        walk->open_until = INT64_MAX;
    if (use->count++)
        use->longest_later_ns = max64(use->longest_later_ns, ns);
    else
        *use = (struct use){1, 0, {group, series->count, ns}, alone};
    series_add(series, ns);
}

static void add_to_step(struct walk *walk, size_t cost, const struct work_row *work, int64_t count)
{
    struct costs *costs = walk->costs;
    const struct lap *laps = costs->loop.laps.at;
    while (walk->laps_passed < costs->loop.laps.count && laps[walk->laps_passed].end <= work->start)
        walk->laps_passed++;
    if (walk->laps_passed == costs->loop.laps.count || work->start < laps[walk->laps_passed].start)
        return;
    costs->items.at[cost].steady.calls += (double)count;
    costs->items.at[cost].steady.ns += (double)(work->end - work->start);
    if (laps[walk->laps_passed].place != UNKNOWN)
        series_add_at(&costs->by_step.at[cost], laps[walk->laps_passed].place, work->end - work->start);
}

static void add_work(struct walk *walk, const struct batch *batch, const void *row)
{
    int64_t ns = tally_work_ns(row), count = work_count(batch->kind, row);
    size_t group = ns == UNKNOWN ? 0 : group_of_work(walk, batch->kind, row);
    size_t cost = ns == UNKNOWN ? cost_of(walk, batch->kind, row) : walk->costs->groups.at[group].cost;
    struct amount *amount = &walk->costs->items.at[cost].amount;
    amount->calls += count;
    if (ns == UNKNOWN) {
        bool cut_off = batch->process->ending.how == ENDED_DETACHED && work_has_flag(row, WORK_UNFINISHED);
        walk->costs->untimed += cut_off ? 0 : count;
        return;
    }
    amount->timed_calls += count;
    amount->total_ns += ns;
    add_timed(walk, cost, group, row);
    add_to_step(walk, cost, row, count);
}

static void add_range(struct walk *walk, const struct process *process, const struct range_row *range)
{
    advance(walk, range->start);
    walk->open_until = max64(walk->open_until, range->end == UNKNOWN ? process->last_time : range->end);
}

HOT_PATH static bool visit(void *context, const struct batch *batch)
{
    for (size_t i = 0; i < batch->count; i++)
        if (batch->kind == ROW_RANGE)
            add_range(context, batch->process, batch_row(batch, i));
        else
            add_work(context, batch, batch_row(batch, i));
    return true;
}

/* The first launch of a kernel that waits for peers shows only who was slow to start. */
static void set_first_launches_apart(struct walk *walk)
{
    vec_each (use, &walk->uses) {
        struct cost *cost = &walk->costs->items.at[use - walk->uses.at];
        int64_t excess = use->first.ns - use->longest_later_ns;
        if (excess <= 0 || !(cost->waits_for_peers || (cost->is_kernel && use->count >= LAUNCHES_TO_WARM)))
            continue;
        series_reduce(&walk->costs->groups.at[use->first.group].own, use->first.position, excess);
        cost->amount.warm_up_ns += excess;
        walk->first_launches_ns += (double)min64(excess, use->first_alone_ns);
    }
    walk->elapsed_ns -= walk->first_launches_ns;
}

static int64_t shorten_wait(struct walk *walk, const struct spot *wait, int64_t ns)
{
    if (ns <= 0)
        return 0;
    series_reduce(&walk->costs->groups.at[wait->group].idle, wait->position, ns);
    walk->elapsed_ns -= (double)ns;
    return ns;
}

static void set_waits_apart(struct walk *walk)
{
    const struct warm_up *warm_up = &walk->warm_up;
    for (const struct spot *wait = warm_up->early; wait < warm_up->early + WARM_UP_WAITS; wait++)
        walk->warm_up_ns += (double)shorten_wait(walk, wait, wait->ns - warm_up_usual_wait(warm_up));
    int64_t excused = 0, recurring = warm_up->steady[STEADY_WAITS - 1].ns;
    for (const struct spot *wait = warm_up->steady; wait < warm_up->steady + STEADY_WAITS; wait++)
        excused += shorten_wait(walk, wait, min64(wait->ns - recurring, HICCUP_NS - excused));
}

/* Returns the time from its first work to its last, less the warm-up of first launches. */
static double add_process(struct costs *costs, const struct profile *profile, const struct process *process)
{
    bool in_ranges = filter_of(profile) && filter_of(profile)->ranges.count;
    struct walk walk = {profile,
                        costs,
                        &process->gaps,
                        .warm_up = warm_up_find(profile, process),
                        .in_ranges = in_ranges,
                        .first_start = INT64_MAX};
    struct scan scan = {.kinds = WORK_KINDS | (in_ranges ? KIND_BIT(ROW_RANGE) : 0),
                        .own_time = true,
                        .visit = visit,
                        .context = &walk};
    scan.columns[ROW_KERNEL] = COLUMN_BIT(work, start) | COLUMN_BIT(work, end) | COLUMN_BIT(work, flags) |
                               (COLUMN_BIT(kernel, block_z) * 2 - COLUMN_BIT(kernel, name));
    ordered_scan(profile, process, &scan);
    if (in_ranges) {
        advance(&walk, walk.open_until);
        walk.warm_up_ns += (double)walk.pending_idle_ns;
    }
    set_first_launches_apart(&walk);
    set_waits_apart(&walk);
    costs->creation_ns =
        fmax(costs->creation_ns, (double)warm_up_creation_ns(profile, process, walk.first_start));
    costs->elapsed_ns += walk.elapsed_ns;
    costs->longest_ns = fmax(costs->longest_ns, walk.elapsed_ns);
    costs->warm_up_ns = fmax(costs->warm_up_ns, walk.warm_up_ns);
    idmap_free(&walk.cost_numbers);
    keymap_free(&walk.launch_keys);
    vec_free(&walk.launch_groups);
    vec_free(&walk.uses);
    return (double)max64(walk.busy_until - walk.first_start - walk.unrecorded_ns, 0) - walk.first_launches_ns;
}

static bool is_window(const struct profile *profile, const struct process *process)
{
    const char *window = process_fact(profile, process, "window");
    const struct filter *filter = filter_of(profile);
    return process_was_joined_late(process) || process->lacks_middle || process->lacks_end ||
           (window && text_equals(window, "timed")) ||
           (filter && filter->to && (filter->from > profile->first_time || filter->to <= process->last_time));
}

static const struct process *only_worker(const process_list *processes)
{
    const struct process *worker = NULL;
    vec_each (process, processes) {
        if ((*process)->rows[ROW_KERNEL] + (*process)->rows[ROW_COPY] + (*process)->rows[ROW_MEMSET] == 0)
            continue;
        if (worker)
            return NULL;
        worker = *process;
    }
    return worker;
}

struct costs costs_measure(const struct profile *profile, const process_list *processes)
{
    struct costs costs = {0};
    int64_t first = INT64_MAX, last = 0;
    const struct process *worker = only_worker(processes);
    if (worker)
        costs.loop = loop_find(profile, worker);
    vec_each (entry, processes) {
        const struct process *process = *entry;
        costs.working_ns = fmax(costs.working_ns, add_process(&costs, profile, process));
        costs.is_attached |= process_was_joined_late(process);
        costs.is_window |= is_window(profile, process);
        first = process->first_time < 0 ? first : min64(first, process->first_time);
        last = max64(last, process->last_time);
    }
    vec_each (series, &costs.by_step)
        series_add_at(series, costs.loop.times.count - 1, 0);
    gap_list gaps = gaps_in_common((const struct process *const *)processes->at, processes->count);
    costs.whole_ns = (double)(max64(last - first, 0) - gaps_ns(&gaps, first, last));
    vec_free(&gaps);
    costs.outside_ns = fmax(costs.whole_ns - costs.creation_ns - costs.working_ns, 0);
    return costs;
}

void costs_free(struct costs *costs)
{
    pool_free(&costs->names);
    vec_free(&costs->items);
    idmap_free(&costs->group_numbers);
    vec_free(&costs->groups);
    vec_free(&costs->by_step);
    loop_free(&costs->loop);
}
