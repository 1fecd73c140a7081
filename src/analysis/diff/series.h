/* Times in the order that they were taken, and what two runs' times say of the noise between them. */
#pragma once

#include "base/base.h"

#define SERIES_BATCHES 32
#define SCATTER_PARTS 16

/* Sums of equal batches, which double in size as needed. Zero-initialise it. */
struct series {
    int64_t count;
    int doublings;
    double sums[SERIES_BATCHES];
};

static inline void series_add(struct series *series, int64_t ns)
{
    if (series->count >> series->doublings == SERIES_BATCHES) {
        for (size_t i = 0; i < SERIES_BATCHES; i++)
            series->sums[i] = i < SERIES_BATCHES / 2 ? series->sums[2 * i] + series->sums[2 * i + 1] : 0;
        series->doublings++;
    }
    series->sums[series->count++ >> series->doublings] += (double)ns;
}

/* Adds to the item at `position`, which may lie beyond the last. */
static inline void series_add_at(struct series *series, int64_t position, int64_t ns)
{
    while (series->count <= position) {
        series_add(series, 0);
        series->count = min64(position + 1, (int64_t)SERIES_BATCHES << series->doublings);
    }
    series->sums[position >> series->doublings] += (double)ns;
}

/* Takes time off the item that was added when `count` was `position`. */
void series_reduce(struct series *series, int64_t position, int64_t ns);

/* How unevenly B differs from A. The scatter of a sum is the sum of the scatters. Zero-initialise it. */
struct scatter {
    double parts[SCATTER_PARTS]; /* What B adds in each part of the run, beyond an even change. */
    double variance;             /* Of series that are too short to fill the parts. */
};

/* Either series may be NULL. `scale` multiplies A's count. */
void scatter_add_series(struct scatter *scatter, const struct series *before, const struct series *after,
                        double scale);
void scatter_scale(struct scatter *scatter, double factor);
void scatter_add(struct scatter *into, const struct scatter *from);

/* The standard error of the change, in ns: as most parts have it, and with the rare ones that stand out. */
double scatter_usual_error(const struct scatter *scatter);
double scatter_full_error(const struct scatter *scatter);
/* How much of the change that most parts show is offset by a few, as by a stall in A. */
double scatter_masked(const struct scatter *scatter);
