/* Two events round a piece of work measure more than the work. This finds how much more. */
#pragma once

#include "format/schema.h"

/* All on the recording's clock. */
struct reading {
    /* On the host: before the first event's call, after it, after the work's, and after the second event's.
     */
    int64_t before, started, returned, stopped;
    int64_t first, second; /* When the events came. */
    bool blocks;           /* The work's call may have waited for the work. */
    bool slow_call;        /* It is a graph's under CUPTI: long, and the graph starts about 3/5 through it. */
};

/* The time between two events that a context runs back to back. Zero-initialise it. */
struct event_gap {
    int64_t ns, count;
};
void excess_note_gap(struct event_gap *gap, int64_t ns);

/* Sets the times of the work, and what was subtracted. False if the reading says too little to be a sample.
 */
bool excess_remove(const struct reading *reading, const struct event_gap *gap, enum row_kind kind,
                   struct work_row *work, struct sampling_row *sampling);
