/* Commands that run a profile's program again, as it was started. Each is to be freed, and is NULL if the
 * program is one rank of a job whose launcher is not known. */
#pragma once

#include "profile/profile.h"

/* With a set of counters; on one kernel, unless `only` is NULL. */
char *commands_for_counters(const struct profile *profile, const struct process *process, const char *set,
                            const struct kernel_row *only);
/* For `inspect` on that kernel; NULL too if the profile is already its. */
char *commands_for_inspect(const struct profile *profile, const struct process *process,
                           const struct kernel_row *only);
