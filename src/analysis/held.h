/* The memory that a process held at one moment, by the source line that allocated it: as tensors where those
 * were recorded, and otherwise as CUDA's blocks. */
#pragma once

#include "profile/profile.h"

/* Moments besides a time. */
#define HELD_AT_END INT64_MAX
#define HELD_AT_WORST \
    (INT64_MAX - 1) /* At held_failure; without one, each kind of memory at its own peak. \
                     */

struct held_line {
    const struct process *process;
    int64_t device, kind;
    int64_t frame; /* The user's own; 0 for blocks without a stack. */
    int64_t bytes, blocks;
    int64_t first_time, address; /* Of its oldest block. */
    int64_t module;              /* The frame of one, if they are told apart; or 0. */
    bool has_layers;             /* The blocks are those of several repeated layers. */
    bool unseen;                 /* The blocks are older than the recording, and their number is unknown. */
};

typedef VEC(struct held_line) held_lines;

struct held_failure {
    int64_t start, end, stack;
    int64_t name;                       /* CUDA's function; 0 if it was the caching allocator that gave up. */
    int64_t bytes, allocated, reserved; /* What that was asked for, and its totals. */
};

enum held_grouping { HELD_BY_LINE, HELD_BY_LINE_AND_MODULE };

/* The allocation that failed for want of memory, if none succeeded after it. Its `start` is UNKNOWN
 * otherwise. */
struct held_failure held_failure(const struct profile *profile, const struct process *process);
/* Most bytes first. The caller frees it with vec_free. */
held_lines held_by_line(const struct profile *profile, const struct process *process, int64_t moment,
                        enum held_grouping grouping);
/* The bytes in `lines` of the same line, module and kind of memory as `line`. */
int64_t held_bytes_of(const struct profile *profile, const held_lines *lines, const struct held_line *line);
