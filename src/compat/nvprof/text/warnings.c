/* What is missing from a report, and why. */
#include "analysis/estimate.h"
#include "analysis/health.h"
#include "compat/nvprof/text/parts.h"

struct faults {
    int64_t untimed[RANK_CHILD_KERNEL + 1], unfinished, instant_calls, invalid;
    bool imported;
    struct estimate time;
};

static bool count_faults(void *context, const struct batch *batch)
{
    struct faults *faults = context;
    for (size_t i = 0; i < batch->count; i++) {
        const struct timed_row *span = batch_row(batch, i);
        if (KIND_BIT(batch->kind) & GPU_TIME_KINDS && batch->process->sampled) {
            estimate_add(&faults->time, batch->process, batch->kind, span);
            if (batch->kind == ROW_REPLAY || (process_stratum(batch->process, batch->kind, span) &&
                                              !work_has_flag(AS_WORK(span), WORK_UNFINISHED)))
                continue;
        }
        if ((span->start >= 0 && span->end > span->start) ||
            (batch->kind == ROW_KERNEL && work_has_flag(AS_WORK(span), WORK_DISTURBED)))
            continue;
        if (KIND_BIT(batch->kind) & WORK_KINDS && work_has_flag(AS_WORK(span), WORK_UNFINISHED))
            faults->unfinished++;
        else if (KIND_BIT(batch->kind) & WORK_KINDS && span->start == UNKNOWN)
            faults->untimed[rows_rank(batch->kind, span)]++;
        else if (!rows_are_valid(batch->kind, span))
            faults->invalid += faults->imported || span->end != UNKNOWN;
        else if (batch->kind == ROW_API)
            faults->instant_calls++;
    }
    return true;
}

static void warn_untimed(struct page *page, int64_t count, const char *lacking, const char *what,
                         const char *option)
{
    if (count)
        page_banner(
            page,
            "Warning: %lld records have invalid timestamps due to insufficient %s. You can configure the %s "
            "using the option --%s.",
            (long long)count, lacking, what, option);
}

static void warn_as_nvprof(struct page *page, const struct faults *faults)
{
    const int64_t *untimed = faults->untimed;
    int64_t transfers = untimed[RANK_COPY] + untimed[RANK_MEMSET] + untimed[RANK_PEER_COPY];
    int64_t kernels = untimed[RANK_KERNEL] + untimed[RANK_SERIAL_KERNEL];
    if (!faults->imported) {
        if (transfers + kernels)
            page_banner(page, "Warning: %lld records have no timestamps and are left out.",
                        (long long)transfers + kernels);
        return;
    }
    warn_untimed(page, untimed[RANK_CHILD_KERNEL], "device buffer space", "buffer space",
                 "device-cdp-buffer-size");
    warn_untimed(page, transfers + untimed[RANK_KERNEL], "device buffer space", "buffer space",
                 "device-buffer-size");
    warn_untimed(page, transfers + untimed[RANK_SERIAL_KERNEL], "semaphore pool size", "pool size",
                 "profiling-semaphore-pool-size");
}

static void warn_of_samples(struct page *page, const struct estimate *time)
{
    if (!page->process->sampled)
        return;
    struct figure all = estimate_figure(time);
    page_banner(page,
                "Warning: Only a sample was timed, so the summary's GPU times are estimates, of %s%s%s in "
                "all; `warpspy report` gives each one's error. "
                "Traces and NVTX ranges hold only the samples.",
                units_ns(all.ns).text, *estimate_mark(all).text ? " " : "", estimate_mark(all).text);
    if (time->unknown || time->in_replays)
        page_banner(page,
                    "Warning: %lld launches were counted with nothing like them timed, and are left out.",
                    (long long)time->unknown + time->in_replays);
}

static void warn_of_health(struct page *page)
{
    struct profile alone = *page->profile;
    alone.processes.at = &page->profile->processes.at[page->process->number];
    alone.processes.count = 1;
    struct report report = {0};
    health_warn(&alone, &report);
    vec_each (note, &report.notes)
        page_banner(page, "Warning: %s", note->text);
    report_free(&report);
}

void print_warnings(struct page *page)
{
    struct faults faults = {.imported = page->process->info.origin == ORIGIN_NVPROF};
    struct scan scan = {.kinds = GPU_TIME_KINDS | KIND_BIT(ROW_API) | KIND_BIT(ROW_UNIFIED),
                        .visit = count_faults,
                        .context = &faults};
    scan.columns[ROW_KERNEL] = COLUMN_BIT(work, start) | COLUMN_BIT(work, end) | COLUMN_BIT(work, flags);
    if (page->process->sampled)
        scan.columns[ROW_KERNEL] = ALL_COLUMNS;
    scan.columns[ROW_API] = COLUMN_BIT(api, start) | COLUMN_BIT(api, end);
    scan_process(page->profile, page->process, &scan);
    warn_of_health(page);
    warn_of_samples(page, &faults.time);
    warn_as_nvprof(page, &faults);
    if (faults.unfinished)
        page_banner(page,
                    "Warning: %lld launches had not finished when the recording ended and are left out.",
                    (long long)faults.unfinished);
    if (faults.instant_calls) {
        page_banner(page, "Warning: %lld API trace records have same start and end timestamps.",
                    (long long)faults.instant_calls);
        page_line(page,
                  "This can happen because of short execution duration of CUDA APIs and low timer resolution "
                  "on the underlying operating system.");
    }
    if (faults.invalid) {
        page_banner(page, "Warning: Found %lld invalid records in the result.", (long long)faults.invalid);
        page_banner(page,
                    "Warning: This can happen if device ran out of memory or if a device kernel was stopped "
                    "due to an assertion.");
    }
}
