/* What a stack's files, or a range's name, say of the work done in it. */
#pragma once

#include "profile/profile.h"

enum purpose {
    PURPOSE_TUNING = 1,    /* Compiling, or timing candidates for a kernel. */
    PURPOSE_OPTIMIZER = 2, /* Only of stacks. */
    PURPOSE_STEP = 4,      /* Only of ranges. */
};

unsigned purpose_of_stack(const struct profile *profile, int64_t stack);
unsigned purpose_of_range(const char *name);
