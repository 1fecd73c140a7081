/* What changed inside the kernels that both runs inspected. */
#pragma once

#include "profile/profile.h"
#include "table/table.h"

void diff_instructions(const struct profile *before, const struct profile *after, struct report *report);
