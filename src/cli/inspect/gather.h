/* Brings what a later run of `inspect` measured into the recording of its first. */
#pragma once

#include "analysis/inspection/picking.h"

/* Each says in the recording what is missing, and fails only if that cannot be written. `trace` is the first
 * run's profile, and `rerun` the later one's. */
bool gather_picks(const struct profile *trace, const struct picking *picking, struct error *err);
bool gather_counters(const struct profile *trace, const struct picking *picking, const struct profile *rerun,
                     struct error *err);
bool gather_counts(const struct profile *trace, const struct picking *picking, const struct profile *rerun,
                   struct error *err);
/* Copies the lines of source that the inspected kernels were made from, and a few around each. */
bool gather_source(const char *recording, struct error *err);
