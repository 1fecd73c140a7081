#include "analysis/summary/totals.h"

#include "profile/errors.h"
#include "profile/folds.h"
#include "profile/frames.h"
#include "profile/names.h"
#include "profile/split.h"

#include <math.h>

static struct whole_graph *graph_of(struct totals *totals, const struct process *process, int64_t id)
{
    int64_t key[] = {(int64_t)process->number, id};
    size_t number = pool_add(&totals->graph_keys, key, sizeof key);
    if (number == totals->graphs.count)
        vec_push(&totals->graphs, (struct whole_graph){process, {.key = id}});
    return &totals->graphs.at[number];
}

static void add_failed(struct totals *totals, const struct odd_call *call)
{
    int64_t key[] = {call->first.name, call->first.result};
    size_t number = pool_add(&totals->failed_keys, key, sizeof key);
    struct odd_call *known =
        number < totals->failed.count ? &totals->failed.at[number] : vec_add(&totals->failed);
    int64_t count = known->count + call->count;
    if (!known->count || call->first.start < known->first.start)
        *known = *call;
    known->count = count;
}

static inline void add_range_work(struct totals *totals, int64_t frame, int64_t count, int64_t ns)
{
    totals->range_work.at[frame].count += count;
    totals->range_work.at[frame].ns += ns;
}

static ALWAYS_INLINE void estimate_ranges(struct totals *totals, const struct batch *batch,
                                          enum row_kind kind, const struct work_row *work)
{
    struct estimate *estimates = totals->range_estimates;
    if (work->range)
        estimate_add(&estimates[work->range], batch->process, kind, work);
    if (!work->capture_range)
        return;
    struct estimate own = {0};
    estimate_add(&own, batch->process, kind, work);
    estimate_merge(&estimates[work->capture_range], &own, 1);
    estimate_merge(&estimates[frames_common(totals->profile, work->range, work->capture_range)], &own, -1);
}

static ALWAYS_INLINE void count_in_ranges(struct totals *totals, const struct batch *batch,
                                          enum row_kind kind, const struct work_row *work, int64_t count,
                                          int64_t ns)
{
    if (work->range)
        add_range_work(totals, work->range, count, ns);
    if (work->capture_range) { /* Ranges around both would otherwise count it twice. */
        add_range_work(totals, work->capture_range, count, ns);
        add_range_work(totals, frames_common(totals->profile, work->range, work->capture_range), -count, -ns);
    }
    if (totals->range_estimates)
        estimate_ranges(totals, batch, kind, work);
}

/* What is alike for all work. */
static ALWAYS_INLINE void count_work(struct totals *totals, const struct batch *batch, enum row_kind kind,
                                     const void *row, struct tally *tally)
{
    const struct work_row *work = row;
    struct work_counts *counts = &totals->work.at[batch->process->number];
    int64_t ns = tally_work_ns(work), count = work_count(kind, row);
    if (ns != UNKNOWN) {
        counts->timed += count;
    } else {
        bool unfinished = !work_is_timed(work) && work_has_flag(work, WORK_UNFINISHED);
        *(work_is_timed(work)                                ? &counts->timed
          : work_has_flag(work, WORK_COUNTED) && !unfinished ? &counts->counted
                                                             : &counts->untimed) += count;
        counts->disturbed += work_has_flag(work, WORK_DISTURBED); /* Replay leaves no times at all. */
        if (unfinished)
            doubts_add(&totals->doubts, totals->profile, batch, row);
    }
    count_in_ranges(totals, batch, kind, work, count, max64(ns, 0));
    tally_add_work(tally, batch->process, kind, row);
}

static void count_transfer(struct totals *totals, const struct batch *batch, const void *row,
                           struct transfers *transfers, int64_t bytes, bool pageable)
{
    const struct stratum *stratum = process_stratum(batch->process, batch->kind, row);
    count_work(totals, batch, batch->kind, row, &transfers->tally);
    if (bytes < 0)
        return;
    transfers->sized_calls += work_count(batch->kind, row);
    transfers->bytes += bytes;
    transfers->pageable_bytes += pageable ? bytes : 0;
    if (tally_work_ns(row) != UNKNOWN ||
        (stratum && !isnan(stratum->mean_ns) && !work_has_flag(row, WORK_UNFINISHED)))
        transfers->timed_bytes += bytes;
}

static void count_copy(struct totals *totals, const struct batch *batch, const struct copy_row *copy)
{
    count_transfer(totals, batch, copy,
                   &totals->copies[(uint64_t)copy->kind < COPY_KIND_COUNT ? copy->kind : COPY_UNKNOWN],
                   copy->bytes, copy->source_kind == MEMORY_PAGEABLE || copy->target_kind == MEMORY_PAGEABLE);
}

static void count_replay(struct totals *totals, const struct batch *batch, const struct work_row *replay)
{
    const struct stratum *stratum = process_stratum(batch->process, ROW_REPLAY, replay);
    totals->work.at[batch->process->number].replays++;
    count_in_ranges(totals, batch, ROW_REPLAY, replay, estimate_launches(batch->process, ROW_REPLAY, replay),
                    0);
    if (stratum && !isnan(stratum->nodes_ns))
        return;
    struct whole_graph *graph = graph_of(totals, batch->process, replay->graph);
    graph->has_nodes |= stratum && stratum->has_nodes;
    tally_add_work(&graph->tally, batch->process, ROW_REPLAY, replay);
}

static void count_folded(void *context, const struct folded *launches)
{
    struct totals *totals = context;
    struct estimate one = {0};
    estimate_add(&one, launches->process, ROW_KERNEL, launches->first);
    totals->work.at[launches->process->number].counted += launches->count;
    tally_add_counted(tallies_get(&totals->kernels, launches->first->name), &one, launches->count);
    add_range_work(totals, launches->first->range, launches->count, 0);
    estimate_merge(&totals->range_estimates[launches->first->range], &one, launches->count);
}

static inline void count_call(struct totals *totals, const struct batch *batch, const struct api_row *call)
{
    tally_add(tallies_get(&totals->calls, call->name), tally_span(call->start, call->end));
    if (errors_is_failure(call->result))
        add_failed(totals, &(struct odd_call){batch->process, *call, 1});
    if (call->end == UNKNOWN)
        vec_push(&totals->unreturned, (struct odd_call){batch->process, *call, 1});
}

static bool visit_ranges(void *context, const struct batch *batch)
{
    struct tally *tallies = context;
    const struct range_row *ranges = batch->rows;
    for (const struct range_row *range = ranges; range < ranges + batch->count; range++) {
        bool timed = range->kind != RANGE_MARK && range->kind != RANGE_STRAY_END;
        tally_add(&tallies[range->frame], timed ? tally_span(range->start, range->end) : UNKNOWN);
    }
    return true;
}

static bool visit(void *context, const struct batch *batch)
{
    struct totals *totals = context;
    const struct kernel_row *kernels = batch->rows;
    const struct memset_row *memsets = batch->rows;
    for (size_t i = 0; batch->kind == ROW_KERNEL && i < batch->count; i++)
        count_work(totals, batch, ROW_KERNEL, &kernels[i], tallies_get(&totals->kernels, kernels[i].name));
    for (size_t i = 0; batch->kind == ROW_API && i < batch->count; i++)
        count_call(totals, batch, (const struct api_row *)batch->rows + i);
    for (size_t i = 0; batch->kind == ROW_COPY && i < batch->count; i++)
        count_copy(totals, batch, batch_row(batch, i));
    for (size_t i = 0; batch->kind == ROW_MEMSET && i < batch->count; i++)
        count_transfer(totals, batch, &memsets[i], &totals->memsets, memsets[i].bytes, false);
    for (size_t i = 0; batch->kind == ROW_REPLAY && i < batch->count; i++)
        count_replay(totals, batch, batch_row(batch, i));
    return true;
}

static void merge_transfers(struct transfers *into, const struct transfers *from)
{
    tally_merge(&into->tally, &from->tally);
    into->sized_calls += from->sized_calls;
    into->bytes += from->bytes;
    into->pageable_bytes += from->pageable_bytes;
    into->timed_bytes += from->timed_bytes;
}

static void merge(struct totals *into, struct totals *from)
{
    tallies_merge(&into->kernels, &from->kernels);
    tallies_merge(&into->calls, &from->calls);
    for (size_t kind = 0; kind < COPY_KIND_COUNT; kind++)
        merge_transfers(&into->copies[kind], &from->copies[kind]);
    merge_transfers(&into->memsets, &from->memsets);
    for (size_t i = 0; i < from->work.count; i++) {
        into->work.at[i].timed += from->work.at[i].timed;
        into->work.at[i].untimed += from->work.at[i].untimed;
        into->work.at[i].disturbed += from->work.at[i].disturbed;
        into->work.at[i].counted += from->work.at[i].counted;
        into->work.at[i].replays += from->work.at[i].replays;
    }
    for (size_t frame = 0; frame < from->range_work.count; frame++)
        add_range_work(into, (int64_t)frame, from->range_work.at[frame].count, from->range_work.at[frame].ns);
    for (size_t frame = 0; from->range_estimates && frame < from->range_work.count; frame++)
        estimate_merge(&into->range_estimates[frame], &from->range_estimates[frame], 1);
    vec_each (graph, &from->graphs) {
        struct whole_graph *known = graph_of(into, graph->process, graph->tally.key);
        known->has_nodes |= graph->has_nodes;
        tally_merge(&known->tally, &graph->tally);
    }
    doubts_merge(&into->doubts, &from->doubts);
    vec_each (call, &from->failed)
        add_failed(into, call);
    vec_each (call, &from->unreturned)
        vec_push(&into->unreturned, *call);
}

static void clear(struct totals *totals)
{
    tallies_free(&totals->kernels);
    tallies_free(&totals->calls);
    for (size_t frame = 0; totals->ranges && frame < totals->range_work.count; frame++)
        if (totals->ranges[frame].calls)
            histogram_free(&totals->ranges[frame].times);
    free(totals->ranges);
    for (size_t kind = 0; kind < COPY_KIND_COUNT; kind++)
        tally_clear(&totals->copies[kind].tally);
    tally_clear(&totals->memsets.tally);
    vec_each (graph, &totals->graphs)
        tally_clear(&graph->tally);
    vec_free(&totals->graphs);
    doubts_free(&totals->doubts);
    pool_free(&totals->graph_keys);
    free(totals->range_estimates);
    vec_free(&totals->work);
    vec_free(&totals->range_work);
    vec_free(&totals->failed);
    vec_free(&totals->unreturned);
    pool_free(&totals->failed_keys);
}

/* Kernels in anonymous namespaces have a symbol for each file that they are compiled in. */
static void join_namesakes(struct totals *totals)
{
    struct tallies by_name = {0};
    struct pool names = {0};
    tallies_sort(&totals->kernels);
    vec_each (kernel, &totals->kernels.items) {
        const char *name = names_full(totals->profile, kernel->key);
        size_t number = pool_add(&names, name, strlen(name));
        tally_merge(number < by_name.items.count ? &by_name.items.at[number]
                                                 : tallies_add_key(&by_name, kernel->key),
                    kernel);
    }
    pool_free(&names);
    tallies_free(&totals->kernels);
    totals->kernels = by_name;
}

static int by_first_start(const void *a, const void *b)
{
    return compare64(((const struct odd_call *)a)->first.start, ((const struct odd_call *)b)->first.start);
}

static int by_graph_time(const void *a, const void *b)
{
    return tally_compare(&((const struct whole_graph *)a)->tally, &((const struct whole_graph *)b)->tally);
}

static void finish(struct totals *totals)
{
    join_namesakes(totals);
    tallies_sort(&totals->kernels);
    tallies_sort(&totals->calls);
    vec_sort(&totals->graphs, by_graph_time);
    doubts_finish(&totals->doubts);
    vec_sort(&totals->failed, by_first_start);
    vec_sort(&totals->unreturned, by_first_start);
    for (size_t frame = totals->range_work.count; frame-- > 1;)
        add_range_work(totals, totals->profile->frames.at[frame].parent, totals->range_work.at[frame].count,
                       totals->range_work.at[frame].ns);
    for (size_t frame = totals->range_work.count; totals->range_estimates && frame-- > 1;)
        estimate_merge(&totals->range_estimates[totals->profile->frames.at[frame].parent],
                       &totals->range_estimates[frame], 1);
}

static void choose_columns(struct scan *scan)
{
    /* Columns that are nearly always constant cost little, and unfinished work needs them. */
    scan_set_work_columns(
        scan, COLUMN_BIT(work, start) | COLUMN_BIT(work, end) | COLUMN_BIT(work, correlation) |
                  COLUMN_BIT(work, context) | COLUMN_BIT(work, stream) | COLUMN_BIT(work, range) |
                  COLUMN_BIT(work, capture_range) | COLUMN_BIT(work, stack) | COLUMN_BIT(work, flags));
    scan->columns[ROW_KERNEL] |= COLUMN_BIT(kernel, name);
    scan->columns[ROW_COPY] |= COLUMN_BIT(copy, bytes) | COLUMN_BIT(copy, kind) |
                               COLUMN_BIT(copy, source_kind) | COLUMN_BIT(copy, target_kind) |
                               COLUMN_BIT(copy, copies);
    scan->columns[ROW_REPLAY] |= COLUMN_BIT(work, graph);
    scan->columns[ROW_MEMSET] |= COLUMN_BIT(memset, bytes);
    scan->columns[ROW_API] = COLUMN_BIT(api, start) | COLUMN_BIT(api, end) | COLUMN_BIT(api, thread) |
                             COLUMN_BIT(api, name) | COLUMN_BIT(api, layer) | COLUMN_BIT(api, result);
    scan->columns[ROW_RANGE] = COLUMN_BIT(range, start) | COLUMN_BIT(range, end) | COLUMN_BIT(range, frame) |
                               COLUMN_BIT(range, kind);
}

struct totals *totals_count(const struct profile *profile, uint64_t kinds)
{
    size_t workers = split_workers(profile);
    struct totals *totals = must_calloc(workers, sizeof *totals);
    for (struct totals *part = totals; part < totals + workers; part++) {
        part->profile = profile;
        vec_reserve(&part->work, profile->processes.count);
        /* Pages that a worker never touches then cost nothing. */
        part->range_work.at = must_calloc(profile->frames.count, sizeof *part->range_work.at);
        if (profile->sampled)
            part->range_estimates = must_calloc(profile->frames.count, sizeof *part->range_estimates);
        part->work.count = profile->processes.count;
        part->range_work.count = profile->frames.count;
    }
    struct scan scan = {.kinds = kinds & ~KIND_BIT(ROW_RANGE),
                        .own_time = true,
                        .skips_folded = true,
                        .visit = visit,
                        .context = totals};
    choose_columns(&scan);
    split_scan(profile, &scan, workers, sizeof *totals);
    for (size_t i = 1; i < workers; i++) {
        merge(totals, &totals[i]);
        clear(&totals[i]);
    }
    vec_each (process, &profile->processes)
        if (kinds & KIND_BIT(ROW_KERNEL) && folds_can_stand_in(profile, *process))
            folds_each(profile, *process, count_folded, totals);
    /* On one thread, since a program may have as many names as ranges. */
    scan.kinds = kinds & KIND_BIT(ROW_RANGE);
    scan.visit = visit_ranges;
    scan.context = totals->ranges = must_calloc(profile->frames.count, sizeof *totals->ranges);
    scan.quiet = true;
    if (scan.kinds)
        scan_profile(profile, &scan);
    finish(totals);
    return totals;
}

struct figure totals_range_time(const struct totals *totals, int64_t frame)
{
    const struct work_sum *sum = &totals->range_work.at[frame];
    return totals->range_estimates ? estimate_figure(&totals->range_estimates[frame])
                                   : (struct figure){sum->ns, 0, sum->count, sum->count};
}

int64_t totals_kernel_ns(const struct totals *totals)
{
    int64_t ns = tallies_total_ns(&totals->kernels);
    vec_each (graph, &totals->graphs)
        ns += tally_ns(&graph->tally);
    return ns;
}

void totals_free(struct totals *totals)
{
    if (totals)
        clear(totals);
    free(totals);
}
