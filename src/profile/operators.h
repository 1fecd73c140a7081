/* The operator, module and phase that a stack stands for, or a range of XLA's. */
#pragma once

#include "profile/doer.h"
#include "profile/profile.h"

/* The columns of GPU work that operators_of_work reads. */
#define OPERATORS_WORK_COLUMNS \
    (COLUMN_BIT(work, stack) | COLUMN_BIT(work, range) | COLUMN_BIT(work, capture_range))

/* Whether any frame is an operator or a module. */
bool operators_exist(const struct profile *profile);
struct doer operators_of(const struct profile *profile, int64_t frame);
struct doer operators_of_work(const struct profile *profile, const struct work_row *work);
/* The module that called this one, or 0. */
int64_t operators_outer_module(const struct profile *profile, int64_t module);
/* String ids. A module without a path has its class for one. The second has * for each layer's number. */
int64_t operators_module_path(const struct profile *profile, int64_t module);
int64_t operators_folded_path(const struct profile *profile, int64_t module);
/* NULL for PHASE_NONE. Where operators exist, these are among the profile's strings. */
const char *operators_phase_name(enum phase phase);

/* For the loader, after it has added frames. */
void operators_find(struct profile *profile);
