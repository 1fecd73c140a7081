#include "analysis/explain/kernel_faults.h"

#include "analysis/occupancy.h"
#include "table/units.h"

#include <math.h>
#include <stdio.h>

/* Without counters, this much of a kernel's time is taken to shrink with more parallel work. */
#define SCALING_SHARE 0.75
/* No kernel gets much shorter than this. */
#define LEAST_KERNEL_NS 5000.0
#define FULL_ENOUGH 0.5
#define GOOD_OCCUPANCY 0.5
#define LOW_OCCUPANCY 0.3
#define LOCAL_LEAST_BYTES 64
#define LOCAL_GUESS 0.2
#define LOCAL_LEAST_SHARE 0.2
#define COALESCED_ENOUGH 0.6
#define CONFLICTS_LEAST_SHARE 0.25
#define CONVERGED_ENOUGH 0.75

#define COUNTER(name) (suspect->group->counters[COUNTED_##name])

static double mean_ns(const struct suspect *suspect)
{
    return (double)suspect->group->total_ns / (double)suspect->group->launches;
}

/* Libraries trade occupancy for registers and shared memory on purpose, and users cannot change them. */
static bool is_tuned(const struct suspect *suspect)
{
    static const char *const marks[] = {"cublas", "cudnn",  "cutlass", "nvjet",     "xmma",
                                        "fmha",   "flash",  "cufft",   "sgemm_",    "dgemm_",
                                        "hgemm_", "16gemm", "8gemm",   "triton_tem"};
    for (size_t i = 0; i < COUNT_OF(marks); i++)
        if (strcasestr(suspect->name, marks[i]))
            return true;
    return kernels_use_tensor_cores(suspect->group);
}

/* A kernel cannot get shorter than the time for which a unit is busy. The percentage may be NaN. */
static double within(double share, double busy_percent)
{
    return isnan(share) ? 0 : fmin(share, 1 - busy_percent / 100);
}

static double of_more_parallelism(const struct suspect *suspect, double filled)
{
    double share = fmin(SCALING_SHARE * (1 - filled), 1 - LEAST_KERNEL_NS / mean_ns(suspect));
    return within(share, fmax(COUNTER(COMPUTE_PERCENT), COUNTER(MEMORY_PERCENT)));
}

/* The share of the SMs that get a block, of it or of a kernel beside it; NaN if that is not known. */
static double sms_used(const struct suspect *suspect)
{
    const struct device_row *device = suspect->group->device;
    int64_t blocks = kernels_blocks(&suspect->group->longest);
    return device && device->sms > 0 && blocks > 0
               ? (double)blocks * (1 + suspect->company) / (double)device->sms
               : NAN;
}

static double small_grid(const struct suspect *suspect)
{
    return sms_used(suspect) <= FULL_ENOUGH ? of_more_parallelism(suspect, sms_used(suspect)) : 0;
}

static char *describe_grid(const struct suspect *suspect)
{
    int64_t blocks = kernels_blocks(&suspect->group->longest);
    return must_asprintf("It has %s block%s for %s SMs.", units_count(blocks).text, units_plural(blocks),
                         units_count(suspect->group->device->sms).text);
}

static double low_occupancy(const struct suspect *suspect)
{
    const struct kernel_group *group = suspect->group;
    struct occupancy found;
    /* Room for more blocks helps only if there are more, and if they would find units idle. */
    if (is_tuned(suspect) || !occupancy_find(&group->longest, group->device, &found) ||
        found.share >= LOW_OCCUPANCY || !found.blocks ||
        kernels_blocks(&group->longest) <= found.all_blocks ||
        fmax(COUNTER(COMPUTE_PERCENT), COUNTER(MEMORY_PERCENT)) >= BOUND_PERCENT)
        return 0;
    return of_more_parallelism(suspect, found.share / GOOD_OCCUPANCY);
}

static char *describe_occupancy(const struct suspect *suspect)
{
    const struct kernel_row *row = &suspect->group->longest;
    struct occupancy found;
    occupancy_find(row, suspect->group->device, &found);
    return must_asprintf(
        "Occupancy is at most %s, limited by %s: an SM holds %s of its blocks, which have %s threads, "
        "%s registers a thread and %s of shared memory.",
        units_share(found.share).text,
        found.limiter == LIMIT_SHARED && row->carveout >= 0
            ? "shared memory and the carve-out that it asks for"
        : found.limiter == LIMIT_SHARED    ? "shared memory"
        : found.limiter == LIMIT_CLUSTERS  ? "the size of its clusters"
        : found.limiter == LIMIT_REGISTERS ? "registers"
                                           : "the size of a block",
        units_count(found.blocks).text, units_count(kernels_block_threads(row)).text,
        units_count(row->registers).text,
        units_bytes(max64(row->static_shared, 0) + max64(row->dynamic_shared, 0)).text);
}

static double local_traffic_share(const struct suspect *suspect)
{
    double local = COUNTER(LOCAL_LOAD_SECTORS) + COUNTER(LOCAL_STORE_SECTORS);
    return local / (local + COUNTER(LOAD_SECTORS) + COUNTER(STORE_SECTORS) + 1);
}

static double local_memory(const struct suspect *suspect)
{
    double share = local_traffic_share(suspect);
    if (isnan(share))
        return suspect->group->longest.local_memory >= LOCAL_LEAST_BYTES && !is_tuned(suspect) ? LOCAL_GUESS
                                                                                               : 0;
    return share >= LOCAL_LEAST_SHARE ? share * fmin(1, COUNTER(MEMORY_PERCENT) / 100) : 0;
}

static char *describe_local(const struct suspect *suspect)
{
    double share = local_traffic_share(suspect);
    return isnan(share)
               ? must_asprintf("Each thread has %s of local memory. Without counters, the saving is a guess.",
                               units_bytes(suspect->group->longest.local_memory).text)
               : must_asprintf("Local memory makes up %s of the sectors read and written.",
                               units_share(share).text);
}

/* A request needs one sector at least, however few bytes it wants: a broadcast is no waste. */
static double sectors_needed(double sectors, double percent_used, double requests)
{
    return sectors == 0 ? 0 : isnan(percent_used) ? NAN : fmax(sectors * percent_used / 100, requests);
}

static double needed_share(const struct suspect *suspect)
{
    if (COUNTER(NCU_SECTORS) > 0 && COUNTER(NCU_IDEAL_SECTORS) > 0)
        return COUNTER(NCU_IDEAL_SECTORS) / COUNTER(NCU_SECTORS);
    return (sectors_needed(COUNTER(LOAD_SECTORS), COUNTER(LOAD_PERCENT_USED), COUNTER(LOAD_REQUESTS)) +
            sectors_needed(COUNTER(STORE_SECTORS), COUNTER(STORE_PERCENT_USED), COUNTER(STORE_REQUESTS))) /
           (COUNTER(LOAD_SECTORS) + COUNTER(STORE_SECTORS));
}

static double uncoalesced(const struct suspect *suspect)
{
    double global_share = fmin(1, 1 - local_traffic_share(suspect));
    return needed_share(suspect) < COALESCED_ENOUGH && !is_tuned(suspect)
               ? within((1 - needed_share(suspect)) * global_share, COUNTER(COMPUTE_PERCENT))
               : 0;
}

static char *describe_sectors(const struct suspect *suspect)
{
    char uses[96] = "";
    if (!isnan(COUNTER(LOAD_PERCENT_USED)) || !isnan(COUNTER(STORE_PERCENT_USED)))
        snprintf(uses, sizeof uses, " Loads use %.0f%% of the bytes moved, and stores %.0f%%.",
                 fmax(COUNTER(LOAD_PERCENT_USED), 0), fmax(COUNTER(STORE_PERCENT_USED), 0));
    return must_asprintf("Global loads and stores move %.1f times the 32-byte sectors that they need.%s",
                         1 / needed_share(suspect), uses);
}

/* An SM serves one wavefront a cycle, so each conflict costs it one. */
static double bank_conflicts(const struct suspect *suspect)
{
    const struct device_row *device = suspect->group->device;
    double share = COUNTER(BANK_CONFLICTS) / COUNTER(SHARED_WAVEFRONTS);
    if (!(share >= CONFLICTS_LEAST_SHARE) || is_tuned(suspect) || !device || device->sms <= 0 ||
        device->clock_khz <= 0)
        return 0;
    double cycles = COUNTER(DURATION) * (double)device->clock_khz / 1e6 * (double)device->sms;
    return within(fmin(fmin(share, 1), COUNTER(BANK_CONFLICTS) / cycles), COUNTER(DRAM_PERCENT));
}

static char *describe_conflicts(const struct suspect *suspect)
{
    return must_asprintf("Conflicts cause %s of its passes over shared memory.",
                         units_share(fmin(1, COUNTER(BANK_CONFLICTS) / COUNTER(SHARED_WAVEFRONTS))).text);
}

/* Idle lanes cost only the time in which instructions are being issued. */
static double divergence(const struct suspect *suspect)
{
    double active = COUNTER(ACTIVE_LANES_PERCENT) / 100;
    return active < CONVERGED_ENOUGH && !(sms_used(suspect) <= FULL_ENOUGH) && !is_tuned(suspect)
               ? within((1 - active) * fmin(1, COUNTER(COMPUTE_PERCENT) / BOUND_PERCENT),
                        COUNTER(MEMORY_PERCENT))
               : 0;
}

static char *describe_lanes(const struct suspect *suspect)
{
    return must_asprintf("On average %.1f of a warp's 32 threads are active.",
                         COUNTER(ACTIVE_LANES_PERCENT) * 32 / 100);
}

static double latency(const struct suspect *suspect)
{
    double busiest = fmax(COUNTER(COMPUTE_PERCENT), COUNTER(MEMORY_PERCENT));
    return kernels_bound(suspect->group) && busiest < BOUND_PERCENT && !is_tuned(suspect)
               ? of_more_parallelism(suspect, busiest / BOUND_PERCENT)
               : 0;
}

char *kernel_describe_units(const struct suspect *suspect)
{
    return must_asprintf(
        "Its busiest compute unit runs at %.0f%% of its peak, and its busiest memory unit at %.0f%%.",
        COUNTER(COMPUTE_PERCENT), COUNTER(MEMORY_PERCENT));
}

const struct kernel_fault kernel_faults[] = {
    {{"uncoalesced",
      "Global memory access is not coalesced",
      "less than 60% of the sectors moved are needed" LEAST_SAVING,
      "Let neighbouring threads touch neighbouring addresses: swap the indices, use a structure of arrays, "
      "or go through a tile in shared memory.",
      {[FRAMEWORK_PYTORCH] = "Look for transposed or strided tensors, and make them contiguous once. In a "
                             "kernel of your own, let neighbouring threads touch neighbouring addresses."}},
     uncoalesced,
     describe_sectors,
     TROUBLE_SECTORS},
    {{"bank_conflicts", "Shared memory has bank conflicts",
      "conflicts cause 25% or more of the passes" LEAST_SAVING,
      "Let a warp's threads touch different 4-byte banks: pad each row of the tile by one element, or "
      "swizzle the index."},
     bank_conflicts,
     describe_conflicts,
     TROUBLE_CONFLICTS},
    {{"divergence", "Threads of a warp take different paths",
      "fewer than 75% of a warp's threads are active" LEAST_SAVING,
      "Group the items that take the same branch or the same number of iterations into the same warps, and "
      "make a block a multiple of 32 threads."},
     divergence,
     describe_lanes,
     TROUBLE_DIVERGENCE},
    {{"local_memory", "A kernel keeps variables in local memory",
      "20% or more of its sectors, or without counters 64 bytes a thread" LEAST_SAVING,
      "Index per-thread arrays only with constants (unroll their loops), move them to shared memory, or "
      "allow more registers with __launch_bounds__. nvcc -Xptxas -v shows stack frames and spills."},
     local_memory,
     describe_local,
     TROUBLE_LOCAL},
    {{"small_grid", "A grid is too small to fill the GPU", "blocks for at most half of the SMs" LEAST_SAVING,
      "Split the work into more blocks, at least several for each SM; batch more items into one launch; or "
      "run independent kernels in separate streams."},
     small_grid,
     describe_grid},
    {{"low_occupancy", "Too few warps fit on an SM",
      "occupancy under 30%, with blocks waiting for room" LEAST_SAVING,
      "Relax the limiter: ask for less shared memory or a larger carve-out, cap registers with "
      "__launch_bounds__, or use 128 or "
      "more threads a block. A kernel that already saturates a unit gains nothing, and counters tell."},
     low_occupancy,
     describe_occupancy},
    {{NULL}},
};

const struct kernel_fault kernel_latency_fault = {
    {"latency_bound", "A kernel is bound by latency", "compute and memory both under 60% of their peak",
     "Its warps mostly wait. Give each thread more independent loads and arithmetic, use fewer barriers and "
     "atomics, or raise occupancy."},
    latency,
    kernel_describe_units,
    TROUBLE_STALLS};
