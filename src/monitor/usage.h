/* What a process has done on each of its GPUs so far, in bounded memory. No figure here ever falls, but for
 * the memory that is held. */
#pragma once

#include "analysis/busy_sampled.h"
#include "analysis/kinds.h"
#include "monitor/pace.h"

#define USAGE_MOST_GPUS 16
#define USAGE_TOP_KERNELS 20

struct work_use {
    int64_t count, bytes;
    struct estimate time;
    int64_t ns; /* As of usage_settle: the most that `time` has come to. UNKNOWN while nothing was timed. */
};

/* The kernels of one kind that have one short name. */
struct kernel_use {
    char *name; /* Valid UTF-8. */
    enum kernel_kind kind;
    struct work_use use;
    bool is_top, was_top;
};

struct busy_span {
    int64_t start, end;
};

typedef VEC(struct busy_span) busy_spans;

struct gpu_usage {
    int64_t device;
    char uuid[48]; /* As nvidia-smi shows it; "" if it is not known. */
    int64_t capacity_bytes;
    int64_t held_bytes, tensor_bytes; /* UNKNOWN if no allocation was recorded. */
    struct work_use kinds[KERNEL_KIND_COUNT], copies[COPY_KIND_COUNT], memsets, replays;
    VEC(struct kernel_use) kernels;
    int64_t busy_ns, busy_error_ns; /* The first is UNKNOWN while nothing was timed. */

    struct work_use retired[KERNEL_KIND_COUNT]; /* Of kernels for which there was no more room. */
    struct idmap by_symbol, by_name;            /* To places in `kernels`. */
    busy_spans recent, fresh;                   /* The first are in order and apart. */
    struct sampled_gpu sampled;
};

/* Zero-initialise it. */
struct usage {
    VEC(struct gpu_usage) gpus;
    bool estimated;
    bool memory_changed;
    struct pace memory_pace;
};

/* The columns that usage_take reads of a kind among GPU_TIME_KINDS, in a scan with `own_time`. */
uint64_t usage_columns(enum row_kind kind);
void usage_take(struct usage *usage, const struct profile *profile, const struct batch *batch);
/* Brings the figures up to the rows that were taken. */
void usage_settle(struct usage *usage, const struct profile *profile, const struct process *process,
                  int64_t now);
/* Call when string ids change. */
void usage_forget_ids(struct usage *usage);
void usage_free(struct usage *usage);
