/* All that a recording says of one event. The index holds only times and names, so this reads a few chunks.
 */
#pragma once

#include "table/table.h"
#include "timeline/timeline.h"

/* Each but `start` may be UNKNOWN. Where several events fit, GPU work is preferred, then a call. */
struct event_query {
    int64_t start, end, track, pid;
};

/* Adds four tables, or none if no event fits: "event" (one row of properties), "stack", "places" (where it is
 * drawn) and "links" (where its launching call is, or the work that it launched). A collective's kernel also
 * has "collectives" and "peers" (where each rank's kernel is, the first to begin first). */
void event_describe(const struct timeline *timeline, const struct event_query *query, struct report *report);
