/* Measures the costs of some processes. */
#pragma once

#include "analysis/diff/cost.h"

typedef VEC(const struct process *) process_list;

struct costs costs_measure(const struct profile *profile, const process_list *processes);
/* NULL if there is none, or no cost. */
const struct group *costs_find_group(const struct costs *costs, const struct cost *cost, int64_t shape);
void costs_free(struct costs *costs);
