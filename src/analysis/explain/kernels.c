#include "analysis/explain/kernels.h"

#include "analysis/counters.h"
#include "base/real.h"
#include "profile/scan.h"

#include <math.h>

#define AS_TOTAL(name, metric) {metric, false},
#define AS_MEAN(name, metric) {metric, true},
static const struct {
    const char *metric;
    bool mean;
} counted[COUNTED_COUNT] = {KERNEL_COUNTERS(AS_TOTAL, AS_MEAN)};

static int64_t product(int64_t x, int64_t y, int64_t z)
{
    return x > 0 && y > 0 && z > 0 && x * y * z > 0 ? x * y * z : UNKNOWN;
}

int64_t kernels_blocks(const struct kernel_row *kernel)
{
    return product(kernel->grid_x, kernel->grid_y, kernel->grid_z);
}

int64_t kernels_block_threads(const struct kernel_row *kernel)
{
    return product(kernel->block_x, kernel->block_y, kernel->block_z);
}

static int64_t duration_of(const struct kernel_row *row)
{
    return work_is_timed(AS_WORK(row)) ? row->end - row->start : 0;
}

/* Launches are told apart by all of it, or by the start: without the stack, or without the grid too. */
struct key {
    int64_t parts[10];
};
#define SHAPE_KEY_BYTES (9 * sizeof(int64_t))
#define BLOCK_KEY_PARTS 8

/* CUPTI leaves parts of a replayed launch's record empty, and those must not set it apart from the others. */
static struct key key_of(const struct kernel_groups *groups, const struct kernel_row *row,
                         const struct device_row *device)
{
    return (struct key){{row->name, row->device, kernels_block_threads(row), row->registers,
                         row->dynamic_shared, groups->has_counters ? 0 : row->carveout,
                         groups->has_counters ? 0 : row->cluster_blocks, device ? device->sms : UNKNOWN,
                         kernels_blocks(row), row->stack}};
}

/* NULL for a launch outside the span. */
static struct kernel_group *group_of(struct kernel_groups *groups, const struct process *process,
                                     const struct kernel_row *row)
{
    int64_t time = work_moment(ROW_KERNEL, row);
    if (groups->to && (time < groups->from || time >= groups->to))
        return NULL;
    const struct device_row *device = process_gpu(process, row);
    struct key key = key_of(groups, row, device);
    size_t number = groups->by_launch_site ? keymap_number(&groups->keys, key.parts, COUNT_OF(key.parts))
                                           : keymap_number(&groups->keys, key.parts, BLOCK_KEY_PARTS);
    if (number == groups->all.count)
        vec_push(&groups->all, (struct kernel_group){*row, device});
    return &groups->all.at[number];
}

HOT_PATH static bool take_kernels(void *context, const struct batch *batch)
{
    const struct kernel_row *rows = batch->rows;
    for (const struct kernel_row *row = rows; row < rows + batch->count; row++) {
        struct kernel_group *group = group_of(context, batch->process, row);
        if (!group)
            continue;
        group->launches++;
        group->total_ns += duration_of(row);
        estimate_add(&group->time, batch->process, ROW_KERNEL, row);
        if (duration_of(row) > duration_of(&group->longest))
            group->longest = *row;
    }
    return true;
}

static bool take_counters(void *context, const struct measured_launch *launch)
{
    struct kernel_group *group = group_of(context, launch->process, launch->kernel);
    if (!group)
        return true;
    double traced = (double)duration_of(launch->kernel), ns = launch->values[COUNTED_DURATION];
    ns = ns >= 0 && ns < 1e18 ? ns : traced;
    if (work_has_flag(AS_WORK(launch->kernel), WORK_DISTURBED) || !traced)
        group->total_ns += real_to_int(ns - traced);
    group->measured++;
    group->weight_ns += fmax(ns, 1);
    group->counters[COUNTED_DURATION] += ns;
    for (size_t i = COUNTED_DURATION + 1; i < COUNTED_COUNT; i++)
        group->counters[i] += launch->values[i] * (counted[i].mean ? fmax(ns, 1) : 1);
    return true;
}

/* Where only some launches were measured, they stand for those of the same shape from other places. */
static void lend_counters(struct kernel_groups *groups)
{
    struct pool shapes = {0};
    VEC(const struct kernel_group *) lenders = {0};
    vec_each (group, &groups->all)
        if (group->measured && pool_add(&shapes, key_of(groups, &group->longest, group->device).parts,
                                        SHAPE_KEY_BYTES) == lenders.count)
            vec_push(&lenders, group);
    vec_each (group, &groups->all) {
        int64_t number =
            pool_find(&shapes, key_of(groups, &group->longest, group->device).parts, SHAPE_KEY_BYTES);
        if (!group->measured && (uint64_t)number < lenders.count)
            memcpy(group->counters, lenders.at[number]->counters, sizeof group->counters);
    }
    vec_free(&lenders);
    pool_free(&shapes);
}

static void gather_counters(struct kernel_groups *groups, const struct profile *profile,
                            const struct process *process)
{
    struct metric_list list = {0};
    struct error unused;
    for (size_t i = 0; i < COUNTED_COUNT; i++) {
        if (!metric_list_add(&list, counted[i].metric, &unused))
            out_of_memory();
        list.at[i].metric.never_zero =
            false; /* One launch without loads would leave its group's mean unknown. */
    }
    counters_scan_process(profile, process, &list, take_counters, groups);
    metric_list_free(&list);
    vec_each (group, &groups->all)
        for (size_t i = 0; i < COUNTED_COUNT; i++)
            group->counters[i] =
                !group->measured ? NAN : group->counters[i] / (counted[i].mean ? group->weight_ns : 1);
}

static int longest_first(const void *a, const void *b)
{
    const struct kernel_group *x = a, *y = b;
    return x->total_ns != y->total_ns ? compare64(y->total_ns, x->total_ns)
                                      : compare64(x->longest.correlation, y->longest.correlation);
}

void kernels_gather(struct kernel_groups *groups, const struct profile *profile,
                    const struct process *process)
{
    struct scan scan = {.kinds = KIND_BIT(ROW_KERNEL),
                        .own_time = true,
                        .order = ORDER_ALL_BY_ISSUE,
                        .visit = take_kernels,
                        .context = groups};
    vec_each (each, &profile->processes)
        groups->has_counters |= (*each)->rows[ROW_COUNTER] > 0;
    if (process && groups->excerpt)
        excerpt_scan(groups->excerpt, profile, process, &scan, scan_process);
    else if (process)
        scan_process(profile, process, &scan);
    else
        scan_profile(profile, &scan);
    vec_each (group, &groups->all)
        group->total_ns += estimate_ns(&group->time) - group->time.timed_ns;
    gather_counters(groups, profile, process);
    vec_sort(&groups->all, longest_first);
    lend_counters(groups);
    keymap_free(&groups->keys);
}

void kernels_free(struct kernel_groups *groups)
{
    vec_free(&groups->all);
}

const char *kernels_bound(const struct kernel_group *group)
{
    double compute = group->counters[COUNTED_COMPUTE_PERCENT],
           memory = group->counters[COUNTED_MEMORY_PERCENT];
    if (isnan(compute) || isnan(memory))
        return NULL;
    return fmax(compute, memory) < BOUND_PERCENT ? "latency" : memory >= compute ? "memory" : "compute";
}
