/* Every call counts in full. Only what a program does once is set apart, since it differs greatly between
 * unchanged runs: loading, compiling and allocating, which come before the first launch of a kernel. */
#include "analysis/diff/costs.h"

#include "analysis/diff/walk.h"
#include "base/text.h"
#include "profile/filter.h"
#include "profile/gaps.h"
#include "profile/ordered.h"

#include <math.h>

#define LAUNCHES_TO_WARM 20 /* With fewer, a long first launch may be just a larger problem. */

const struct group *costs_find_group(const struct costs *costs, const struct cost *cost, int64_t shape)
{
    int64_t number =
        cost ? idmap_get(&costs->group_numbers, walk_group_key((size_t)(cost - costs->items.at), shape))
             : UNKNOWN;
    return number == UNKNOWN ? NULL : &costs->groups.at[number];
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
                        .process = process,
                        .first_start = INT64_MAX};
    struct scan scan = {.kinds = WORK_KINDS | (in_ranges ? KIND_BIT(ROW_RANGE) : 0),
                        .own_time = true,
                        .visit = walk_visit,
                        .context = &walk};
    scan.columns[ROW_KERNEL] = COLUMN_BIT(work, start) | COLUMN_BIT(work, end) | COLUMN_BIT(work, flags) |
                               (COLUMN_BIT(kernel, block_z) * 2 - COLUMN_BIT(kernel, name));
    if (process->sampled)
        walk_sampled(&walk, scan);
    else
        ordered_scan(profile, process, &scan);
    if (in_ranges) {
        walk_advance(&walk, walk.open_until);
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
        if ((*process)->rows[ROW_KERNEL] + (*process)->rows[ROW_COPY] + (*process)->rows[ROW_MEMSET] +
                (*process)->rows[ROW_REPLAY] ==
            0)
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
