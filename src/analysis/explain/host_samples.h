/* What samples of the host's stacks show between two CUDA calls. */
#pragma once

#include "analysis/explain/flow.h"

void host_samples_load(struct flow *flow);
/* A stack at the line that most samples of the call's thread have in the gap before it; 0 without any. */
int64_t host_samples_before(const struct flow *flow, struct call call);
/* Such as "in __next__ (dataloader.py)": what the user's line had called. To be freed. */
char *host_samples_describe(const struct profile *profile, int64_t stack);
