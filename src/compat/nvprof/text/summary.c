/* The summary of GPU work, calls, OpenACC and OpenMP, whole or for each GPU. */
#include "analysis/estimate.h"
#include "compat/nvprof/text/parts.h"

struct openacc_event {
    int64_t thread, start, end;
    struct timing timing;
};

struct summary {
    struct page *page;
    int64_t device, place;
    struct timings gpu, api, openacc, openmp;
    VEC(struct openacc_event) events;
};

static void add_openacc(struct summary *summary, const struct openacc_row *event)
{
    char *name = rows_openacc_name(summary->page, event);
    vec_push(
        &summary->events,
        (struct openacc_event){event->thread, event->start, event->end,
                               timing_named(summary->page, name, event->end - event->start, summary->place)});
    free(name);
}

static void add_row(struct summary *summary, enum row_kind kind, const void *row)
{
    const struct timed_row *span = row;
    struct timing timing;
    if (kind == ROW_OPENACC) {
        add_openacc(summary, row);
    } else if (kind == ROW_OPENMP) {
        timing = timing_named(summary->page, openmp_event_name(((const struct openmp_row *)row)->event),
                              span->end - span->start, summary->place);
        timings_add(&summary->openmp, &timing);
    } else if (kind == ROW_API || summary->device == ALL_DEVICES || summary->device == AS_WORK(row)->device) {
        timing = timing_of(summary->page, kind, row, summary->place);
        timings_add(kind == ROW_API ? &summary->api : &summary->gpu, &timing);
    }
}

/* nvprof's table has no place for an error: print_warnings gives it. */
static void add_sampled(struct summary *summary, enum row_kind kind, const void *row)
{
    int64_t ns = estimate_row_ns(summary->page->process, kind, row);
    if (ns == UNKNOWN || (summary->device != ALL_DEVICES && summary->device != AS_WORK(row)->device))
        return;
    struct timing timing = kind == ROW_REPLAY
                               ? timing_named(summary->page, "[CUDA graph replay]", ns, summary->place)
                               : timing_of(summary->page, kind, row, summary->place);
    timing.key = kind == ROW_REPLAY ? INT64_MIN : timing.key;
    timing.duration = ns;
    timings_add(&summary->gpu, &timing);
}

static bool add_rows(void *context, const struct batch *batch)
{
    struct summary *summary = context;
    for (size_t i = 0; i < batch->count; i++, summary->place++)
        if (KIND_BIT(batch->kind) & GPU_TIME_KINDS &&
            process_stratum(batch->process, batch->kind, batch_row(batch, i)))
            add_sampled(summary, batch->kind, batch_row(batch, i));
        else if (batch->kind != ROW_REPLAY && rows_are_valid(batch->kind, batch_row(batch, i)))
            add_row(summary, batch->kind, batch_row(batch, i));
    return true;
}

static int outermost_first(const void *a, const void *b)
{
    const struct openacc_event *first = a, *second = b;
    int order = compare64(first->thread, second->thread);
    order = order ? order : compare64(first->start, second->start);
    order = order ? order : compare64(second->end, first->end);
    return order ? order : compare64(first->timing.turn, second->timing.turn);
}

/* Takes each event's time off the event that holds it. */
static void exclude_nested(struct summary *summary)
{
    VEC(struct openacc_event *) open = {0};
    vec_sort(&summary->events, outermost_first);
    vec_each (event, &summary->events) {
        while (open.count && (open.at[open.count - 1]->thread != event->thread ||
                              open.at[open.count - 1]->end < event->end))
            open.count--;
        if (open.count) {
            struct timing *outer = &open.at[open.count - 1]->timing;
            outer->duration = max64(outer->duration - (event->end - event->start), 0);
        }
        vec_push(&open, event);
    }
    vec_free(&open);
}

static void gather(struct summary *summary, uint64_t kinds)
{
    struct scan scan = {.kinds = kinds, .visit = add_rows, .context = summary};
    scan.columns[ROW_KERNEL] = COLUMN_BIT(work, start) | COLUMN_BIT(work, end) | COLUMN_BIT(work, device) |
                               COLUMN_BIT(work, flags) | COLUMN_BIT(kernel, name);
    if (summary->page->process->sampled)
        scan.columns[ROW_KERNEL] = ALL_COLUMNS;
    scan.columns[ROW_API] = COLUMN_BIT(api, start) | COLUMN_BIT(api, end) | COLUMN_BIT(api, name) |
                            COLUMN_BIT(api, layer) | COLUMN_BIT(api, callback);
    scan_process(summary->page->profile, summary->page->process, &scan);
    if (!summary->page->layout->openacc_inclusive)
        exclude_nested(summary);
    vec_each (event, &summary->events)
        timings_add(&summary->openacc, &event->timing);
    vec_free(&summary->events);
}

static void print_table(struct page *page, int64_t device)
{
    int64_t always = PRINT_SUMMARY | PRINT_PER_GPU;
    bool gpu = page_prints(page, always | PRINT_GPU_SUMMARY);
    bool api = device == ALL_DEVICES && page_prints(page, PRINT_SUMMARY | PRINT_API_SUMMARY);
    bool openacc = page_prints(page, always | PRINT_OPENACC_SUMMARY);
    bool openmp = page_prints(page, always | PRINT_OPENMP_SUMMARY);
    struct summary summary = {page, device};
    gather(&summary, (gpu ? GPU_TIME_KINDS : 0) | (api ? KIND_BIT(ROW_API) : 0) | KIND_BIT(ROW_OPENACC) |
                         KIND_BIT(ROW_OPENMP));
    const struct timings_group groups[] = {
        {"GPU activities", gpu ? &summary.gpu : NULL, "No kernels were profiled."},
        {"API calls", api ? &summary.api : NULL, "No API activities were profiled."},
        {page->layout->openacc_inclusive ? "OpenACC (incl)" : "OpenACC (excl)",
         openacc ? &summary.openacc : NULL,
         page_prints(page, PRINT_OPENACC_SUMMARY) ? "No OpenACC activities were profiled." : NULL},
        {"OpenMP (incl)", openmp ? &summary.openmp : NULL, NULL},
    };
    timings_print(page, groups, COUNT_OF(groups), NULL);
    timings_free(&summary.gpu);
    timings_free(&summary.api);
    timings_free(&summary.openacc);
    timings_free(&summary.openmp);
    if (gpu) {
        print_system(page, device);
        print_unified(page, device);
    }
}

void print_summary(struct page *page)
{
    print_table(page, ALL_DEVICES);
}

void print_summary_per_gpu(struct page *page)
{
    vec_each (device, &page->process->devices) {
        if (device != process_device(page->process, device->id))
            continue;
        page_end(page);
        page_banner(page, "Device \"%s\"", page_device(page, device->id));
        print_table(page, device->id);
    }
}
