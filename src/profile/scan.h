/* Reads a profile's events in a stream, in flat memory. Several threads may scan at once.
 *
 * Rows come in the order that they were written, which is near time order but not in it: a long kernel or
 * range is written when it ends, and one kind may run a chunk ahead of another. */
#pragma once

#include "profile/batch.h"

/* A kernel's `overlap_ns` is worked out only if it is asked for, which ALL_COLUMNS does not do. This does. */
#define ALL_COLUMNS_AND_OVERLAP (ALL_COLUMNS >> 1)

/* For ordered_scan, where work has the time at which it was `issued`: what takes its place by that. */
enum scan_order { ORDER_BY_START, ORDER_COUNTED_BY_ISSUE, ORDER_ALL_BY_ISSUE };

struct scan {
    uint64_t kinds; /* KIND_BITs. */
    uint64_t
        columns[ROW_KIND_COUNT];   /* COLUMN_BITs to read, which is faster; 0 for all. The rest hold junk. */
    int64_t from, to;              /* If `to` is not 0, chunks wholly outside these times are skipped. */
    size_t first_chunk, end_chunk; /* If `end_chunk` is not 0, only these of the process's chunks are read. */
    bool unfiltered;               /* Ignores the filter. */
    bool own_time; /* For sums of GPU time: a kernel starts no earlier than those ahead of it end. See
                      overlaps.h. It also brings the columns that estimates need. */
    /* These pass over chunks of counted launches, and of the nodes of whole replays. */
    bool skips_counted, skips_nodes;
    bool skips_folded; /* The former, for each process whose folds can stand in: see folds.h. */
    enum scan_order order;
    bool quiet; /* Tells the meter nothing, as suits one of many scans. */
    bool (*visit)(void *context, const struct batch *batch); /* Returning false ends the scan. */
    void *context;
};

static inline void scan_set_work_columns(struct scan *scan, uint64_t columns)
{
    scan->columns[ROW_KERNEL] = scan->columns[ROW_COPY] = scan->columns[ROW_MEMSET] =
        scan->columns[ROW_REPLAY] = columns;
}

/* Both return false if a visit ended the scan. Chunks that cannot be read are noted for scan_damage. */
bool scan_process(const struct profile *profile, const struct process *process, const struct scan *scan);
bool scan_profile(const struct profile *profile, const struct scan *scan);

/* For other ways of scanning: whether the scan reads a chunk, and which columns of a kind. */
bool scan_wants_chunk(const struct profile *profile, const struct scan *scan, const struct chunk_head *head);
bool scan_skips(const struct profile *profile, const struct scan *scan, const struct process *process,
                size_t chunk);
uint64_t scan_columns(const struct profile *profile, const struct scan *scan, enum row_kind kind);
uint64_t scan_estimate_columns(const struct profile *profile, const struct scan *scan, enum row_kind kind);
/* Filters and trims rows in place, as the scan asks. Returns how many are left. */
size_t scan_refine(const struct profile *profile, const struct scan *scan, enum row_kind kind, void *rows,
                   size_t count);

struct damage {
    int64_t chunks;               /* With a sound header and an unreadable body. */
    int64_t rows[ROW_KIND_COUNT]; /* What those held. */
    int64_t skipped_bytes;        /* Unreadable stretches, whose contents are unknown. */
    int64_t trailing_bytes;       /* A last chunk that is cut short; normal while the process runs. */
};

/* What is wrong with a recording, as far as it has been read; with `verify`, after checking every chunk. */
struct damage scan_damage(const struct profile *profile, const struct process *process, bool verify);
