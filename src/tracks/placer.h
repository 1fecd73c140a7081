/* Puts rows on their tracks, by the table of kinds: one at a time, or a whole process in one ordered walk. */
#pragma once

#include "tracks/kind.h"

/* The page has what needs only a few columns of each row. Exports have whole rows, with their arguments. */
enum track_audience { FOR_PAGE, FOR_EXPORTS };

struct placer {
    const struct profile *profile;
    enum track_audience audience;
    uint64_t slice_rows, other_rows; /* KIND_BITs. */
    uint32_t routes[ROW_KIND_COUNT]; /* The kinds of track that may take such a row, as bits. */
};

struct track_sink {
    bool (*take)(void *context, const struct placing *placing); /* Returning false ends the walk. */
    void *context;
};

struct placer placer_new(const struct profile *profile, enum track_audience audience);
/* False if no track takes the row. The placing borrows it, and has no arguments. */
bool placer_place(const struct placer *placer, const struct process *process, enum row_kind kind,
                  const void *row, struct placing *placing);
/* Gives the sink all stored slices by their starts, and then each level and derived kind in time order. False
 * if the sink ended it. */
bool placer_walk(const struct placer *placer, const struct process *process, struct track_sink sink);
/* The stored rows that walks of all processes would place. */
int64_t placer_row_count(const struct placer *placer);
/* The same for one kind that is derived. */
bool placer_derive(const struct placer *placer, const struct process *process, int64_t kind,
                   struct track_sink sink);
