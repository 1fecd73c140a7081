/* Gathers the work that is not known to have finished. */
#pragma once

#include "profile/batch.h"

/* Work on one stream that is not known to have finished. */
struct unfinished {
    const struct process *process;
    struct work_row oldest;
    enum row_kind kind;
    int64_t name; /* Of a kernel. */
    int64_t count;
    size_t first_suspect;
};

/* Zero-initialise it. */
struct doubts {
    VEC(struct unfinished) unfinished;
    /* Where the oldest unfinished launch is one of several: those, by stream and then by name and origin. */
    VEC(struct unfinished) suspects;
    struct pool unfinished_keys, suspect_keys;
};

/* For a row of the batch that has WORK_UNFINISHED. */
void doubts_add(struct doubts *doubts, const struct profile *profile, const struct batch *batch,
                const void *row);
void doubts_merge(struct doubts *into, const struct doubts *from);
/* Sorts both lists for showing, and sets each `first_suspect`. */
void doubts_finish(struct doubts *doubts);
void doubts_free(struct doubts *doubts);
