/* GPU time by operator and by module, in the whole run and in its steady steps. */
#pragma once

#include "analysis/estimate.h"
#include "analysis/operators/steady.h"
#include "profile/operators.h"

enum period { WHOLE_RUN, STEADY_STEPS, PERIODS };

struct spent {
    struct estimate time[PERIODS];
    int64_t launches;
};

/* The calls of an operator that have the same shapes, dtype, arguments and phase. Work that has no operator
 * is under a name of 0. The time is that of the work that it issued itself, not through other operators. */
struct operator_sum {
    int64_t name, shapes, dtype, arguments;
    enum phase phase;
    struct spent spent;
    double calls[PERIODS]; /* NaN if they were not recorded. */
    double flops;          /* Of one call; NaN if that is not known. */
    double peak;           /* FLOP/s for its dtype, on the GPU that it first ran on; or NaN. */
    bool is_plain;         /* Most of its time went to FP32 kernels without tensor cores. */
    int64_t top_kernel;    /* A symbol, or 0. */
};

/* Work by its innermost module, which may be 0, and its phase. */
struct module_sum {
    int64_t frame;
    enum phase phase;
    struct spent spent;
};

struct sums {
    const struct profile *profile;
    struct steady steady;
    VEC(struct operator_sum) operators;
    VEC(struct module_sum) modules;
    struct spent all, phases[PHASE_COUNT];
};

/* All is empty if the profile has no operators or modules. */
struct sums sums_make(const struct profile *profile);
void sums_free(struct sums *sums);

/* So small a part of the time or the arithmetic may lack a peak, and nothing is said. */
#define SUMS_NEGLIGIBLE 0.005

void sums_merge(struct spent *into, const struct spent *from);
/* Of all GPU time in that period. NaN if the time is unknown. */
double sums_share(const struct sums *sums, const struct spent *spent, enum period period);
/* For qsort: most time in the steady steps first, and then most in all. */
int sums_compare(const struct spent *first, const struct spent *second);
/* The mean of a step; its time is UNKNOWN without steps. */
struct figure sums_of_step(const struct sums *sums, const struct spent *spent);
/* Before a row: a screen that shows a step's figures leaves out what is not in the steps. */
void sums_begin_row(const struct sums *sums, const struct spent *spent, struct table *table);
/* Says why there is nothing, or what the figures lack. */
void sums_note(const struct sums *sums, struct report *report);
