/* Making, sharing and freeing a profile. */
#pragma once

#include "profile/filter.h"
#include "profile/history.h"

struct profile *profile_new(void);
/* A handle to the same profile, through which scans deliver only what `filter` keeps; with NULL, everything.
 * It takes over the filter, copies no data, and keeps the profile alive. Nothing may change the profile while
 * it has handles. */
const struct profile *profile_select(const struct profile *profile, struct filter *filter);
/* Frees a profile or a handle, in any order and on any thread. */
void profile_free(const struct profile *profile);

/* The totals of what --keep has deleted of its recordings; NULL unless they are being kept so. */
const struct history *profile_history(const struct profile *profile);
/* Takes it over, and leaves it empty. */
void profile_set_history(struct profile *profile, struct history *history);

/* For one that is in no profile. */
void process_free(struct process *process);
