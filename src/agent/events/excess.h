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
    bool
        slow_call; /* It is a graph's under CUPTI: long, and about as much of it after the start as before. */
};

/* Sets the times of the work, and what was subtracted. */
void excess_remove(const struct reading *reading, enum row_kind kind, struct work_row *work,
                   struct sampling_row *sampling);
