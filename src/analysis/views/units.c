#include "analysis/counter_tables.h"
#include "analysis/view.h"
#include "base/real.h"
#include "profile/names.h"

#include <math.h>

#define OF_PEAK ".avg.pct_of_peak_sustained_elapsed"
#define SECTOR_BYTES 32
#define SCREEN_KERNELS 2

static const struct {
    const char *key, *title, *metric;
} units[] = {{"issue", "Instruction issue", "sm__issue_active" OF_PEAK},
             {"fma", "FP32 and multiply", "sm__pipe_fma_cycles_active" OF_PEAK},
             {"alu", "Integer and logic", "sm__inst_executed_pipe_alu" OF_PEAK},
             {"fp64", "FP64", "sm__inst_executed_pipe_fp64" OF_PEAK},
             {"special", "Special functions", "sm__inst_executed_pipe_xu" OF_PEAK},
             {"tensor", "Tensor cores", "sm__pipe_tensor_cycles_active" OF_PEAK},
             {"load_store", "Loads and stores", "sm__inst_executed_pipe_lsu" OF_PEAK},
             {"l1", "L1 and shared memory", "l1tex__throughput" OF_PEAK},
             {"l2", "L2 cache", "lts__throughput" OF_PEAK},
             {"dram", "DRAM", "dram__throughput" OF_PEAK}};

/* Each is the mean of a launch, times `scale`. */
static const struct {
    struct column column;
    const char *metric;
    double scale;
} figures[] = {
    {{"duration_ns", "Launch", UNIT_NS}, "gpu__time_duration.sum", 1},
    {{"global_read_bytes", "Loads", UNIT_BYTES}, "gld_transactions", SECTOR_BYTES},
    {{"global_write_bytes", "Stores", UNIT_BYTES}, "gst_transactions", SECTOR_BYTES},
    {{"local_read_bytes", "Local loads", UNIT_BYTES, COLUMN_DATA_ONLY},
     "local_load_transactions",
     SECTOR_BYTES},
    {{"local_write_bytes", "Local stores", UNIT_BYTES, COLUMN_DATA_ONLY},
     "local_store_transactions",
     SECTOR_BYTES},
    {{"shared_read_wavefronts", "Shared loads' passes", UNIT_COUNT, COLUMN_DATA_ONLY},
     "shared_load_transactions",
     1},
    {{"shared_write_wavefronts", "Shared stores' passes", UNIT_COUNT, COLUMN_DATA_ONLY},
     "shared_store_transactions",
     1},
    {{"bank_conflicts", "Bank conflicts", UNIT_COUNT, COLUMN_DATA_ONLY}, "l1_shared_bank_conflict", 1},
    {{"l1_hit_rate", "L1 hits", UNIT_SHARE}, "tex_cache_hit_rate", 0.01},
    {{"l2_read_bytes", "L2 reads", UNIT_BYTES, COLUMN_OPTIONAL}, "l2_tex_read_transactions", SECTOR_BYTES},
    {{"l2_write_bytes", "L2 writes", UNIT_BYTES, COLUMN_OPTIONAL}, "l2_tex_write_transactions", SECTOR_BYTES},
    {{"l2_hit_rate", "L2 hits", UNIT_SHARE}, "l2_tex_hit_rate", 0.01},
    {{"dram_read_bytes", "DRAM reads", UNIT_BYTES}, "dram_read_bytes", 1},
    {{"dram_write_bytes", "DRAM writes", UNIT_BYTES}, "dram_write_bytes", 1},
};

/* The list of metrics has the figures, and then the units. */
static double mean_of(const struct kernel_metrics *kernel, size_t metric)
{
    return kernel->spread[metric].total / (double)kernel->spread[metric].launches;
}

static int longest_first(const void *a, const void *b)
{
    double first = fmax(mean_of(a, 0), 0), second = fmax(mean_of(b, 0), 0);
    return first != second ? (first < second) - (first > second)
                           : compare64(((const struct kernel_metrics *)a)->name,
                                       ((const struct kernel_metrics *)b)->name);
}

static void add_traffic(const struct profile *profile, const struct kernel_metrics_list *found,
                        struct report *report)
{
    struct column columns[COUNT_OF(figures) + 3] = {{"kernel", "Kernel", UNIT_TEXT, COLUMN_DATA_ONLY},
                                                    {"device", "GPU", UNIT_ID, COLUMN_DATA_ONLY}};
    for (size_t i = 0; i < COUNT_OF(figures); i++)
        columns[i + 2] = figures[i].column;
    columns[COUNT_OF(columns) - 1] = (struct column){"short_name", "Kernel", UNIT_TEXT};
    struct table *table =
        report_add_table(report, "traffic", "Memory traffic of a launch", columns, COUNT_OF(columns));
    vec_each (kernel, &found->kernels) {
        table_text(table, names_full(profile, kernel->name));
        table_int(table, kernel->device);
        for (size_t i = 0; i < COUNT_OF(figures); i++) {
            double value = mean_of(kernel, i) * figures[i].scale;
            if (figures[i].column.unit == UNIT_SHARE)
                table_real(table, value);
            else
                table_int(table, value >= 0 ? real_to_int(round(value)) : UNKNOWN);
        }
        table_text(table, names_short(profile, kernel->name));
    }
}

static void add_units(const struct profile *profile, const struct kernel_metrics_list *found,
                      struct report *report)
{
    static const struct column columns[] = {{"kernel", "Kernel", UNIT_TEXT, COLUMN_DATA_ONLY},
                                            {"device", "GPU", UNIT_ID, COLUMN_DATA_ONLY},
                                            {"share", "Of peak", UNIT_SHARE},
                                            {"unit", "Unit", UNIT_TEXT, COLUMN_DATA_ONLY},
                                            {"title", "Unit", UNIT_TEXT},
                                            {"short_name", "Kernel", UNIT_TEXT}};
    struct table *table = report_add_table(report, "units", "Each unit's use", columns, COUNT_OF(columns));
    table->screen_rows = SCREEN_KERNELS * COUNT_OF(units);
    bool lacking = false;
    vec_each (kernel, &found->kernels) {
        for (size_t i = 0; i < COUNT_OF(units); i++) {
            double percent = mean_of(kernel, COUNT_OF(figures) + i);
            lacking |= isnan(percent);
            table_text(table, names_full(profile, kernel->name));
            table_int(table, kernel->device);
            table_real(table, percent / 100);
            table_text(table, units[i].key);
            table_text(table, units[i].title);
            table_text(table, names_short(profile, kernel->name));
        }
    }
    if (lacking)
        report_note(
            report, NOTE_INFO,
            "Some of these counters were not recorded. `warpspy inspect` and `-m inspect` record all.");
}

static bool build(const struct profile *profile, struct report *report, struct error *err)
{
    struct metric_list list = {0};
    struct kernel_metrics_list found;
    for (size_t i = 0; i < COUNT_OF(figures) + COUNT_OF(units); i++)
        if (!metric_list_add(
                &list, i < COUNT_OF(figures) ? figures[i].metric : units[i - COUNT_OF(figures)].metric, err))
            out_of_memory();
    counters_by_kernel(profile, &list, &found);
    vec_sort(&found.kernels, longest_first);
    report->has_several = true;
    add_traffic(profile, &found, report);
    add_units(profile, &found, report);
    if (!found.kernels.count)
        counter_tables_note_coverage(profile, 0, report);
    counters_by_kernel_free(&found);
    metric_list_free(&list);
    return true;
}

const struct view view_units = {
    "units", "Each kernel's memory traffic, hit rates and use of units; needs counters", build};
