#include "analysis/diff/walk.h"

#include "analysis/tally.h"
#include "base/hash.h"
#include "cuda/peers.h"
#include "profile/gaps.h"
#include "profile/names.h"

#define MOST_GROUPS 65536 /* Later shapes share one group for each name. */
#define SHAPE_COLUMNS 6   /* The grid and the block, which follow a kernel's name. */

int64_t walk_group_key(size_t cost, int64_t shape)
{
    return (int64_t)hash_bytes(&shape, sizeof shape, cost);
}

size_t walk_cost_of(struct walk *walk, enum row_kind kind, const void *row)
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
                 (struct cost){name, names_of_work(walk->profile, kind, row, true),
                               kind == ROW_KERNEL || kind == ROW_REPLAY,
                               kind == ROW_KERNEL && peers_of(profile_string(walk->profile, symbol))});
    if (costs->loop.laps.count && number == costs->by_step.count)
        vec_push(&costs->by_step, (struct series){0});
    while (walk->uses.count <= number)
        vec_push(&walk->uses, (struct use){.correction = 1});
    if (kind == ROW_KERNEL)
        idmap_put(&walk->cost_numbers, symbol, (int64_t)number);
    return number;
}

static int64_t shape_of(enum row_kind kind, const void *row)
{
    if (kind == ROW_KERNEL)
        return (int64_t)hash_bytes((const int64_t *)row + COLUMN_INDEX(kernel, grid_x),
                                   SHAPE_COLUMNS * sizeof(int64_t), 0);
    if (kind == ROW_REPLAY)
        return AS_WORK(row)->graph;
    return kind == ROW_COPY ? ((const struct copy_row *)row)->bytes : ((const struct memset_row *)row)->bytes;
}

static size_t group_of(struct costs *costs, size_t cost, int64_t shape)
{
    if (costs->groups.count >= MOST_GROUPS &&
        idmap_get(&costs->group_numbers, walk_group_key(cost, shape)) == UNKNOWN)
        shape = UNKNOWN;
    size_t number = idmap_number(&costs->group_numbers, walk_group_key(cost, shape));
    if (number == costs->groups.count)
        vec_push(&costs->groups, (struct group){cost, shape});
    return number;
}

static size_t find_group(struct walk *walk, enum row_kind kind, const void *row)
{
    return group_of(walk->costs, walk_cost_of(walk, kind, row), shape_of(kind, row));
}

/* Launches recur, so their groups are remembered. */
size_t walk_group_of(struct walk *walk, enum row_kind kind, const void *row)
{
    if (kind != ROW_KERNEL || walk->launch_keys.count >= MOST_GROUPS)
        return find_group(walk, kind, row);
    size_t number = keymap_number(&walk->launch_keys, (const int64_t *)row + COLUMN_INDEX(kernel, name),
                                  1 + SHAPE_COLUMNS);
    if (number == walk->launch_groups.count)
        vec_push(&walk->launch_groups, find_group(walk, kind, row));
    return walk->launch_groups.at[number];
}

void walk_advance(struct walk *walk, int64_t time)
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

static void add_timed(struct walk *walk, size_t cost, size_t group, const struct placed_work *work)
{
    struct use *use = &walk->uses.at[cost];
    struct series *series = &walk->costs->groups.at[group].own;
    int64_t ns = work->ns, alone = max64(work->end - max64(work->start, walk->busy_until), 0);
    if (walk->busy_until)
        walk->unrecorded_ns += gaps_ns(walk->gaps, walk->busy_until, work->start);
    walk_advance(walk, work->start);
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
        *use = (struct use){1, 0, {group, series->count, ns}, alone, use->time, use->correction};
    series_add(series, ns);
}

static void add_to_step(struct walk *walk, size_t cost, const struct placed_work *work)
{
    struct costs *costs = walk->costs;
    const struct lap *laps = costs->loop.laps.at;
    while (walk->laps_passed < costs->loop.laps.count && laps[walk->laps_passed].end <= work->start)
        walk->laps_passed++;
    if (walk->laps_passed == costs->loop.laps.count || work->start < laps[walk->laps_passed].start)
        return;
    costs->items.at[cost].steady.calls += (double)work->count;
    costs->items.at[cost].steady.ns += (double)work->ns;
    if (laps[walk->laps_passed].place != UNKNOWN)
        series_add_at(&costs->by_step.at[cost], laps[walk->laps_passed].place, work->ns);
}

void walk_add_placed(struct walk *walk, const struct placed_work *work)
{
    size_t cost = walk->costs->groups.at[work->shape].cost;
    struct amount *amount = &walk->costs->items.at[cost].amount;
    amount->timed_calls += work->count;
    amount->total_ns += work->ns;
    add_timed(walk, cost, work->shape, work);
    add_to_step(walk, cost, work);
}

void walk_count_untimed(struct walk *walk, const struct batch *batch, const void *row)
{
    bool cut_off = batch->process->ending.how == ENDED_DETACHED && work_has_flag(row, WORK_UNFINISHED);
    walk->costs->untimed += cut_off ? 0 : work_count(batch->kind, row);
}

static void add_work(struct walk *walk, const struct batch *batch, const struct work_row *work)
{
    int64_t ns = tally_work_ns(work), count = work_count(batch->kind, work);
    size_t group = ns == UNKNOWN ? 0 : walk_group_of(walk, batch->kind, work);
    size_t cost = ns == UNKNOWN ? walk_cost_of(walk, batch->kind, work) : walk->costs->groups.at[group].cost;
    walk->costs->items.at[cost].amount.calls += count;
    if (ns == UNKNOWN)
        walk_count_untimed(walk, batch, work);
    else
        walk_add_placed(
            walk, &(struct placed_work){work->start, work->end, .shape = (uint32_t)group, .ns = ns, count});
}

void walk_add_range(struct walk *walk, int64_t start, int64_t end)
{
    walk_advance(walk, start);
    walk->open_until = max64(walk->open_until, end);
}

int64_t walk_range_end(const struct process *process, const struct range_row *range)
{
    return range->end == UNKNOWN ? process->last_time : range->end;
}

HOT_PATH bool walk_visit(void *context, const struct batch *batch)
{
    const struct range_row *ranges = batch->rows;
    for (size_t i = 0; i < batch->count; i++)
        if (batch->kind == ROW_RANGE)
            walk_add_range(context, ranges[i].start, walk_range_end(batch->process, &ranges[i]));
        else
            add_work(context, batch, batch_row(batch, i));
    return true;
}
