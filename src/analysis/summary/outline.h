/* The summary's opening: the steady state, how the job ended, the first finding, and start-up. */
#pragma once

#include "analysis/explain/explanation.h"

struct outline {
    const struct profile *profile;
    struct explanation explanation;
    int64_t peak_bytes; /* The most that one process held on one GPU; or UNKNOWN. */
};

/* Takes about the same time however long the recordings are. Empty if the report wants none of it. */
struct outline outline_make(const struct profile *profile, const struct report *report);
void outline_free(struct outline *outline);
bool outline_has_steps(const struct outline *outline);
/* Whether most of the steady steps' kernel time is in graphs that were timed as a whole. */
bool outline_is_mostly_replays(const struct outline *outline);
void outline_add_headlines(const struct outline *outline, struct report *report);
/* Whether the whole run's kernels would mislead, so that the terminal shows those of the steady steps. */
bool outline_shows_kernels(const struct outline *outline);
/* Adds "step_kernels". */
void outline_add_kernels(const struct outline *outline, struct report *report, size_t rows);
/* Adds "steps" and "outline", and notes on them. */
void outline_add_tables(const struct outline *outline, struct report *report);
