/* The parts of a long recording that stand for the whole when an answer must come at once: its start, its
 * middle and its end. */
#pragma once

#include "profile/scan.h"

#define EXCERPT_MOST_PARTS 3
/* Limits: read everything; or what takes a fifth of a second. */
#define EXCERPT_WHOLE INT64_MAX
#define EXCERPT_QUICK 360000

struct excerpt {
    struct gap parts[EXCERPT_MOST_PARTS]; /* In order and apart. */
    size_t count;                         /* 1 if it is the whole. */
    int64_t all_work;                     /* Kernels, copies and memsets in the whole. */
};

/* Holds about `most_work` kernels, copies and memsets, or all if there are no more. */
struct excerpt excerpt_choose(const struct profile *profile, const struct process *process,
                              int64_t most_work);
/* Scans the rows that begin in it, part by part, with `scanner`: scan_process or ordered_scan. */
void excerpt_scan(const struct excerpt *excerpt, const struct profile *profile, const struct process *process,
                  const struct scan *scan,
                  bool (*scanner)(const struct profile *, const struct process *, const struct scan *));
/* The process's gaps, and the time between the parts. To be freed. */
gap_list excerpt_gaps(const struct excerpt *excerpt, const struct process *process);

static inline bool excerpt_is_whole(const struct excerpt *excerpt)
{
    return excerpt->count <= 1;
}
