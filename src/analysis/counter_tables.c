#include "analysis/counter_tables.h"

#include "analysis/health.h"
#include "analysis/sampling.h"
#include "analysis/summary/totals.h"
#include "analysis/view.h"
#include "base/text.h"
#include "profile/filter.h"
#include "profile/names.h"
#include "profile/scan.h"
#include "table/units.h"

#include <math.h>
#include <stdio.h>

#define SUMMARY_ROWS 28
#define TELLING_ROWS 11
#define SUMMARY_SOURCE_ROWS 10
#define NAMES_IN_TITLE 6

enum unit counter_tables_unit(const struct metric *metric)
{
    static const enum unit units[] = {
        [METRIC_COUNT] = UNIT_COUNT,  [METRIC_BYTES] = UNIT_BYTES, [METRIC_BYTES_PER_S] = UNIT_BYTES_PER_S,
        [METRIC_PERCENT] = UNIT_REAL, [METRIC_RATIO] = UNIT_REAL,  [METRIC_LEVEL] = UNIT_COUNT,
        [METRIC_NS] = UNIT_NS,        [METRIC_PER_S] = UNIT_REAL};
    return units[metric->unit];
}

struct cell counter_tables_cell(const struct metric *metric, double value)
{
    if (table_cell_type(counter_tables_unit(metric)) == CELL_REAL)
        return (struct cell){.known = isfinite(value), .real = value};
    bool fits = fabs(value) < 0x1p63;
    return (struct cell){.known = fits, .integer = fits ? llround(value) : UNKNOWN};
}

static const char *first_fact(const struct profile *profile, const char *key)
{
    const char *fact = NULL;
    vec_each (process, &profile->processes)
        fact = fact ? fact : process_fact(profile, *process, key);
    return fact;
}

static void note_mode(const struct profile *profile, struct report *report)
{
    const char *mode = first_fact(profile, METRIC_MODE_FACT),
               *passes = first_fact(profile, METRIC_PASSES_FACT);
    if (!mode || !passes)
        return;
    if (text_equals(mode, METRIC_MODE_ROTATE))
        report_note(
            report, NOTE_INFO,
            "The %s passes were rotated over successive launches of the same kernel and shape. Each "
            "value stands for %s launches, is listed under the last, and is right only if they did the "
            "same work.",
            passes, passes);
    else if (!text_equals(mode, METRIC_MODE_ONE_PASS))
        report_note(report, NOTE_INFO, "These counters took %s passes, by %s replay.", passes, mode);
}

/* One note for each caveat, naming all that share it. */
static void note_caveats(const struct metric_list *list, struct report *report)
{
    struct pool said = {0};
    for (size_t i = 0; i < list->count; i++) {
        const char *caveat = list->at[i].metric.caveat;
        size_t before = said.items.count;
        if (!caveat || pool_add(&said, caveat, strlen(caveat)) < before)
            continue;
        char *names = must_strdup(list->at[i].asked);
        for (size_t j = i + 1; j < list->count; j++) {
            if (!list->at[j].metric.caveat || !text_equals(list->at[j].metric.caveat, caveat))
                continue;
            char *longer = must_asprintf("%s, %s", names, list->at[j].asked);
            free(names);
            names = longer;
        }
        report_note(report, NOTE_INFO, "Approximate: %s (%s).", names, caveat);
        free(names);
    }
    pool_free(&said);
}

struct table *counter_tables_add(const struct profile *profile, const struct metric_list *list,
                                 struct report *report, const char *key, const char *title,
                                 const struct column *columns, size_t column_count)
{
    /* An imported file holds the old hardware's own values. */
    bool mapped = first_fact(profile, METRIC_NAMES_FACT);
    struct error heading;
    size_t marked = 0;
    error_set(&heading, "%s", title);
    for (size_t i = 0; mapped && i < list->count && marked <= NAMES_IN_TITLE; i++)
        if (list->at[i].metric.caveat && ++marked)
            error_set(&heading, "%s%s %s", heading.text, marked == 1 ? ". Approximate:" : ",",
                      marked > NAMES_IN_TITLE ? "and more" : list->at[i].asked);
    if (mapped)
        note_caveats(list, report);
    note_mode(profile, report);
    return report_add_table(report, key, heading.text, columns, column_count);
}

void counter_tables_note_coverage(const struct profile *profile, int64_t measured, struct report *report)
{
    int64_t kernels = 0;
    vec_each (process, &profile->processes)
        kernels += (*process)->rows[ROW_KERNEL] + (int64_t)(*process)->unmatched.count;
    if (!measured)
        health_note_empty(profile, report, "counters",
                          !first_fact(profile, METRIC_NAMES_FACT)
                              ? "record with `warpspy -m overview PROGRAM`"
                          : first_fact(profile, METRIC_MODE_FACT)
                              ? "the launches that were chosen did not get all their passes"
                              : "no launch was measured");
    else if (measured < kernels && !filter_of(profile))
        report_note(report, NOTE_INFO, "%s of %s launches have counters.", units_count(measured).text,
                    units_count(kernels).text);
}

static void put_shown(struct table *table, const struct metric *metric, double value)
{
    struct cell cell = counter_tables_cell(metric, value);
    struct shown shown = units_show(counter_tables_unit(metric), &cell);
    if (metric->unit == METRIC_PERCENT && cell.known)
        snprintf(shown.text, sizeof shown.text, "%.2f%%", value);
    table_text(table, shown.text);
}

static void put_spread(struct table *table, const struct profile *profile,
                       const struct kernel_metrics *kernel, const struct asked_metric *item,
                       const struct metric_spread *spread)
{
    double values[] = {spread->least, spread->most, spread->total / (double)spread->launches};
    table_text(table, names_short(profile, kernel->name));
    table_text(table, names_full(profile, kernel->name));
    table_int(table, kernel->device);
    table_text(table, item->asked);
    table_text(table, metric_unit_name(item->metric.unit));
    table_int(table, spread->launches);
    for (size_t i = 0; i < COUNT_OF(values); i++) {
        put_shown(table, &item->metric, values[i]);
        table_real(table, values[i]);
    }
}

struct costed_kernel {
    const struct kernel_metrics *kernel;
    double ns;
};

static int by_cost(const void *a, const void *b)
{
    const struct costed_kernel *first = a, *second = b;
    return first->ns != second->ns ? (first->ns < second->ns ? 1 : -1)
                                   : compare64(first->kernel - second->kernel, 0);
}

/* A measured launch has no time but the counters' own, so each launch is taken to last as long as the mean.
 */
static double cost_of(const struct metric_list *list, const struct kernel_metrics *kernel,
                      const struct tally *all)
{
    if (all->times.count)
        return (double)histogram_mean(&all->times) * (double)all->calls;
    for (size_t i = 0; i < list->count; i++)
        if (list->at[i].metric.unit == METRIC_NS && kernel->spread[i].launches)
            return kernel->spread[i].total / (double)kernel->spread[i].launches * (double)all->calls;
    return 0;
}

/* To be freed. */
static struct costed_kernel *rank_kernels(const struct profile *profile, const struct metric_list *list,
                                          const struct kernel_metrics_list *found)
{
    struct costed_kernel *ranked = must_calloc(found->kernels.count + 1, sizeof *ranked);
    struct totals *totals = totals_count(profile, found->kernels.count ? KIND_BIT(ROW_KERNEL) : 0);
    for (size_t i = 0; i < found->kernels.count; i++) {
        const struct kernel_metrics *kernel = &found->kernels.at[i];
        ranked[i] = (struct costed_kernel){
            kernel, cost_of(list, kernel, tallies_get(&totals->kernels, kernel->name))};
    }
    totals_free(totals);
    qsort(ranked, found->kernels.count, sizeof *ranked, by_cost);
    return ranked;
}

/* Nsight Compute stores hundreds of values for a launch. Its importer puts the telling ones first. */
static size_t screen_rows(const struct profile *profile, size_t metrics, size_t rows)
{
    if (metrics < rows)
        return rows - rows % (size_t)max64((int64_t)metrics, 1);
    return profile->processes.at[0]->info.origin == ORIGIN_NCU && rows == SUMMARY_ROWS ? TELLING_ROWS
                                                                                       : metrics;
}

void counter_tables_by_kernel(const struct profile *profile, struct report *report, size_t rows)
{
    struct metric_list list = {0};
    struct kernel_metrics_list found;
    counters_asked(profile, &list);
    counters_by_kernel(profile, &list, &found);
    bool several_devices = false;
    int64_t measured = 0;
    vec_each (kernel, &found.kernels) {
        several_devices |= kernel->device != found.kernels.at[0].device;
        measured += kernel->launches;
    }
    const struct column columns[] = {
        {"short_name", "Kernel", UNIT_TEXT, COLUMN_SCREEN_ONLY},
        {"name", "Kernel", UNIT_TEXT, COLUMN_DATA_ONLY},
        {"device", "GPU", UNIT_ID, several_devices ? 0 : COLUMN_DATA_ONLY},
        {"metric", "Metric", UNIT_TEXT},
        {"unit", "Unit", UNIT_TEXT, COLUMN_DATA_ONLY},
        {"launches", "Launches", UNIT_COUNT},
        {"min_shown", "Min", UNIT_TEXT, COLUMN_SCREEN_ONLY},
        {"min", "Min", UNIT_REAL, COLUMN_DATA_ONLY},
        {"max_shown", "Max", UNIT_TEXT, COLUMN_SCREEN_ONLY},
        {"max", "Max", UNIT_REAL, COLUMN_DATA_ONLY},
        {"mean_shown", "Mean", UNIT_TEXT, COLUMN_SCREEN_ONLY},
        {"mean", "Mean", UNIT_REAL, COLUMN_DATA_ONLY},
    };
    struct table *table =
        counter_tables_add(profile, &list, report, "kernel_metrics",
                           "Counters by kernel, the costliest first", columns, COUNT_OF(columns));
    table->screen_rows = screen_rows(profile, list.count, rows);
    struct costed_kernel *ranked = rank_kernels(profile, &list, &found);
    for (size_t k = 0; k < found.kernels.count; k++)
        for (size_t i = 0; i < list.count; i++)
            put_spread(table, profile, ranked[k].kernel, &list.at[i], &ranked[k].kernel->spread[i]);
    free(ranked);
    counter_tables_note_coverage(profile, measured, report);
    counters_by_kernel_free(&found);
    metric_list_free(&list);
}

void counter_tables_summary(const struct profile *profile, struct report *report)
{
    struct error unused;
    int64_t counters = 0, pc_samples = 0;
    vec_each (process, &profile->processes) {
        counters += (*process)->rows[ROW_COUNTER];
        pc_samples += (*process)->rows[ROW_PC_SAMPLE];
    }
    bool asked = first_fact(profile, METRIC_NAMES_FACT);
    if (asked || counters)
        counter_tables_by_kernel(profile, report, SUMMARY_ROWS);
    if (asked && !counters)
        view_occupancy.build(profile, report, &unused);
    if (pc_samples || first_fact(profile, PC_SAMPLING_FACT))
        sampling_source(profile, report, SUMMARY_SOURCE_ROWS);
    if (first_fact(profile, GPU_METRICS_FACT))
        sampling_gpu_metrics(profile, report, SUMMARY_SOURCE_ROWS);
}
