/* A sampled process is read twice: for its counts and estimates, and then along its rebuilt timeline. */
#include "analysis/diff/walk.h"

#include "analysis/tally.h"
#include "profile/ordered.h"

#define RANGE_GROUP UINT32_MAX

static bool count_sampled(void *context, const struct batch *batch)
{
    struct walk *walk = context;
    for (size_t i = 0; i < batch->count; i++) {
        const struct work_row *work = batch_row(batch, i);
        const struct stratum *stratum = process_stratum(batch->process, batch->kind, work);
        if (stratum && !isnan(stratum->nodes_ns))
            continue;
        size_t cost = walk_cost_of(walk, batch->kind, work);
        walk->costs->items.at[cost].amount.calls += work_count(batch->kind, work);
        estimate_add(&walk->uses.at[cost].time, batch->process, batch->kind, work);
        if (tally_work_ns(work) == UNKNOWN && (!stratum || work_has_flag(work, WORK_UNFINISHED)))
            walk_count_untimed(walk, batch, work);
    }
    return true;
}

static uint32_t group_of_rebuilt(void *context, enum row_kind kind, const void *row)
{
    const struct walk *walk = context;
    const struct stratum *stratum = kind == ROW_REPLAY ? process_stratum(walk->process, kind, row) : NULL;
    return stratum && !isnan(stratum->nodes_ns) ? 0 : (uint32_t)walk_group_of(context, kind, row);
}

static void take_rebuilt(void *context, const struct placed_work *work)
{
    struct walk *walk = context;
    struct placed_work own = *work;
    if (work->shape == RANGE_GROUP)
        walk_add_range(walk, work->start, work->end);
    if (work->ns == UNKNOWN)
        return;
    if (work->estimated)
        own.ns = real_to_int(
            round((double)work->ns * walk->uses.at[walk->costs->groups.at[work->shape].cost].correction));
    walk_add_placed(walk, &own);
}

static bool visit_sampled(void *context, const struct batch *batch)
{
    const struct walk *walk = context;
    const struct range_row *ranges = batch->rows;
    if (batch->kind != ROW_RANGE)
        rebuild_take(walk->rebuild, batch);
    for (size_t i = 0; batch->kind == ROW_RANGE && i < batch->count; i++)
        if (ranges[i].start != UNKNOWN)
            rebuild_pass(walk->rebuild,
                         (struct placed_work){ranges[i].start, walk_range_end(batch->process, &ranges[i]),
                                              .shape = RANGE_GROUP, .ns = UNKNOWN});
    return true;
}

/* What events add to a kernel is the same in both runs, so that part of the error is left out. */
void walk_sampled(struct walk *walk, struct scan scan)
{
    struct scan counting = scan;
    counting.kinds = GPU_TIME_KINDS;
    counting.visit = count_sampled;
    scan_process(walk->profile, walk->process, &counting);
    vec_each (use, &walk->uses) {
        struct cost *cost = &walk->costs->items.at[use - walk->uses.at];
        int64_t ns = estimate_ns(&use->time);
        use->correction = use->time.guess_ns > 0 ? (double)(ns - use->time.timed_ns) / use->time.guess_ns : 1;
        cost->sampling_share =
            fmax(cost->sampling_share, estimate_sampling_error_ns(&use->time) / (double)max64(ns, 1));
        walk->costs->unsampled += use->time.unknown;
    }
    rebuild_prepare(&scan);
    scan.visit = visit_sampled;
    walk->rebuild = rebuild_new((struct rebuild_sink){group_of_rebuilt, take_rebuilt, walk});
    ordered_scan(walk->profile, walk->process, &scan);
    rebuild_finish(walk->rebuild);
}
