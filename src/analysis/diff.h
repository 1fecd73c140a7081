/* What changed between two runs. */
#pragma once

#include "analysis/diff/outcome.h"
#include "profile/profile.h"
#include "table/table.h"

/* Adds the tables "total", "kernels", "copies" and "times", and both profiles' warnings. `limit` is 0.05 for
 * 5%, or NaN for none. */
enum diff_outcome diff_profiles(const struct profile *before, const struct profile *after, double limit,
                                struct report *report);
