/* Holds the times of the whole, and of each rank, to a limit. */
#pragma once

#include "analysis/diff/changes.h"
#include "analysis/diff/outcome.h"
#include "table/table.h"

/* Whether a call of this kernel, and all of them together, are shown to have grown past the limit. */
bool gate_fails_kernel(const struct changes *changes, const struct change *change, double limit);

/* Adds the table "times". Unless `limit` is NaN, also says why the check passed or failed, or that it cannot
 * tell. */
enum diff_outcome gate_check(const struct profile *before, const struct profile *after,
                             const struct changes *changes, double limit, struct report *report);
