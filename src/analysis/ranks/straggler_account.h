/* The straggler in words, and as a table. */
#pragma once

#include "analysis/ranks/straggler.h"
#include "table/table.h"

/* Such as "It came last to 40 of 40 collectives, and kept the others waiting for..."; to be freed. */
char *straggler_describe(const struct job *job, const struct straggler *straggler);
/* Adds the table "straggler", which has one row or none, and a headline that says the same. */
void straggler_report(const struct profile *profile, const struct job *job, struct report *report);
