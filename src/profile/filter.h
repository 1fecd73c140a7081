/* The part of a profile that a user asked about. Given to profile_select, it applies to every scan. */
#pragma once

#include "profile/profile.h"

/* Each member narrows the rows that have such a column. Zero-initialised, it keeps everything. */
struct filter {
    int64_t from,
        to; /* If `to` is not 0: rows that begin in [from, to), or, lacking a start, were issued then. */
    struct idmap devices, streams; /* If not empty: these keys. */
    VEC(bool) processes;           /* If not empty: by process number. */
    VEC(bool) kernel_names;        /* If not empty: by string id. Copies and memsets are then left out. */
    VEC(bool) ranges;              /* If not empty: by frame id. */
};

/* The filter that was selected with; NULL if there is none. */
const struct filter *filter_of(const struct profile *profile);
void filter_free(struct filter *filter);
/* `filter` may be NULL. */
bool filter_keeps_process(const struct filter *filter, const struct process *process);
/* The columns that filter_rows reads. */
uint64_t filter_columns(const struct filter *filter, enum row_kind kind);
/* Moves the kept rows to the front, and returns how many they are. */
size_t filter_rows(const struct filter *filter, enum row_kind kind, void *rows, size_t count);
