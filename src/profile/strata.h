/* Where only a sample of the work is timed, launches that are alike form a stratum: a kernel with one shape,
 * a copy of one size, a node of a graph, or a graph's replays. Its samples stand for its other launches.
 * Cursors put a row's stratum in its `stratum` column, and analysis/estimate.h sums rows by it. */
#pragma once

#include "base/alloc.h"
#include "base/idmap.h"
#include "format/schema.h"

/* Errors are so many standard deviations. A bell curve needs 1.65 for nine times in ten; times have tails. */
#define STRATA_DEVIATIONS 2.0

/* Sums over a stratum's samples, each weighed by the launches that it stands for. */
struct stratum_sums {
    int64_t samples, last_ns;
    double weight, weight_squares, ns, ns_squares, excess_error_ns;
    double steps; /* The relative variance between each sample and the one before, summed. */
};

/* What a sample says of its kernel, and a `counted` row does not. */
struct stratum_resources {
    int64_t registers, static_shared, local_memory, carveout, cluster_blocks, active_clusters;
};

struct stratum {
    /* Of one launch that was not timed. */
    double mean_ns;   /* NaN if nothing like it was timed. */
    double spread_ns; /* The standard deviation of its time about that. */
    double variance;  /* Its part of the variance of the stratum's total. */
    double bias_ns;   /* How far all such launches may be off together. */

    double lift;     /* Turns a sample's weight into its part of the launches that were really not timed. */
    double nodes_ns; /* For replays: what their nodes take, if samples tell that; otherwise NaN. */

    bool has_nodes; /* For replays: their nodes are counted. */
    bool is_node;
    int64_t family;    /* The same for strata that differ only in size, or in their place in one graph. */
    double size;       /* Threads or bytes. */
    double fixed_size; /* What its fixed cost is worth in those. */
    int64_t counted;
    struct stratum_sums sums;
    struct stratum_resources resources;
};

/* Zero-initialise it. */
struct strata {
    struct idmap numbers;
    VEC(struct stratum) all;
};

#define KERNEL_SHAPE_BITS \
    (COLUMN_BIT(kernel, grid_x) | COLUMN_BIT(kernel, grid_y) | COLUMN_BIT(kernel, grid_z) | \
     COLUMN_BIT(kernel, block_x) | COLUMN_BIT(kernel, block_y) | COLUMN_BIT(kernel, block_z) | \
     COLUMN_BIT(kernel, dynamic_shared))

/* The columns that the next two read. */
uint64_t strata_columns(enum row_kind kind);
/* The stratum of a kernel, copy, memset or replay, new if need be; NULL for work of which all is timed. */
struct stratum *strata_add(struct strata *strata, enum row_kind kind, const void *row);
/* Fills in the rows' `stratum`. */
void strata_find(const struct strata *strata, enum row_kind kind, void *rows, size_t count);
/* For a counted kernel that has its `stratum`. */
void strata_give_resources(const struct strata *strata, struct kernel_row *kernel);
void strata_free(struct strata *strata);

static inline int64_t strata_mix(int64_t a, int64_t b)
{
    uint64_t mixed = ((uint64_t)a + 1) * UINT64_C(0xbf58476d1ce4e5b9);
    return (int64_t)((mixed ^ mixed >> 29) * UINT64_C(0x94d049bb133111eb) + (uint64_t)b);
}

/* `place` is a device, or a graph, whose id already tells its device. */
static inline int64_t strata_family(int64_t name, enum row_kind kind, bool in_graph, int64_t place)
{
    return strata_mix(name, strata_mix(place, 2 * kind + in_graph));
}

/* In `numbers`. */
static inline int64_t strata_key_of_counted(const struct counted_row *launch, int64_t device)
{
    return strata_mix(strata_mix(launch->grid, launch->block),
                      strata_family(launch->name, ROW_KERNEL, false, device));
}

/* Counts so many launches like this one. */
void strata_count(struct strata *strata, const struct counted_row *launch, int64_t device, int64_t count);

/* How many other launches a sample was picked from. */
static inline double strata_others(const struct sampling_row *sample)
{
    return sample->weight > 1 && sample->weight < 1e12 ? sample->weight - 1 : 0;
}

/* A launch that was sure to be timed stands for no other, so it counts only where there is nothing else. */
static inline double strata_weight(const struct sampling_row *sample)
{
    return strata_others(sample) + 1e-6;
}

/* How many of its stratum's untimed launches a sample stands for. */
static inline double stratum_others(const struct stratum *stratum, const struct sampling_row *sample)
{
    double others = stratum->lift * strata_weight(sample);
    return others < (double)stratum->counted ? others : (double)stratum->counted;
}

void stratum_add_sample(struct stratum *stratum, enum row_kind kind, const void *row);
/* Works out each stratum's estimates from the sums. */
void strata_fit(struct strata *strata);
