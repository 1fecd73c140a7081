/* Totals since the start of a recording whose old segments go: see profile/history.h. */
#pragma once

#include "analysis/estimate.h"
#include "profile/history.h"

/* Adds a process, or the segments that the profile has of it, to its account. Add them in their order. */
void since_start_add(struct history *history, const struct profile *profile, const struct process *process,
                     bool bounded);
/* What has been deleted, if anything, with all that the profile has. Free it with history_free. */
struct history since_start_totals(const struct profile *profile);
/* Launches of which no like was timed in their segment are taken at the mean, give or take as much again. */
struct figure since_start_figure(const struct total *total);
