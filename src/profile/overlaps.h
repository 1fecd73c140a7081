/* With programmatic dependent launch, a kernel starts while the one before it on its stream still runs, and
 * waits for it. That time is the earlier kernel's. Cursors fill in each kernel's `overlap_ns` with this. */
#pragma once

#include "base/alloc.h"
#include "base/idmap.h"
#include "format/schema.h"

/* The kernel columns that overlaps_find reads. */
#define OVERLAPS_COLUMNS \
    (COLUMN_BIT(work, start) | COLUMN_BIT(work, end) | COLUMN_BIT(work, context) | \
     COLUMN_BIT(work, stream) | COLUMN_BIT(work, flags))

#define OVERLAPS_AT_HAND 16

struct stream_front {
    int64_t start; /* Of the last kernel. */
    int64_t key;
    int64_t end; /* Of all so far. */
};

/* Zero-initialise it. */
struct overlaps {
    /* By the stream's low bits. The others are put away until they are needed. */
    struct stream_front at_hand[OVERLAPS_AT_HAND];
    struct idmap numbers;
    VEC(struct stream_front) streams;
};

/* Takes a process's kernels in the order stored. */
void overlaps_find(struct overlaps *overlaps, struct kernel_row *kernels, size_t count);
/* Frees it, and leaves it as new. */
void overlaps_forget(struct overlaps *overlaps);

/* Gives each kernel its whole time again, as other profilers do, whose files must give their figures. */
void overlaps_ignore(struct kernel_row *kernels, size_t count);
/* Moves each kernel's start past its overlap. */
void overlaps_trim(struct kernel_row *kernels, size_t count);
