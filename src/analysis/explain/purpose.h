/* What a stack's files, or a range's name, say of the work done in it. */
#pragma once

#include "profile/profile.h"

enum purpose {
    PURPOSE_TUNING = 1, /* Compiling, or timing candidates for a kernel. */
    PURPOSE_OPTIMIZER = 2,
    PURPOSE_STEP = 4, /* Only of ranges. */
};

unsigned purpose_of_stack(const struct profile *profile, int64_t stack);
/* Whether a kernel is the one with which Adam and its like update a tensor, when they take one at a time. */
bool purpose_is_update(const char *symbol);
unsigned purpose_of_range(const char *name);
