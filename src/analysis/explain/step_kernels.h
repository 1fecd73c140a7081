/* Kernel time in the steady steps, without those that compile. */
#pragma once

#include "analysis/explain/steps.h"
#include "analysis/tally.h"

/* Zero-initialise it. Several processes may be added. */
struct step_kernels {
    int64_t steps, ns;
    struct tallies kernels; /* By name, the longest first. */
    double other_ns;        /* Outside those steps, scaled down as an excerpt's steps are. */
};

void step_kernels_add(struct step_kernels *steady, const struct steps *steps);
