/* Matches the costs of two runs. */
#pragma once

#include "analysis/diff/costs.h"

struct pair {
    const struct cost *before, *after; /* One may be NULL. */
    struct scatter scatter;
};

typedef VEC(struct pair) pair_list;

/* Free it with vec_free. */
pair_list pairs_find(const struct costs *before, const struct costs *after);
/* How many steps B has for each of A's, by the calls of most kernels. NaN if none repeats in both. */
double pairs_step_ratio(const pair_list *pairs);
/* Fills in each pair's scatter, and adds that of the idle time to `idle`. `scale` multiplies A's calls. */
void pairs_find_scatter(pair_list *pairs, const struct costs *before, const struct costs *after, double scale,
                        struct scatter *idle);

/* The same for runs that are compared step by step: for two series of steps, and for each pair. */
struct scatter pairs_step_scatter(const struct costs sides[2], const struct series *before,
                                  const struct series *after);
void pairs_find_step_scatter(pair_list *pairs, const struct costs sides[2]);

static inline const struct cost *pairs_cost(const struct pair *pair)
{
    return pair->after ? pair->after : pair->before;
}
