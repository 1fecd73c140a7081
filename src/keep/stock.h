/* The segments in a folder that are one keeper's to delete, and how their recordings stand. */
#pragma once

#include "base/pool.h"
#include "format/segment.h"

enum fate {
    FATE_OPEN,  /* More may be written. */
    FATE_ENDED, /* The process succeeded, or went on. */
    FATE_DIED,  /* It failed or was killed, or nothing says. */
};

struct stocked {
    char *path;
    const char *folder; /* One of the stock's, by address. */
    struct segment_head head;
    int64_t bytes, changed; /* On the disk; by the file system's clock. */
    enum fate fate;         /* Of its recording. */
};

/* Zero-initialise it. */
struct stock {
    VEC(struct stocked) segments; /* Each recording's together, and in their order. */
    struct pool folders;          /* The keeper's own, and those of its job's restarts. */
    struct idmap fates;           /* By series, once final. */
};

/* Lists the folder anew, and completes the recordings of processes that have died. */
void stock_take(struct stock *stock, const char *folder, int64_t keeper);
void stock_free(struct stock *stock);

static inline bool stock_is_last(const struct stock *stock, const struct stocked *segment)
{
    return segment + 1 == stock->segments.at + stock->segments.count ||
           segment[1].head.series != segment->head.series;
}
