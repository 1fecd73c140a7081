/* Groups of columns that several views have, each with the call that fills them. */
#pragma once

#include "analysis/tally.h"
#include "profile/profile.h"
#include "table/table.h"

/* clang-format off */
#define TIME_COLUMNS(...) {"total_ns", "Total", UNIT_NS}, CALL_COLUMNS(__VA_ARGS__)
/* The same for GPU work, which may be estimated. The table must have ESTIMATE_COLUMNS too. */
#define WORK_TIME_COLUMNS(profile, ...) {"total_ns", "Total", UNIT_NS}, MARK_COLUMN(profile), CALL_COLUMNS(__VA_ARGS__)

/* A screen shows this beside a time that may be estimated. */
#define MARK_COLUMN(profile) \
    {"error", "Error", UNIT_TEXT, COLUMN_SCREEN_ONLY | ((profile)->sampled ? 0 : COLUMN_DATA_ONLY)}
/* The data say the same in these, at the table's end. */
#define ESTIMATE_COLUMNS \
    {"estimated", "Estimated", UNIT_FLAG, COLUMN_DATA_ONLY}, \
    {"samples", "Samples", UNIT_COUNT, COLUMN_DATA_ONLY}, \
    {"error_ns", "Error", UNIT_NS, COLUMN_DATA_ONLY}

#define CALL_COLUMNS(median_flags, p99_flags, max_flags) \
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
void columns_put_work_times(struct table *table, const struct tally *tally);
/* Two cells: a time, and MARK_COLUMN. */
void columns_put_figure(struct table *table, struct figure figure);
void columns_put_estimate(struct table *table, struct figure figure);
void columns_put_whose(struct table *table, const struct process *process);
/* For a frame from stacks_user_frame. */
void columns_put_line(struct table *table, const struct profile *profile, int64_t frame);
/* The same, with other words for frame 0. */
void columns_put_line_or(struct table *table, const struct profile *profile, int64_t frame, const char *none);
/* One text cell: the path of an NVTX range, or unknown for frame 0. */
void columns_put_range(struct table *table, const struct profile *profile, int64_t frame);
