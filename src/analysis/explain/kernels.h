/* Launches grouped by kernel and configuration, with the counters that explain them. */
#pragma once

#include "analysis/estimate.h"
#include "analysis/explain/excerpt.h"
#include "base/keymap.h"

/* clang-format off */
/* Totals add up over launches; means are weighted by duration. */
#define KERNEL_COUNTERS(TOTAL, MEAN) \
    TOTAL(DURATION, "gpu__time_duration.sum") \
    MEAN(COMPUTE_PERCENT, "sm__throughput.avg.pct_of_peak_sustained_elapsed") \
    MEAN(MEMORY_PERCENT, "gpu__compute_memory_throughput.avg.pct_of_peak_sustained_elapsed") \
    MEAN(DRAM_PERCENT, "dram__throughput.avg.pct_of_peak_sustained_elapsed") \
    MEAN(TENSOR_PERCENT, "sm__pipe_tensor_cycles_active.avg.pct_of_peak_sustained_elapsed") \
    MEAN(OCCUPANCY, "achieved_occupancy") \
    MEAN(ACTIVE_LANES_PERCENT, "warp_execution_efficiency") \
    MEAN(LOAD_PERCENT_USED, "gld_efficiency") \
    MEAN(STORE_PERCENT_USED, "gst_efficiency") \
    TOTAL(LOAD_REQUESTS, "global_load_requests") \
    TOTAL(STORE_REQUESTS, "global_store_requests") \
    TOTAL(LOAD_SECTORS, "gld_transactions") \
    TOTAL(STORE_SECTORS, "gst_transactions") \
    TOTAL(NCU_SECTORS, "memory_l2_theoretical_sectors_global") /* Only Nsight Compute's reports have these two. */ \
    TOTAL(NCU_IDEAL_SECTORS, "memory_l2_theoretical_sectors_global_ideal") \
    TOTAL(LOCAL_LOAD_SECTORS, "local_load_transactions") \
    TOTAL(LOCAL_STORE_SECTORS, "local_store_transactions") \
    TOTAL(SHARED_WAVEFRONTS, "l1tex__data_pipe_lsu_wavefronts_mem_shared.sum") \
    TOTAL(BANK_CONFLICTS, "l1_shared_bank_conflict") \
    TOTAL(DRAM_READ_BYTES, "dram_read_bytes") \
    TOTAL(DRAM_WRITE_BYTES, "dram_write_bytes") \
    TOTAL(HALF_FLOPS, "flop_count_hp") \
    TOTAL(SINGLE_FLOPS, "flop_count_sp") \
    TOTAL(DOUBLE_FLOPS, "flop_count_dp")

enum kernel_counter {
#define AS_ENUM(name, metric) COUNTED_##name,
    KERNEL_COUNTERS(AS_ENUM, AS_ENUM)
#undef AS_ENUM
    COUNTED_COUNT
};
/* clang-format on */

struct kernel_group {
    struct kernel_row longest;       /* One of its launches. */
    const struct device_row *device; /* With the SMs that its context has; or NULL. */
    int64_t launches, total_ns;
    struct estimate time;           /* How far `total_ns` is estimated. */
    int64_t measured;               /* Launches that have counters. */
    double counters[COUNTED_COUNT]; /* Over those, or over others of its shape; NaN if not collected. */
    double weight_ns;
};

/* Zero-initialise it, and set those before `all`. */
struct kernel_groups {
    bool by_launch_site;           /* Also keeps grids and stacks apart. */
    int64_t from, to;              /* If `to` is not 0, only launches that start in this span. */
    const struct excerpt *excerpt; /* If not NULL, only launches in this. */
    VEC(struct kernel_group) all;
    struct keymap keys;
    bool has_counters;
};

/* Fills the groups from one process, or from all if it is NULL, with the longest total first. */
void kernels_gather(struct kernel_groups *groups, const struct profile *profile,
                    const struct process *process);
void kernels_free(struct kernel_groups *groups);

/* UNKNOWN if the row does not say. */
int64_t kernels_blocks(const struct kernel_row *kernel);
int64_t kernels_block_threads(const struct kernel_row *kernel);

/* The tensor pipe also runs a few ordinary instructions, so a little use means nothing. */
static inline bool kernels_use_tensor_cores(const struct kernel_group *group)
{
    return group->counters[COUNTED_TENSOR_PERCENT] > 15;
}

/* A unit that is this busy bounds a kernel. */
#define BOUND_PERCENT 60
/* "memory", "compute" or "latency"; NULL without the counters. */
const char *kernels_bound(const struct kernel_group *group);
