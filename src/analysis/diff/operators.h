/* Where in the model two runs' GPU time differs. It says where to look, and has no part in the check. */
#pragma once

#include "profile/profile.h"
#include "table/table.h"

/* Adds the tables `operators` and `modules`, which are empty unless both runs have such. `step_size` is how
 * many of A's steps do the work of one of B's; with NaN, whole runs are compared. */
void diff_operators(const struct profile *before, const struct profile *after, double step_size,
                    struct report *report);
