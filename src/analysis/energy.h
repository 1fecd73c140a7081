/* What GPUs used between the readings of their energy counters. */
#pragma once

#include "profile/profile.h"

struct energy_use {
    int64_t device, start, end;
    double joules;
};

bool energy_is_reading(const struct profile *profile, const struct level_row *level);
/* In time order, until a visit returns false. */
void energy_each(const struct profile *profile, const struct process *process,
                 bool (*visit)(void *context, const struct energy_use *use), void *context);
