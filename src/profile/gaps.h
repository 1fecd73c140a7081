/* Time that was not recorded, which must never pass for idle time. */
#pragma once

#include "profile/profile.h"

/* How much of the time from `from` to `to` lies in gaps. */
int64_t gaps_search_ns(const gap_list *gaps, int64_t from, int64_t to) __attribute__((pure, cold));

static inline int64_t gaps_ns(const gap_list *gaps, int64_t from, int64_t to)
{
    return gaps->count && from < to ? gaps_search_ns(gaps, from, to) : 0;
}

/* From its first row to its last, without its gaps; UNKNOWN if no row has a time. */
int64_t gaps_recorded_ns(const struct process *process);
/* When one of these processes may have been at work unseen, and none of them was recorded. To be freed. */
gap_list gaps_in_common(const struct process *const *processes, size_t count);
/* Puts them in order and apart, within the bounds. */
void gaps_tidy(gap_list *gaps, int64_t from, int64_t to);
/* Why, as a phrase such as "before --delay had passed". */
const char *gaps_reason(const struct gap *gap);

/* For this folder's own use. */
/* Sets process->gaps from its window rows and its segments. */
void gaps_find(struct process *process);
/* When the rows of one of its segments begin. Call it before that segment's chunks are shifted. */
int64_t gaps_segment_start(const struct process *process, size_t file);
