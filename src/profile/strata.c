#include "profile/strata.h"

#include <math.h>

#define FIRST_SAMPLE_SHARE 0.01 /* A first launch loads its code and finds the caches cold. */

/* The least work leaves most of the GPU or the link idle, and takes about as long as this much more would. */
#define FIXED_THREADS 65536
#define FIXED_LINK_BYTES (64 << 10)
#define FIXED_DEVICE_BYTES (2 << 20)

struct key {
    int64_t family, member;
};

static inline bool is_node(enum row_kind kind, const struct work_row *work)
{
    return kind != ROW_REPLAY && work->graph != UNKNOWN;
}

static inline bool is_sampled(enum row_kind kind, const void *row)
{
    const struct sampling_row *sampling = work_sampling(kind, row);
    return work_has_flag(row, WORK_COUNTED) ||
           (work_is_timed(row) && (AS_WORK(row)->graph != UNKNOWN || kind == ROW_REPLAY ||
                                   !isnan(sampling->weight) || sampling->excess_error_ns > 0));
}

static inline struct key own_key(enum row_kind kind, const void *row)
{
    const struct kernel_row *kernel = row;
    const struct copy_row *copy = row;
    if (kind == ROW_KERNEL)
        return (struct key){
            kernel->name,
            strata_mix(
                counted_grid((uint32_t)kernel->grid_x, (uint32_t)kernel->grid_y, (uint32_t)kernel->grid_z),
                counted_block((uint32_t)kernel->block_x, (uint32_t)kernel->block_y, (uint32_t)kernel->block_z,
                              (uint32_t)max64(kernel->dynamic_shared, 0)))};
    if (kind == ROW_COPY)
        return (struct key){strata_mix(copy->kind, copy->source_kind == MEMORY_PAGEABLE ||
                                                       copy->target_kind == MEMORY_PAGEABLE),
                            copy->bytes};
    return (struct key){0, kind == ROW_MEMSET ? ((const struct memset_row *)row)->bytes : 0};
}

static inline struct key key_of(enum row_kind kind, const void *row)
{
    const struct work_row *work = row;
    struct key own = own_key(kind, row);
    bool in_graph = work->graph != UNKNOWN;
    return (struct key){strata_family(own.family, kind, in_graph, in_graph ? work->graph : work->device),
                        is_node(kind, work) ? work->node : own.member};
}

static double size_of(enum row_kind kind, const void *row)
{
    const struct kernel_row *kernel = row;
    if (kind != ROW_KERNEL)
        return fmax((double)own_key(kind, row).member, 1);
    return fmax((double)kernel->grid_x * (double)kernel->grid_y * (double)kernel->grid_z *
                    (double)kernel->block_x * (double)kernel->block_y * (double)kernel->block_z,
                1);
}

static double fixed_size_of(enum row_kind kind, const void *row)
{
    bool on_link = kind == ROW_COPY && ((const struct copy_row *)row)->kind != COPY_DTOD;
    return kind == ROW_KERNEL ? FIXED_THREADS : on_link ? FIXED_LINK_BYTES : FIXED_DEVICE_BYTES;
}

uint64_t strata_columns(enum row_kind kind)
{
    uint64_t columns = COLUMN_BIT(work, start) | COLUMN_BIT(work, end) | COLUMN_BIT(work, device) |
                       COLUMN_BIT(work, graph) | COLUMN_BIT(work, node) | COLUMN_BIT(work, flags) |
                       SAMPLING_BIT(kind, weight) | SAMPLING_BIT(kind, excess_error_ns);
    if (kind == ROW_KERNEL)
        return columns | COLUMN_BIT(kernel, name) | KERNEL_SHAPE_BITS;
    if (kind == ROW_COPY)
        return columns | COLUMN_BIT(copy, bytes) | COLUMN_BIT(copy, kind) | COLUMN_BIT(copy, source_kind) |
               COLUMN_BIT(copy, target_kind);
    return columns | (kind == ROW_MEMSET ? COLUMN_BIT(memset, bytes) : 0);
}

static struct stratum *stratum_of(struct strata *strata, int64_t key, int64_t family, enum row_kind kind,
                                  const void *row)
{
    size_t number = idmap_number(&strata->numbers, key);
    if (number < strata->all.count)
        return &strata->all.at[number];
    struct stratum *added = vec_add(&strata->all);
    *added = (struct stratum){.mean_ns = NAN,
                              .nodes_ns = NAN,
                              .is_node = is_node(kind, row),
                              .family = family,
                              .size = size_of(kind, row),
                              .fixed_size = fixed_size_of(kind, row)};
    row_clear(&added->resources);
    return added;
}

struct stratum *strata_add(struct strata *strata, enum row_kind kind, const void *row)
{
    if (!is_sampled(kind, row))
        return NULL;
    struct key key = key_of(kind, row);
    return stratum_of(strata, strata_mix(key.member, key.family), key.family, kind, row);
}

void strata_count(struct strata *strata, const struct counted_row *launch, int64_t device, int64_t count)
{
    struct kernel_row kernel = {.graph = UNKNOWN};
    kernel_set_shape(&kernel, launch->grid, launch->block);
    stratum_of(strata, strata_key_of_counted(launch, device),
               strata_family(launch->name, ROW_KERNEL, false, device), ROW_KERNEL, &kernel)
        ->counted += count;
}

void strata_give_resources(const struct strata *strata, struct kernel_row *kernel)
{
    static const struct stratum_resources unknown = {UNKNOWN, UNKNOWN, UNKNOWN, UNKNOWN, UNKNOWN, UNKNOWN};
    const struct stratum_resources *resources =
        kernel->stratum == UNKNOWN ? &unknown : &strata->all.at[kernel->stratum].resources;
    kernel->registers = resources->registers;
    kernel->static_shared = resources->static_shared;
    kernel->local_memory = resources->local_memory;
    kernel->carveout = resources->carveout;
    kernel->cluster_blocks = resources->cluster_blocks;
    kernel->active_clusters = resources->active_clusters;
}

static ALWAYS_INLINE void find_of_kind(const struct strata *strata, enum row_kind kind, int64_t *row,
                                       size_t count)
{
    for (; count--; row += row_schemas[kind].field_count) {
        struct key key = key_of(kind, row);
        ((struct sampling_row *)work_sampling(kind, row))->stratum =
            is_sampled(kind, row) ? idmap_get(&strata->numbers, strata_mix(key.member, key.family)) : UNKNOWN;
    }
}

void strata_find(const struct strata *strata, enum row_kind kind, void *rows, size_t count)
{
    if (kind == ROW_KERNEL)
        find_of_kind(strata, ROW_KERNEL, rows, count);
    else
        find_of_kind(strata, kind, rows, count);
}

void stratum_add_sample(struct stratum *stratum, enum row_kind kind, const void *row)
{
    const struct sampling_row *sample = work_sampling(kind, row);
    const struct kernel_row *kernel = row;
    struct stratum_sums *sums = &stratum->sums;
    int64_t ns = AS_WORK(row)->end - AS_WORK(row)->start;
    if (kind == ROW_KERNEL) {
        ns -= max64(kernel->overlap_ns, 0);
        stratum->resources =
            (struct stratum_resources){kernel->registers, kernel->static_shared,  kernel->local_memory,
                                       kernel->carveout,  kernel->cluster_blocks, kernel->active_clusters};
    }
    double weight = strata_weight(sample) * (sums->samples || strata_others(sample) ? 1 : FIRST_SAMPLE_SHARE);
    double time = (double)ns, last = (double)sums->last_ns;
    if (sums->samples && time + last > 0)
        sums->steps += 2 * pow((time - last) / (time + last), 2);
    sums->samples++;
    sums->last_ns = ns;
    sums->weight += weight;
    sums->weight_squares += weight * weight;
    sums->ns += weight * time;
    sums->ns_squares += weight * time * time;
    sums->excess_error_ns += weight * (double)max64(sample->excess_error_ns, 0);
}

void strata_free(struct strata *strata)
{
    idmap_free(&strata->numbers);
    vec_free(&strata->all);
}
