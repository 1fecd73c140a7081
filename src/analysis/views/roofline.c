#include "analysis/explain/commands.h"
#include "analysis/explain/kernels.h"
#include "analysis/peaks.h"
#include "analysis/view.h"
#include "profile/names.h"

#include <inttypes.h>
#include <math.h>

#define SCREEN_ROWS 25

static const char *const precision_names[] = {"half", "single", "double"};

static double peak_bytes(const struct device_row *device)
{
    return device && device->memory_bytes_per_s > 0 ? (double)device->memory_bytes_per_s : NAN;
}

/* Fills two columns: one for scripts, and one for people. */
static void put_flops(struct table *table, double per_s)
{
    table_real(table, per_s);
    table_int(table, per_s >= 0 && per_s < 1e24 ? llround(per_s / 1e9) : UNKNOWN);
}

static const struct column kernel_columns[] = {
    {"total_ns", "Time", UNIT_NS},
    {"calls", "Calls", UNIT_COUNT, COLUMN_DATA_ONLY},
    {"device", "GPU", UNIT_ID, COLUMN_DATA_ONLY},
    {"precision", "Precision", UNIT_TEXT, COLUMN_OPTIONAL},
    {"flops_per_byte", "FLOP/byte", UNIT_REAL},
    {"flops_per_s", "FLOP/s", UNIT_REAL, COLUMN_DATA_ONLY},
    {"gigaflops", "GFLOP/s", UNIT_COUNT, COLUMN_SCREEN_ONLY},
    {"bytes_per_s", "DRAM", UNIT_BYTES_PER_S},
    {"peak_flops_per_s", "Peak FLOP/s", UNIT_REAL, COLUMN_DATA_ONLY},
    {"peak_bytes_per_s", "Peak DRAM", UNIT_BYTES_PER_S, COLUMN_DATA_ONLY},
    {"roof", "Roof", UNIT_TEXT},
    {"roof_share", "Of roof", UNIT_SHARE},
    {"bound", "Bound by", UNIT_TEXT, COLUMN_OPTIONAL},
    {"name", "Kernel", UNIT_TEXT, COLUMN_DATA_ONLY},
    {"short_name", "Kernel", UNIT_TEXT, COLUMN_SCREEN_ONLY},
};

/* Returns false, and adds nothing, if the kernel lacks the counters. */
static bool put_kernel(struct table *table, const struct profile *profile, const struct kernel_group *group)
{
    const double *counters = group->counters, *flops_of = counters + COUNTED_HALF_FLOPS;
    double seconds = counters[COUNTED_DURATION] / NS_PER_S, flops = 0;
    double bytes = counters[COUNTED_DRAM_READ_BYTES] + counters[COUNTED_DRAM_WRITE_BYTES];
    if (isnan(bytes) || isnan(flops_of[SINGLE]) || !(seconds > 0))
        return false;
    enum precision main = SINGLE;
    for (enum precision precision = 0; precision < PRECISIONS; precision++) {
        flops += fmax(flops_of[precision], 0);
        main = flops_of[precision] > flops_of[main] ? precision : main;
    }
    bool tensor = kernels_use_tensor_cores(group); /* The operation counters leave those out. */
    flops = tensor ? NAN : flops;
    double of_compute =
        tensor ? counters[COUNTED_TENSOR_PERCENT] / 100 : flops / seconds / peaks_plain(group->device, main);
    double of_memory = bytes / seconds / peak_bytes(group->device);
    bool placed = !isnan(of_compute + of_memory);
    table_int(table, group->total_ns);
    table_int(table, group->launches);
    table_int(table, group->longest.device);
    table_text(table, tensor ? "tensor" : precision_names[main]);
    table_real(table, bytes > 0 ? flops / bytes : NAN);
    put_flops(table, flops / seconds);
    table_real(table, bytes / seconds);
    table_real(table, tensor ? NAN : peaks_plain(group->device, main));
    table_real(table, peak_bytes(group->device));
    table_text(table, !placed ? NULL : of_memory >= of_compute ? "memory" : "compute");
    table_real(table, placed ? fmax(of_compute, of_memory) : NAN);
    table_text(table, kernels_bound(group));
    table_text(table, names_full(profile, group->longest.name));
    table_text(table, names_short(profile, group->longest.name));
    return true;
}

static const struct column roof_columns[] = {
    {"device", "GPU", UNIT_ID},
    {"precision", "Precision", UNIT_TEXT},
    {"peak_flops_per_s", "Peak FLOP/s", UNIT_REAL, COLUMN_DATA_ONLY},
    {"peak_gigaflops", "Peak GFLOP/s", UNIT_COUNT, COLUMN_SCREEN_ONLY},
    {"peak_bytes_per_s", "Peak DRAM", UNIT_BYTES_PER_S},
    {"ridge_flops_per_byte", "Ridge, FLOP/byte", UNIT_REAL},
};

static void add_roofs(struct report *report, const struct kernel_groups *groups, bool any)
{
    struct table *table = report_add_table(report, "roofs", "Roofs", roof_columns, COUNT_OF(roof_columns));
    struct idmap seen = {0};
    vec_each (group, &groups->all) {
        if (!any || !group->device || idmap_get(&seen, group->device->id) != UNKNOWN)
            continue;
        idmap_put(&seen, group->device->id, 1);
        if (isnan(peaks_plain(group->device, SINGLE)))
            report_note(report, NOTE_INFO,
                        "The peak arithmetic of GPU %" PRId64 " is not known, so its kernels have no roof.",
                        group->device->id);
        for (enum precision precision = 0; precision < PRECISIONS; precision++) {
            table_int(table, group->device->id);
            table_text(table, precision_names[precision]);
            put_flops(table, peaks_plain(group->device, precision));
            table_real(table, peak_bytes(group->device));
            table_real(table, peaks_plain(group->device, precision) / peak_bytes(group->device));
        }
    }
    idmap_free(&seen);
}

static bool build(const struct profile *profile, struct report *report, struct error *err)
{
    (void)err;
    struct kernel_groups groups = {0};
    kernels_gather(&groups, profile, NULL);
    struct table *table =
        report_add_table(report, "roofline", "Roofline", kernel_columns, COUNT_OF(kernel_columns));
    table->screen_rows = SCREEN_ROWS;
    bool any = false;
    vec_each (group, &groups.all)
        any |= put_kernel(table, profile, group);
    add_roofs(report, &groups, any);
    if (!any && profile->processes.count) {
        char *command = commands_for_counters(profile, profile->processes.at[0], "roofline", NULL);
        report_note(report, NOTE_INFO, "No kernel has the counters for a roofline. Record them with: %s",
                    command ? command : "--metrics roofline");
        free(command);
    }
    kernels_free(&groups);
    return true;
}

const struct view view_roofline = {"roofline", "Each kernel's place on the roofline; needs counters", build};
