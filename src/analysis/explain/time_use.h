/* How one process used its time: its flow, its steps and why its GPUs were idle. Rules and tables start here.
 */
#pragma once

#include "analysis/explain/idle.h"
#include "analysis/explain/steps.h"
#include "table/table.h"

struct time_use {
    struct flow flow;
    struct steps steps;
    /* If not NULL, why the gaps between the GPU's work mean nothing here. There are then no steps. */
    const char *no_timeline;
    /* For each of flow.devices: before, in and after the window. */
    VEC(struct idle_split) idle;
    /* The slow steps, on the device that steps begin on. */
    VEC(struct idle_split) slow;
    struct idle_split usual; /* The mean step. */
    /* For each cause, the user's line that most of the first GPU's idle time in the window is charged to; or
     * 0. */
    int64_t idle_frames[IDLE_CAUSE_COUNT];
};

enum time_use_period { BEFORE_WINDOW, IN_WINDOW, AFTER_WINDOW, TIME_USE_PERIODS };

/* For `most_work`, see excerpt_choose. `use` must stay where it is. */
void time_use_measure(struct time_use *use, const struct profile *profile, const struct process *process,
                      int64_t most_work);
void time_use_free(struct time_use *use);
/* Whether the filter hides some work, so that the gaps between the rest mean nothing. */
bool time_use_is_hidden(const struct profile *profile);
/* Whether the filter keeps it, and it has GPU work. */
bool time_use_applies(const struct profile *profile, const struct process *process);
/* Measures each process that it applies to, whole and one at a time. Notes what was left out.
 */
void time_use_each(const struct profile *profile, struct report *report,
                   void (*visit)(void *context, const struct time_use *use), void *context);

/* The same within about `most_work` in all: for `first`, if it is not NULL, and then for those with most
 * work. Returns whether that was all. */
bool time_use_some(const struct profile *profile, int64_t most_work, const struct process *first,
                   struct report *report, void (*visit)(void *context, const struct time_use *use),
                   void *context);

static inline const struct idle_split *time_use_idle(const struct time_use *use, size_t device,
                                                     enum time_use_period period)
{
    return &use->idle.at[device * TIME_USE_PERIODS + period];
}
