/* Which of the rhythms is the program's main loop, and which lie just around and inside it. */
#pragma once

#include "analysis/explain/loops/rhythm.h"

/* The rhythms are borrowed, and may be NULL. */
struct nest {
    const struct rhythm *main;
    int64_t epoch_steps;        /* If not 0, something more is done once in so many steps. */
    const struct rhythm *inner; /* Tokens, or the batches of accumulated gradients; not a model's layers. */
    bool has_prefill;           /* A model runs in each inner round, and in another way before the first. */
};

struct nest nest_find(const struct sample *sample, const rhythms *all);
