/* The memory that a process held at one moment, by the source line that took it from CUDA. */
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
};

typedef VEC(struct held_line) held_lines;

/* The allocation that failed for want of memory, if none succeeded after it. Its `start` is UNKNOWN
 * otherwise. */
struct api_row held_failure(const struct profile *profile, const struct process *process);
/* Most bytes first. The caller frees it with vec_free. */
held_lines held_by_line(const struct profile *profile, const struct process *process, int64_t moment);
/* The bytes in `lines` of the same line and kind of memory as `line`. */
int64_t held_bytes_of(const struct profile *profile, const held_lines *lines, const struct held_line *line);
