/* Keeps the overview's answers beside the timeline's index, since working them out reads every event. */
#pragma once

#include "profile/profile.h"

#include <stdio.h>

/* Where this warpspy's answer for these very files, with `rows` rows a table, is kept; to be freed. NULL if
 * the overview does not show that view, or the profile is filtered, small or still growing, or there is no
 * cache. Ask before reading its events. */
char *overview_cache_path(const struct profile *profile, const char *view, int64_t rows);
/* False, with nothing written, unless a whole answer is there. */
bool overview_cache_copy(const char *path, FILE *out);
/* Failing only leaves it out. */
void overview_cache_keep(const char *path, const struct profile *profile, const char *answer);
