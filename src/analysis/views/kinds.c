/* Kernel time by what the kernels do. */
#include "analysis/kinds.h"
#include "analysis/columns.h"
#include "analysis/explain/step_kernels.h"
#include "analysis/explain/time_use.h"
#include "analysis/health.h"
#include "analysis/summary/totals.h"
#include "analysis/view.h"
#include "profile/names.h"
#include "profile/scan.h"

#include <math.h>

#define KERNEL_ROWS 12

struct kind {
    enum kernel_kind kind;
    struct estimate time, steady;
    int64_t calls, kernels, plain_fp32_ns;
    int64_t top; /* The name of the kernel that takes most. */
};

static void add_steps(void *steady, const struct time_use *use)
{
    step_kernels_add(steady, &use->steps);
}

static int by_time(const void *a, const void *b)
{
    const struct kind *first = a, *second = b;
    int order = compare64(estimate_ns(&second->steady), estimate_ns(&first->steady));
    order = order ? order : compare64(estimate_ns(&second->time), estimate_ns(&first->time));
    return order ? order : compare64(first->kind, second->kind);
}

static void put_time(struct table *table, struct figure time, int64_t all_ns)
{
    table_real(table, time.ns == UNKNOWN ? NAN : (double)time.ns / (double)all_ns);
    columns_put_figure(table, time);
}

static void add_kinds(struct report *report, const struct totals *totals, const struct kernel_class *classes)
{
    struct step_kernels steady = {0};
    struct report unshown = {0};
    if (report_wants(report, "kinds"))
        time_use_some(totals->profile, EXCERPT_QUICK, NULL, &unshown, add_steps, &steady);
    report_free(&unshown);
    const struct column columns[] = {
        {"kind", "Kind", UNIT_TEXT},
        {"steady_share", "Of a step", UNIT_SHARE, steady.ns ? 0 : COLUMN_DATA_ONLY},
        {"step_ns", "In a step", UNIT_NS, COLUMN_OPTIONAL},
        {"step_error", "Error", UNIT_TEXT,
         COLUMN_SCREEN_ONLY | (steady.ns && totals->profile->sampled ? 0 : COLUMN_DATA_ONLY)},
        {"share", steady.ns ? "Of the run" : "Share", UNIT_SHARE},
        {"total_ns", "Total", UNIT_NS},
        MARK_COLUMN(totals->profile),
        {"calls", "Calls", UNIT_COUNT},
        {"kernels", "Kernels", UNIT_COUNT},
        {"plain_fp32_ns", "FP32 without tensor cores", UNIT_NS, COLUMN_DATA_ONLY},
        {"top_kernel", "Top kernel", UNIT_TEXT},
        ESTIMATE_COLUMNS,
        {"step_error_ns", "Error in a step", UNIT_NS, COLUMN_DATA_ONLY}};
    struct kind kinds[KERNEL_KIND_COUNT] = {0};
    vec_each (kernel, &totals->kernels.items) {
        struct kernel_class class = classes[kernel - totals->kernels.items.at];
        struct kind *kind = &kinds[class.kind];
        kind->kind = class.kind;
        kind->top = kind->kernels++ ? kind->top : kernel->key;
        struct estimate time = tally_estimate(kernel);
        estimate_merge(&kind->time, &time, 1);
        kind->calls += kernel->calls;
        kind->plain_fp32_ns += class.traits & TRAIT_PLAIN_FP32 ? tally_ns(kernel) : 0;
    }
    vec_each (kernel, &steady.kernels.items) {
        struct kind *kind = &kinds[kinds_classify(names_full(totals->profile, kernel->key)).kind];
        kind->top = estimate_ns(&kind->steady) ? kind->top : kernel->key;
        struct estimate time = tally_estimate(kernel);
        estimate_merge(&kind->steady, &time, 1);
    }
    tallies_free(&steady.kernels);
    qsort(kinds, COUNT_OF(kinds), sizeof *kinds, by_time);
    struct table *table =
        report_add_table(report, "kinds", "Kernel time by kind", columns, COUNT_OF(columns));
    for (const struct kind *kind = kinds; kind < kinds + COUNT_OF(kinds); kind++) {
        if (!kind->kernels)
            continue;
        table_text(table, kinds_key(kind->kind));
        struct figure step = steady.ns ? estimate_part(estimate_figure(&kind->steady), steady.steps)
                                       : (struct figure){UNKNOWN, UNKNOWN};
        table_real(table, step.ns == UNKNOWN ? NAN : (double)estimate_ns(&kind->steady) / (double)steady.ns);
        columns_put_figure(table, step);
        struct figure time = estimate_known_figure(&kind->time);
        put_time(table, time, totals_kernel_ns(totals));
        table_int(table, kind->calls);
        table_int(table, kind->kernels);
        table_int(table, time.calls ? kind->plain_fp32_ns : UNKNOWN);
        table_text(table, names_short(totals->profile, kind->top));
        columns_put_estimate(table, time);
        table_int(table, step.error_ns);
    }
}

static void add_kernels(struct report *report, const struct totals *totals,
                        const struct kernel_class *classes)
{
    const struct column columns[] = {{"name", "Full name", UNIT_TEXT, COLUMN_DATA_ONLY},
                                     {"kind", "Kind", UNIT_TEXT},
                                     {"share", "Share", UNIT_SHARE},
                                     {"total_ns", "Total", UNIT_NS},
                                     MARK_COLUMN(totals->profile),
                                     {"calls", "Calls", UNIT_COUNT},
                                     {"generated", "Generated", UNIT_FLAG, COLUMN_DATA_ONLY},
                                     {"short_name", "Kernel", UNIT_TEXT},
                                     ESTIMATE_COLUMNS};
    struct table *table =
        report_add_table(report, "kernel_kinds", "The kind of each kernel", columns, COUNT_OF(columns));
    table->screen_rows = KERNEL_ROWS;
    int64_t all_ns = totals_kernel_ns(totals);
    vec_each (kernel, &totals->kernels.items) {
        struct kernel_class class = classes[kernel - totals->kernels.items.at];
        table_text(table, names_full(totals->profile, kernel->key));
        table_text(table, kinds_key(class.kind));
        put_time(table, tally_figure(kernel), all_ns);
        table_int(table, kernel->calls);
        table_int(table, (class.traits & TRAIT_GENERATED) != 0);
        table_text(table, names_short(totals->profile, kernel->key));
        columns_put_estimate(table, tally_figure(kernel));
    }
}

static bool build(const struct profile *profile, struct report *report, struct error *err)
{
    (void)err;
    struct totals *totals = totals_count(profile, KIND_BIT(ROW_KERNEL) | KIND_BIT(ROW_REPLAY));
    size_t count = totals->kernels.items.count;
    struct kernel_class *classes = must_calloc(count + 1, sizeof *classes);
    for (size_t i = 0; i < count; i++)
        classes[i] = kinds_classify(names_full(profile, totals->kernels.items.at[i].key));
    add_kinds(report, totals, classes);
    add_kernels(report, totals, classes);
    if (!count)
        health_note_empty(profile, report, "kernels", "the profile holds none");
    int64_t in_replays = totals_kernel_ns(totals) - tallies_total_ns(&totals->kernels);
    if (in_replays)
        report_note(report, NOTE_INFO, "Graphs that were timed as a whole take the other %s.",
                    units_share((double)in_replays / (double)totals_kernel_ns(totals)).text);
    health_note_estimates(profile, report);
    free(classes);
    totals_free(totals);
    return true;
}

const struct view view_kinds = {"kinds", "Kernel time by kind: GEMM, attention, elementwise and so on",
                                build};
