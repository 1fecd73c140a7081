/* A process's steps as events of the index, and which of them to show first. */
#pragma once

#include "analysis/explain/time_use.h"
#include "timeline/layout.h"

/* `use` must stay where it is, until time_use_free. */
void step_track_find(struct time_use *use, const struct profile *profile, const struct process *process);
/* Gives `put` each step, and returns what the index keeps of them all. */
struct loop step_track_place(const struct time_use *use,
                             void (*put)(void *context, const struct placing *step), void *context);
