/* What a sampled recording's untimed work adds to a GPU's busy time. */
#pragma once

#include "analysis/estimate.h"
#include "profile/batch.h"
#include "profile/folds.h"

/* Zero-initialise it. */
struct sampled_gpu {
    struct idmap numbers;
    VEC(struct estimate) streams;
    int64_t first_issued, last_issued; /* 0 if nothing was only counted. */
    int64_t replays;
    double replay_gaps_ns; /* As far as nodes' samples tell. */
};

void sampled_gpu_add(struct sampled_gpu *gpu, const struct batch *batch);
void sampled_gpu_add_folded(struct sampled_gpu *gpu, const struct folded *launches);
/* The sum of the times of the work that was timed. */
int64_t sampled_gpu_timed_ns(const struct sampled_gpu *gpu);
/* From the union of the work that was timed, and the time that all of it must fit in. Frees the rest. */
struct figure sampled_gpu_finish(struct sampled_gpu *gpu, int64_t timed_ns, int64_t span_ns);
