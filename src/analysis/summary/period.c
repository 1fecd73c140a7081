/* What period a profile covers, and what of it was not recorded. */
#include "analysis/summary/parts.h"

#include "profile/filter.h"
#include "profile/gaps.h"
#include "table/units.h"

#include <stdio.h>
#include <time.h>

/* What the processes' recordings have in common. */
struct coverage {
    int64_t from, to;
    bool is_part, lacks_start, lacks_end;
    int64_t
        longest_ns[WINDOW_DISK_FULL + 1]; /* By state: the most that one process lacks within the period. */
};

struct moment parts_moment(int64_t time)
{
    struct moment moment;
    struct tm parts;
    gmtime_r(&(time_t){time / NS_PER_S}, &parts);
    strftime(moment.day, sizeof moment.day, "%F ", &parts);
    size_t length = strftime(moment.time, sizeof moment.time, "%T", &parts);
    snprintf(moment.time + length, sizeof moment.time - length, ".%03d", (int)(time % NS_PER_S / NS_PER_MS));
    return moment;
}

/* Without the gaps at either end. */
static struct gap period_of(const struct process *process)
{
    struct gap period = {process->first_time, process->last_time};
    const gap_list *gaps = &process->gaps;
    for (size_t i = 0; i < gaps->count && gaps->at[i].start == period.start; i++)
        period.start = gaps->at[i].end;
    for (size_t i = gaps->count; i-- > 0 && gaps->at[i].end == period.end;)
        period.end = gaps->at[i].start;
    return period.start < period.end ? period : (struct gap){UNKNOWN, UNKNOWN};
}

static void cover(struct coverage *coverage, const struct process *process, struct gap period)
{
    int64_t ns[COUNT_OF(coverage->longest_ns)] = {0};
    coverage->from = min64(coverage->from, period.start);
    coverage->to = max64(coverage->to, period.end);
    coverage->is_part |= process->gaps.count || process->segments;
    coverage->lacks_start |= process->lacks_start;
    coverage->lacks_end |= process->lacks_end;
    vec_each (gap, &process->gaps) {
        if (gap->start <= period.start || gap->end >= period.end)
            continue;
        size_t state = (uint64_t)gap->state < COUNT_OF(ns) ? (size_t)gap->state : 0;
        ns[state] += gap->end - gap->start;
        coverage->longest_ns[state] = max64(coverage->longest_ns[state], ns[state]);
    }
}

static void note_coverage(const struct coverage *coverage, struct report *report)
{
    struct moment from = parts_moment(coverage->from), to = parts_moment(coverage->to);
    struct error text;
    error_set(&text, "Covers %s%s to %s%s UTC", from.day, from.time, strcmp(from.day, to.day) ? to.day : "",
              to.time);
    for (size_t state = 0; state < COUNT_OF(coverage->longest_ns); state++)
        if (coverage->longest_ns[state])
            error_set(&text, "%s, but for %s %s", text.text, units_ns(coverage->longest_ns[state]).text,
                      gaps_reason(&(struct gap){.state = (int64_t)state}));
    if (coverage->lacks_start || coverage->lacks_end)
        error_set(&text, "%s; %s segments are not included", text.text,
                  !coverage->lacks_end     ? "earlier"
                  : !coverage->lacks_start ? "later"
                                           : "earlier and later");
    report_note(report, NOTE_INFO, "%s.", text.text);
}

static void put_period(const struct profile *profile, struct table *table, const struct process *process,
                       struct gap period)
{
    if (period.start >= period.end)
        return;
    table_int(table, process->info.pid);
    table_int(table, profile_since_start(profile, period.start));
    table_int(table, profile_since_start(profile, period.end));
    table_int(table, process_is_imported(process) ? UNKNOWN : period.start);
    table_text(table, schema_label(ROW_WINDOW, COLUMN_INDEX(window, state), period.state));
}

void parts_period(const struct profile *profile, struct report *report)
{
    static const struct column period_columns[] = {
        {"pid", "PID", UNIT_ID, COLUMN_DATA_ONLY},
        {"start_ns", "Start", UNIT_TIME, COLUMN_DATA_ONLY},
        {"end_ns", "End", UNIT_TIME, COLUMN_DATA_ONLY},
        {"start_unix_ns", "Start since 1970", UNIT_ID, COLUMN_DATA_ONLY},
        {"state", "State", UNIT_TEXT, COLUMN_DATA_ONLY}};
    struct table *table =
        report_add_table(report, "periods", "Periods", period_columns, COUNT_OF(period_columns));
    struct coverage coverage = {INT64_MAX};
    vec_each (entry, &profile->processes) {
        const struct process *process = *entry;
        if (!filter_keeps_process(filter_of(profile), process) || process->first_time == UNKNOWN)
            continue;
        int64_t from = process->first_time;
        vec_each (gap, &process->gaps) {
            put_period(profile, table, process, (struct gap){from, gap->start, WINDOW_RECORDING});
            put_period(profile, table, process, *gap);
            from = gap->end;
        }
        put_period(profile, table, process, (struct gap){from, process->last_time, WINDOW_RECORDING});
        struct gap period = period_of(process);
        if (period.start != UNKNOWN)
            cover(&coverage, process, period);
    }
    if (coverage.is_part)
        note_coverage(&coverage, report);
}
