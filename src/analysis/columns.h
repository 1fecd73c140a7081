/* Groups of columns that several views have, each with the call that fills them. */
#pragma once

#include "analysis/tally.h"
#include "profile/profile.h"
#include "table/table.h"

/* clang-format off */
#define TIME_COLUMNS(median_flags, p99_flags, max_flags) \
    {"total_ns", "Total", UNIT_NS}, \
    {"calls", "Calls", UNIT_COUNT}, \
    {"median_ns", "Median", UNIT_NS, median_flags}, \
    {"p99_ns", "p99", UNIT_NS, p99_flags}, \
    {"max_ns", "Max", UNIT_NS, max_flags}, \
    {"min_ns", "Min", UNIT_NS, COLUMN_DATA_ONLY}, \
    {"mean_ns", "Mean", UNIT_NS, COLUMN_DATA_ONLY}, \
    {"timed_calls", "Timed calls", UNIT_COUNT, COLUMN_DATA_ONLY}

/* A screen shows these only where there are several processes. */
#define WHOSE_COLUMNS(profile) \
    {"pid", "PID", UNIT_ID, (profile)->processes.count > 1 ? 0 : COLUMN_DATA_ONLY}, \
    {"rank", "Rank", UNIT_ID, (profile)->processes.count > 1 ? COLUMN_OPTIONAL : COLUMN_DATA_ONLY}

#define LINE_COLUMNS(flags) \
    {"location", "Line", UNIT_TEXT, flags}, \
    {"file", "File", UNIT_TEXT, COLUMN_DATA_ONLY}, \
    {"line", "Number", UNIT_ID, COLUMN_DATA_ONLY}, \
    {"function", "Function", UNIT_TEXT, COLUMN_OPTIONAL}
/* clang-format on */

void columns_put_times(struct table *table, const struct tally *tally);
void columns_put_whose(struct table *table, const struct process *process);
/* For a frame from stacks_user_frame. */
void columns_put_line(struct table *table, const struct profile *profile, int64_t frame);
/* One text cell: the path of an NVTX range, or unknown for frame 0. */
void columns_put_range(struct table *table, const struct profile *profile, int64_t frame);
