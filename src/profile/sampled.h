/* Prepares a recording that times only a sample of its work: its strata, and the chunks in which the nodes of
 * whole replays are counted. For this folder's own use. */
#pragma once

#include "profile/profile.h"

/* Reads what is new. False if that would take more than `most_bytes` in all. */
bool sampled_update(const struct profile *profile, struct process *process, int64_t most_bytes);
void sampled_free(struct process *process);
