/* A process's counted launches, with those that differ only in their times taken together. A program loops,
 * so these are few, and the summary reads them in place of the chunks. */
#pragma once

#include "profile/profile.h"

/* Whether they can stand for the counted chunks: not if times matter, or if there would be too many. */
bool folds_can_stand_in(const struct profile *profile, const struct process *process);

struct folded {
    const struct process *process;
    const struct kernel_row *first; /* As a scan would give it. */
    int64_t count, last_issued;
};

/* Visits those that the filter keeps. */
void folds_each(const struct profile *profile, const struct process *process,
                void (*visit)(void *context, const struct folded *launches), void *context);
