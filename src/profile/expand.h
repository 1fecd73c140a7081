/* Makes the rows of work that was counted without a row of its own kind. For cursors' use. */
#pragma once

#include "profile/profile.h"

/* Zero-initialise it, and free `replays` with vec_free. */
struct node_source {
    size_t chunk; /* That `replays` are from, counted from 1. */
    VEC(struct replay_row) replays;
    size_t replay, node, left;
};

/* Sets what is the same in all such kernels. */
void expand_prepare(struct kernel_row *kernels, size_t count);
void expand_counted(const struct process *process, const struct counted_row *launches, size_t count,
                    uint64_t columns, struct kernel_row *kernels);
/* The columns of `counted` rows that give these of kernels. */
uint64_t expand_columns(uint64_t kernel_columns);
/* Writes up to `capacity` of the next nodes, and returns how many. */
size_t expand_nodes(const struct process *process, struct node_source *source, enum row_kind kind,
                    int64_t *rows, size_t capacity);
/* Whether any counted row may be unfinished. */
bool expand_has_doubts(const struct process *process);
/* Flags the counted rows that are not known to have finished. */
void expand_flag_unfinished(const struct process *process, enum row_kind kind, int64_t *rows, size_t count);
