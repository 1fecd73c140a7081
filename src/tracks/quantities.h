/* How the page speaks of the quantities that a GPU is sampled for. */
#pragma once

#include "format/schema.h"

struct quantity {
    const char *name; /* As recorded. */
    const char *words;
    const char *symbol; /* Of its unit, unless that is a value_unit; */
    double factor;      /* and how many of those one as recorded is. */
    int64_t order;
};

/* One that is not known keeps its name, and comes last. */
struct quantity quantity_named(const char *name);
