/* The tracks of a framework's operators, modules and tensors, and of power. kinds.c lists them. */
#pragma once

#include "tracks/kind.h"

bool framework_place_operator(struct placing *placing, struct track_key *key);

/* A GPU's unbroken runs of work of one phase, of one module at each depth, and of one operator. */
void framework_derive_model(struct track_feed *feed);
struct label framework_model_label(const struct profile *profile, const struct process *process,
                                   int64_t part);

/* What the caching allocator's tensors hold, and what it has reserved. */
void framework_derive_tensors(struct track_feed *feed);
struct label framework_tensors_label(const struct profile *profile, const struct process *process,
                                     int64_t part);

void framework_derive_power(struct track_feed *feed);
