/* The summary's tables and sentences, some of which other views show in full. A screen shows the top `rows`
 * of a table, or all if that is 0. */
#pragma once

#include "analysis/busy.h"
#include "analysis/columns.h"
#include "analysis/summary/totals.h"

/* devices.c */
/* With steps, the whole run's busy share would mislead, and is left to the table. */
void parts_headlines(const struct profile *profile, const struct busy *busy, bool has_steps,
                     struct report *report);
void parts_devices(const struct profile *profile, const struct busy *busy, struct report *report);

/* work.c */
void parts_kernels(const struct totals *totals, struct report *report, size_t rows, const char *heading);
void parts_transfers(const struct totals *totals, struct report *report);
void parts_replays(const struct totals *totals, struct report *report, size_t rows);

/* unfinished.c */
void parts_unfinished(const struct totals *totals, struct report *report);

/* whereabouts.c */
void parts_whereabouts(const struct profile *profile, struct report *report);

/* calls.c */
void parts_calls(const struct totals *totals, struct report *report, size_t rows);
/* The calls that failed, and those that never returned. */
void parts_odd_calls(const struct totals *totals, struct report *report, size_t rows);
void parts_note_api_mode(const struct profile *profile, struct report *report);

/* ranges.c: the most GPU time first; or, for all rows, as a tree. False if there are none. */
bool parts_ranges(const struct totals *totals, struct report *report, size_t rows);

/* bare_nodes.c */
void parts_note_bare_nodes(const struct profile *profile, struct report *report);

/* left_out.c */
void parts_note_left_out(const struct profile *profile, struct report *report);

/* since_start.c */
void parts_since_start(const struct profile *profile, struct report *report);

/* snapshot.c */
void parts_snapshot(const struct profile *profile, struct report *report);

/* period.c */
/* A time in UTC, such as "2026-01-31 " and "03:00:00.250". */
struct moment {
    char day[16], time[24];
};
struct moment parts_moment(int64_t time);
/* When the recording was made, and what of that time it lacks. */
void parts_period(const struct profile *profile, struct report *report);

/* processes.c */
void parts_processes(const struct totals *totals, struct report *report);
