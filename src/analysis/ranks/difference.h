/* Ranks that issued different collectives in the same place of their sequence. */
#pragma once

#include "analysis/ranks/fronts.h"

struct difference {
    struct attendance usual, odd; /* Their fronts are NULL if none differ. */
};

/* The first such collective, of this one and those shortly before it. */
struct difference difference_find(const struct fronts *fronts, const struct front *front,
                                  const struct open_turn *open);
/* Both must have a turn. */
bool difference_is_none(const struct attendance *a, const struct attendance *b);
