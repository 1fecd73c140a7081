#include "analysis/live.h"

#include "analysis/busy_sampled.h"
#include "analysis/columns.h"
#include "profile/names.h"
#include "profile/progress.h"
#include "profile/scan.h"
#include "profile/unmatched.h"
#include "table/units.h"

#define WINDOW_NS NS_PER_S
#define LAG_NS (250 * NS_PER_MS) /* Records take a while to reach the file. */
#define SUSPICIOUS_NS (2 * NS_PER_S)
#define LONGEST_DOUBT_NS (10 * NS_PER_S) /* A stream that is stuck has been marked so by then. */
#define MOST_SUSPECTS 3
#define REPLAYS (-2) /* In place of a kernel's name. */

struct span {
    int64_t gpu, start, end;
};

struct second {
    const struct profile *profile;
    int64_t from, to;
    VEC(struct span) spans;
    struct tallies kernels; /* Those that ended in it, or, lacking times, were launched in it. */
    struct idmap gpu_numbers;
    VEC(struct sampled_gpu) gpus;
};

static int64_t gpu_of(const struct process *process, int64_t device)
{
    const struct device_row *known = process_device(process, device);
    return known ? known->uuid : 0;
}

static struct sampled_gpu *sampled_of(struct second *second, int64_t gpu)
{
    size_t number = idmap_number(&second->gpu_numbers, gpu);
    return number < second->gpus.count ? &second->gpus.at[number] : vec_add(&second->gpus);
}

static void add_span(struct second *second, const struct process *process, int64_t device, int64_t start,
                     int64_t end)
{
    struct span span = {gpu_of(process, device), max64(start, second->from), min64(end, second->to)};
    if (span.start >= span.end)
        return;
    vec_push(&second->spans, span);
    sampled_of(second, span.gpu);
}

static void add_to_table(struct second *second, const struct batch *batch, const void *row)
{
    const struct stratum *stratum = process_stratum(batch->process, batch->kind, row);
    if (batch->kind == ROW_KERNEL) {
        tally_add_work(tallies_get(&second->kernels, ((const struct kernel_row *)row)->name), batch->process,
                       ROW_KERNEL, row);
    } else if (batch->kind == ROW_REPLAY && stratum && isnan(stratum->nodes_ns)) {
        tally_add_work(tallies_get(&second->kernels, REPLAYS), batch->process, ROW_REPLAY, row);
    }
}

static bool visit(void *context, const struct batch *batch)
{
    struct second *second = context;
    for (size_t i = 0; i < batch->count; i++) {
        const struct work_row *work = batch_row(batch, i);
        int64_t time = work_has_flag(work, WORK_COUNTED) ? work_sampling(batch->kind, work)->issued : UNKNOWN;
        if (tally_span(work->start, work->end) != UNKNOWN) {
            add_span(second, batch->process, work->device, work->start, work->end);
            time = work->end;
        }
        if (time < second->from || time >= second->to)
            continue;
        add_to_table(second, batch, work);
        if (batch->process->sampled)
            sampled_gpu_add(sampled_of(second, gpu_of(batch->process, work->device)),
                            &(struct batch){batch->process, batch->kind, work, 1});
    }
    return true;
}

static struct live_head *head_of(const struct live *live, size_t process, int64_t stream)
{
    vec_each (head, &live->heads)
        if (head->process == process && head->stream == stream)
            return head;
    return NULL;
}

struct following {
    const struct profile *profile;
    struct live *fresh;
};

/* A stream runs in order, so its oldest unfinished launch is running, or waiting for another stream. */
static bool take_unfinished(void *context, const struct batch *batch)
{
    const struct following *following = context;
    const struct process *process = batch->process;
    const struct kernel_row *kernels = batch->rows;
    struct live *fresh = following->fresh;
    for (const struct kernel_row *kernel = kernels; kernel < kernels + batch->count; kernel++) {
        if (!work_has_flag(AS_WORK(kernel), WORK_UNFINISHED) || work_is_timed(AS_WORK(kernel)) ||
            !progress_may_be_stuck(process->progress, AS_WORK(kernel)))
            continue;
        if (kernel->issued != UNKNOWN)
            fresh->doubt_from = min64(fresh->doubt_from, kernel->issued);
        struct live_head *head = head_of(fresh, process->number, kernel->stream);
        if (!head) {
            vec_push(&fresh->heads,
                     (struct live_head){process->number, kernel->stream, kernel->correlation, kernel->node,
                                        .device = kernel->device, kernel->name, 1});
        } else if (process_is_light(following->profile, process)) {
            head->correlation = min64(head->correlation, kernel->correlation);
            head->name = head->name == kernel->name ? head->name : 0;
            head->among++;
        }
    }
    return true;
}

static void find_heads(const struct profile *profile, int64_t doubt_from, struct live *fresh)
{
    struct following following = {profile, fresh};
    vec_each (process, &profile->processes) {
        /* With no chunks to read, a scan delivers the launches that have no kernel row. */
        struct scan scan = {KIND_BIT(ROW_KERNEL), .from = doubt_from, .to = INT64_MAX,
                            .visit = take_unfinished, .context = &following};
        if (!progress_has_stalls((*process)->progress))
            scan.first_chunk = scan.end_chunk = SIZE_MAX;
        scan_process(profile, *process, &scan);
    }
}

static char *describe_head(const struct profile *profile, const struct live_head *head, int64_t now)
{
    const struct process *process = profile->processes.at[head->process];
    struct error what;
    if (!unmatched_are_exact(profile, process))
        error_set(&what, "a kernel that cannot be told with this CUPTI");
    else if (head->name || head->among == 1)
        error_set(&what, "%s", names_short(profile, head->name));
    else
        error_set(&what, "one of %s launches", units_count(head->among).text);
    return must_asprintf("Unfinished for over %s: %s, stream %s of process %s",
                         units_ns(now - head->since).text, what.text,
                         units_show(UNIT_ID, &(struct cell){head->stream != UNKNOWN, {head->stream}}).text,
                         units_show(UNIT_ID, &(struct cell){true, {process->info.pid}}).text);
}

char *live_describe_stuck(const struct profile *profile, int64_t stream, int64_t ns)
{
    struct live fresh = {0};
    char *text = NULL;
    find_heads(profile, 0, &fresh);
    vec_each (head, &fresh.heads)
        if (head->stream == stream && !text)
            text = describe_head(profile, head, ns);
    live_free(&fresh);
    return text;
}

static void follow_unfinished(struct live *live, struct second *second, int64_t now, struct report *report)
{
    struct live fresh = {live->order, .doubt_from = max64(now - LONGEST_DOUBT_NS, live->doubt_from)};
    int suspects = 0;
    find_heads(second->profile, live->doubt_from, &fresh);
    vec_each (head, &fresh.heads) {
        const struct live_head *old = head_of(live, head->process, head->stream);
        head->since =
            old && old->correlation == head->correlation && old->node == head->node ? old->since : now;
        add_span(second, second->profile->processes.at[head->process], head->device, head->since, now);
        if (now - head->since >= SUSPICIOUS_NS && suspects++ < MOST_SUSPECTS)
            vec_push(&report->headlines, describe_head(second->profile, head, now));
    }
    live_free(live);
    *live = fresh;
}

static int by_gpu_and_start(const void *a, const void *b)
{
    const struct span *first = a, *second = b;
    return first->gpu != second->gpu ? compare64(first->gpu, second->gpu)
                                     : compare64(first->start, second->start);
}

/* The mean over the GPUs that had any work. */
static struct shown busy_share(struct second *second)
{
    int64_t *timed_ns = must_calloc(second->gpus.count + 1, sizeof *timed_ns), covered = 0;
    struct figure all = {0};
    vec_sort(&second->spans, by_gpu_and_start);
    vec_each (span, &second->spans) {
        if (span == second->spans.at || span->gpu != span[-1].gpu)
            covered = 0;
        timed_ns[idmap_get(&second->gpu_numbers, span->gpu)] +=
            max64(span->end - max64(span->start, covered), 0);
        covered = max64(covered, span->end);
    }
    for (size_t i = 0; i < second->gpus.count; i++)
        estimate_join_figures(&all, sampled_gpu_finish(&second->gpus.at[i], timed_ns[i], WINDOW_NS));
    free(timed_ns);
    return estimate_share(all, max64((int64_t)second->gpus.count, 1) * WINDOW_NS);
}

static const char *name_of(const struct profile *profile, const struct tally *kernel)
{
    return kernel->key == REPLAYS ? "[graph replays, timed as a whole]" : names_short(profile, kernel->key);
}

struct ordering {
    const struct profile *profile;
    enum live_order order;
};

static int in_order(const void *a, const void *b, void *context)
{
    const struct ordering *ordering = context;
    const struct tally *first = a, *second = b;
    int order = 0;
    if (ordering->order == LIVE_BY_LAUNCHES)
        order = compare64(second->calls, first->calls);
    else if (ordering->order == LIVE_BY_MEDIAN)
        order = compare64(tally_quantile(second, 0.5), tally_quantile(first, 0.5));
    else if (ordering->order == LIVE_BY_NAME)
        order = strcmp(name_of(ordering->profile, first), name_of(ordering->profile, second));
    return order ? order : tally_compare(a, b);
}

static void add_kernels(struct second *second, enum live_order order, struct report *report)
{
    const struct column columns[] = {{"share", "Share", UNIT_SHARE},
                                     MARK_COLUMN(second->profile),
                                     {"calls", "Launches", UNIT_COUNT},
                                     {"median_ns", "Median", UNIT_NS},
                                     {"name", "Kernel", UNIT_TEXT}};
    struct table *table = report_add_table(report, "kernels", "Kernels", columns, COUNT_OF(columns));
    int64_t total = max64(tallies_total_ns(&second->kernels), 1);
    if (second->kernels.items.count)
        qsort_r(second->kernels.items.at, second->kernels.items.count, sizeof(struct tally), in_order,
                &(struct ordering){second->profile, order});
    vec_each (kernel, &second->kernels.items) {
        struct figure time = tally_figure(kernel);
        table_real(table, time.ns == UNKNOWN ? NAN : (double)time.ns / (double)total);
        table_text(table, estimate_mark(time).text);
        table_int(table, kernel->calls);
        table_int(table, tally_quantile(kernel, 0.5));
        table_text(table, name_of(second->profile, kernel));
    }
}

void live_report(struct live *live, const struct profile *profile, int64_t now, struct report *report)
{
    struct second second = {profile, now - LAG_NS - WINDOW_NS, now - LAG_NS};
    scan_profile(profile, &(struct scan){.kinds = GPU_TIME_KINDS,
                                         .own_time = true,
                                         .from = second.from,
                                         .to = second.to,
                                         .visit = visit,
                                         .context = &second});
    size_t first_line = report->headlines.count;
    (void)vec_add(&report->headlines);
    follow_unfinished(live, &second, now, report);
    int64_t launches = 0, dropped = 0;
    vec_each (kernel, &second.kernels.items)
        launches += kernel->key == REPLAYS ? 0 : kernel->calls;
    vec_each (process, &profile->processes)
        dropped += (*process)->dropped;
    report->headlines.at[first_line] =
        must_asprintf("GPU busy %s, %s launches/s", busy_share(&second).text, units_count(launches).text);
    if (dropped)
        vec_push(&report->headlines, must_asprintf("%s records dropped so far", units_count(dropped).text));
    add_kernels(&second, live->order, report);
    tallies_free(&second.kernels);
    vec_free(&second.spans);
    vec_free(&second.gpus);
    idmap_free(&second.gpu_numbers);
}

void live_free(struct live *live)
{
    vec_free(&live->heads);
}
