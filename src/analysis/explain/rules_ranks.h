/* The rules that look at all ranks of a job together. */
#pragma once

#include "analysis/explain/rule.h"
#include "analysis/ranks/straggler.h"

/* For the straggler's own inquiry. */
void rules_add_straggler(struct inquiry *inquiry, const struct job *job, const struct straggler *straggler);
/* `whole` is a matching of all processes, if one is at hand; or NULL. */
void rules_look_for_hang(const struct profile *profile, const struct matching *whole,
                         struct findings *findings);
