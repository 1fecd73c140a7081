#include "analysis/counter_tables.h"
#include "analysis/health.h"
#include "analysis/summary/outline.h"
#include "analysis/summary/parts.h"
#include "analysis/view.h"
#include "base/parallel.h"
#include "base/text.h"
#include "profile/split.h"

#define KERNEL_ROWS 10
#define STEADY_ROWS 6
#define START_UP_ROWS 2
#define GRAPH_ROWS 4
#define CALL_ROWS 4
#define RANGE_ROWS 4
#define ODD_CALL_ROWS 4

struct measures {
    const struct profile *profile;
    uint64_t kinds;
    struct totals *totals;
    struct busy busy;
    struct outline outline;
    const struct report *report;
};

static bool has_work(const struct totals *totals)
{
    vec_each (counts, &totals->work)
        if (counts->timed || counts->untimed || counts->counted || counts->replays)
            return true;
    return false;
}

static const char *why_no_work(const struct profile *profile)
{
    vec_each (process, &profile->processes) {
        const char *window = process_fact(profile, *process, "window");
        if (window && text_equals(window, "cudaProfilerStart"))
            return "with --profile-from-start off, only work between cudaProfilerStart and cudaProfilerStop "
                   "counts";
        if (window)
            return "none ran in the window that --delay and --duration chose";
        if ((*process)->info.origin == ORIGIN_ATTACH)
            return "the process launched nothing while warpspy was attached; try a longer --duration";
        if ((*process)->ending.how == ENDED_SIGNAL || (*process)->ending.how == ENDED_ABRUPT)
            return "the process died before it launched any";
        if ((*process)->ending.how == ENDED_RUNNING)
            return "the process has launched nothing yet";
        if (process_is_imported(*process))
            return "the file holds no kernel, copy or memset";
        if ((*process)->ending.how == ENDED_UNKNOWN)
            return "the recording stops before any";
    }
    return "CUDA was started, but no kernel, copy or memset was recorded";
}

/* One GPU's busy time is a job for one thread, and so is the outline, so they run beside the counting. */
static void measure(void *context, size_t worker, size_t job)
{
    (void)worker;
    struct measures *measures = context;
    if (job == 0)
        measures->totals = totals_count(measures->profile, measures->kinds);
    else if (job == 1)
        measures->outline = outline_make(measures->profile, measures->report);
    else
        measures->busy = busy_measure(measures->profile);
}

static void add_kernels(const struct measures *measures, struct report *report)
{
    const struct totals *totals = measures->totals;
    if (totals->graphs.count && (totals_kernel_ns(totals) > 2 * tallies_total_ns(&totals->kernels) ||
                                 outline_is_mostly_replays(&measures->outline))) {
        parts_replays(totals, report, GRAPH_ROWS);
        parts_kernels(totals, report, GRAPH_ROWS, "Kernel, timed only outside graphs");
        outline_add_kernels(&measures->outline, report, 0);
        return;
    }
    if (outline_shows_kernels(&measures->outline)) {
        outline_add_kernels(&measures->outline, report, STEADY_ROWS);
        parts_kernels(measures->totals, report, START_UP_ROWS, "Kernel of the whole run");
    } else {
        parts_kernels(measures->totals, report, KERNEL_ROWS, "Kernel");
        outline_add_kernels(&measures->outline, report, 0);
    }
    parts_replays(totals, report, GRAPH_ROWS);
}

static bool build(const struct profile *profile, struct report *report, struct error *err)
{
    (void)err;
    struct measures measures = {profile, GPU_TIME_KINDS | KIND_BIT(ROW_API) |
                                             (report_wants(report, "ranges") ? KIND_BIT(ROW_RANGE) : 0)};
    measures.report = report;
    parallel_for(3, split_workers(profile), measure, &measures);
    struct totals *totals = measures.totals;
    struct busy busy = measures.busy;
    report->has_several = true;
    vec_each (counts, &totals->work) /* Without the kernels' times, a busy share would be far too low. */
        busy.gpus.count = counts->disturbed ? 0 : busy.gpus.count;
    bool has_no_starts = false;
    vec_each (process, &profile->processes)
        has_no_starts |= (*process)->info.origin == ORIGIN_NCU;
    busy.gpus.count = has_no_starts ? 0 : busy.gpus.count;
    parts_headlines(profile, &busy, outline_has_steps(&measures.outline), report);
    outline_add_headlines(&measures.outline, report);
    if (!has_work(totals))
        health_note_empty(profile, report, "GPU work", why_no_work(profile));
    add_kernels(&measures, report);
    parts_transfers(totals, report);
    parts_calls(totals, report, CALL_ROWS);
    parts_ranges(totals, report, RANGE_ROWS);
    parts_unfinished(totals, report);
    parts_odd_calls(totals, report, ODD_CALL_ROWS);
    parts_devices(profile, &busy, report);
    parts_processes(totals, report);
    health_note_estimates(profile, report);
    parts_period(profile, report);
    outline_add_tables(&measures.outline, report);
    parts_snapshot(profile, report);
    parts_since_start(profile, report);
    parts_whereabouts(profile, report);
    counter_tables_summary(profile, report);
    parts_note_api_mode(profile, report);
    parts_note_left_out(profile, report);
    health_inform(profile, report);
    if (profile->processes.count > 1 && profile->processes.at[1]->info.rank != UNKNOWN)
        report_note(report, NOTE_INFO,
                    "These are sums over all ranks; `warpspy report --view ranks` compares them.");
    vec_free(&busy.gpus);
    totals_free(totals);
    outline_free(&measures.outline);
    return true;
}

const struct view view_summary = {"summary", "Where the time went, on one screen", build};
