/* GPU time by module, with that of the modules that it calls. */
#pragma once

#include "analysis/operators/sums.h"

struct module_time {
    int64_t path, type; /* String ids; both are 0 for work outside any module. */
    int64_t layers;     /* How many paths it stands for. */
    struct spent all, own, phases[PHASE_COUNT];
};

typedef VEC(struct module_time) module_times;

/* Most time first, and of equals the outer. With `folded`, paths that differ only in their layers' numbers
 * are one, if their class is the same. To be freed with vec_free. */
module_times modules_sum(const struct sums *sums, bool folded);
