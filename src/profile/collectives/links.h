/* How far the clocks of two hosts differ, by the collectives and messages that they share. */
#pragma once

#include "profile/collectives/matching.h"

struct clock_link {
    int64_t host, other;  /* String ids. */
    int64_t ahead, error; /* Of the first host's clock. */
};

typedef VEC(struct clock_link) clock_links;

clock_links links_measure(const struct matching *matching);
