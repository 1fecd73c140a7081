/* Tables of counters and samples, which the summary shows in short and their own views in full. A screen
 * shows the top `rows`, but no part of a kernel's counters without the rest. */
#pragma once

#include "analysis/counters.h"
#include "table/table.h"

/* The unit of a column that holds this metric, and a cell for it. */
enum unit counter_tables_unit(const struct metric *metric);
struct cell counter_tables_cell(const struct metric *metric, double value);

/* Adds a table whose title names the approximate metrics, and notes on how the values were come by. */
struct table *counter_tables_add(const struct profile *profile, const struct metric_list *list,
                                 struct report *report, const char *key, const char *title,
                                 const struct column *columns, size_t column_count);
/* Says how many launches have counters, if not all; or why none has. */
void counter_tables_note_coverage(const struct profile *profile, int64_t measured, struct report *report);

void counter_tables_by_kernel(const struct profile *profile, struct report *report, size_t rows);
/* Whichever of the counters, PC samples and GPU metrics were asked for. */
void counter_tables_summary(const struct profile *profile, struct report *report);
