/* What a reader must know before trusting a profile's figures. */
#pragma once

#include "profile/profile.h"
#include "table/table.h"

/* Warns of the agent's warnings and failures, of dropped records, and of the damage that scans have met so
 * far. What many processes share is said once. */
void health_warn(const struct profile *profile, struct report *report);
/* The agent's notices that are not warnings. */
void health_inform(const struct profile *profile, struct report *report);

/* Where only a sample was timed, says what the errors mean, and how to time everything. */
void health_note_estimates(const struct profile *profile, struct report *report);

/* Where there are several hosts, says how well their clocks are aligned. */
void health_note_clocks(const struct profile *profile, struct report *report);

/* Says that there is no `what`, and why: `usual_cause`, unless there are no recordings or a filter is set. */
void health_note_empty(const struct profile *profile, struct report *report, const char *what,
                       const char *usual_cause);

/* Such as "rank 3" or "process 4242". */
struct process_title {
    char text[40];
};
struct process_title health_title(const struct process *process);
/* What follows that, or "3 processes": such as "exited with status 1". The caller frees it. */
char *health_describe_ending(const struct process *process, bool plural);
