/* All that the rules and tables find in a profile. */
#pragma once

#include "analysis/explain/rule.h"
#include "analysis/explain/tables.h"

struct explanation {
    struct findings findings;  /* Ranked; the hints last. */
    struct time_tables tables; /* With the steps' kernels, unless all was to be read. */
    bool examined;             /* Some process had GPU work. */
    bool untimed;              /* Some had kernels without times. */
    bool partial;              /* Only an excerpt was read, or only some of the processes. */
};

/* Reads about `most_work` kernels, copies and memsets in all: see excerpt_choose. The straggler comes first,
 * and then the processes with most work. Notes in the report what could not be analysed. */
struct explanation explanation_make(const struct profile *profile, int64_t most_work, struct report *report);
void explanation_free(struct explanation *explanation);
