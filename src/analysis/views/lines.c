/* GPU time, and time spent waiting for the GPU, by the source line that asked for it. */
#include "analysis/columns.h"
#include "analysis/health.h"
#include "analysis/view.h"
#include "analysis/waits.h"
#include "profile/names.h"
#include "profile/scan.h"
#include "profile/stacks.h"

#include <math.h>

#define SCREEN_ROWS 25
#define WAITING_ROWS 10 /* At most so many more are shown for their share of the waiting. */

struct line {
    int64_t frame; /* One of the frames at this line; 0 for work without a stack. */
    int64_t kernels, transfers, gpu_ns, waits, wait_ns;
    struct estimate time;
    struct idmap ns_by_kernel;
};

struct line_sums {
    const struct profile *profile;
    struct idmap by_stack;
    struct pool places;
    VEC(struct line) lines;
    int64_t gpu_ns, wait_ns;
};

static struct line *line_of(struct line_sums *sums, int64_t stack)
{
    int64_t number = idmap_get(&sums->by_stack, stack);
    if (number == UNKNOWN) {
        int64_t frame = stacks_user_frame(sums->profile, stack);
        struct stack_place place = stacks_place(sums->profile, frame);
        number = (int64_t)pool_add(&sums->places, &place, sizeof place);
        if ((size_t)number == sums->lines.count)
            vec_push(&sums->lines, (struct line){.frame = frame});
        idmap_put(&sums->by_stack, stack, number);
    }
    return &sums->lines.at[number];
}

static void add_work(struct line_sums *sums, const struct batch *batch, const void *row)
{
    struct line *line = line_of(sums, AS_WORK(row)->stack);
    estimate_add(&line->time, batch->process, batch->kind, row);
    if (batch->kind != ROW_KERNEL) {
        line->transfers += batch->kind == ROW_REPLAY ? 0 : work_count(batch->kind, row);
        return;
    }
    int64_t name = ((const struct kernel_row *)row)->name,
            ns = estimate_row_ns(batch->process, ROW_KERNEL, row);
    line->kernels++;
    if (ns != UNKNOWN)
        idmap_put(&line->ns_by_kernel, name, max64(max64(idmap_get(&line->ns_by_kernel, name), 0) + ns, 0));
}

static void add_wait(void *context, const struct api_row *call)
{
    if (!call->stack)
        return;
    struct line_sums *sums = context;
    struct line *line = line_of(sums, call->stack);
    sums->wait_ns += call->end - call->start;
    line->waits++;
    line->wait_ns += call->end - call->start;
}

static bool visit(void *context, const struct batch *batch)
{
    for (size_t i = 0; i < batch->count; i++)
        add_work(context, batch, batch_row(batch, i));
    return true;
}

static int by_time(const void *a, const void *b)
{
    const struct line *first = a, *second = b;
    int order = compare64(second->gpu_ns, first->gpu_ns);
    order = order ? order : compare64(second->wait_ns, first->wait_ns);
    return order ? order : compare64(first->frame, second->frame);
}

static int64_t top_kernel(const struct line *line)
{
    struct idmap_slot top = {0, UNKNOWN};
    for (size_t i = 0; i < line->ns_by_kernel.capacity; i++)
        top = line->ns_by_kernel.slots[i].value > top.value ? line->ns_by_kernel.slots[i] : top;
    return top.key;
}

static void add_row(struct table *table, const struct line_sums *sums, const struct line *line)
{
    const struct profile *profile = sums->profile;
    int64_t kernel = top_kernel(line);
    columns_put_line(table, profile, line->frame);
    struct figure time = estimate_figure(&line->time);
    columns_put_figure(table, time);
    table_real(table, sums->gpu_ns && time.ns != UNKNOWN ? (double)line->gpu_ns / (double)sums->gpu_ns : NAN);
    table_int(table, line->kernels);
    table_int(table, line->transfers);
    table_int(table, line->waits);
    table_int(table, line->wait_ns);
    table_text(table, kernel ? names_short(profile, kernel) : NULL);
    columns_put_estimate(table, time);
}

static bool build(const struct profile *profile, struct report *report, struct error *err)
{
    const struct column columns[] = {
        LINE_COLUMNS(0),
        {"gpu_ns", "GPU time", UNIT_NS},
        MARK_COLUMN(profile),
        {"share", "Share", UNIT_SHARE},
        {"kernels", "Kernels", UNIT_COUNT},
        {"transfers", "Copies", UNIT_COUNT},
        {"waits", "Waits", UNIT_COUNT},
        {"wait_ns", "Waited", UNIT_NS},
        {"top_kernel", "Top kernel", UNIT_TEXT, COLUMN_OPTIONAL},
        ESTIMATE_COLUMNS,
    };
    (void)err;
    struct line_sums sums = {.profile = profile};
    scan_profile(profile,
                 &(struct scan){.kinds = GPU_TIME_KINDS, .own_time = true, .visit = visit, .context = &sums});
    waits_each(profile, add_wait, &sums);
    vec_each (line, &sums.lines) {
        line->gpu_ns = estimate_ns(&line->time);
        sums.gpu_ns += line->gpu_ns;
    }
    vec_sort(&sums.lines, by_time);
    struct table *table =
        report_add_table(report, "lines", "GPU time by source line", columns, COUNT_OF(columns));
    bool has_stacks = sums.lines.count > 1 || (sums.lines.count && sums.lines.at[0].frame);
    vec_each (line, &sums.lines) {
        if (line >= sums.lines.at + SCREEN_ROWS && line->wait_ns <= sums.wait_ns / WAITING_ROWS)
            table_next_is_minor(table);
        if (has_stacks)
            add_row(table, &sums, line);
        idmap_free(&line->ns_by_kernel);
    }
    if (!has_stacks)
        report_note(report, NOTE_INFO, "No GPU work has a stack. Record with `warpspy --stacks PROGRAM`.");
    else
        health_note_estimates(profile, report);
    vec_free(&sums.lines);
    idmap_free(&sums.by_stack);
    pool_free(&sums.places);
    return true;
}

const struct view view_lines = {"lines", "GPU time by the source line that launched it", build};
