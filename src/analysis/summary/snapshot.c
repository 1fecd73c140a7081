/* Why a snapshot was taken. */
#include "analysis/summary/parts.h"

#include "base/pool.h"
#include "base/text.h"

#define MOST_HEADLINES 3

void parts_snapshot(const struct profile *profile, struct report *report)
{
    static const struct column columns[] = {{"reason", "Reason", UNIT_TEXT, COLUMN_DATA_ONLY},
                                            {"why", "Why", UNIT_TEXT, COLUMN_DATA_ONLY},
                                            {"time_ns", "Time", UNIT_TIME, COLUMN_DATA_ONLY},
                                            {"time_unix_ns", "Time since 1970", UNIT_ID, COLUMN_DATA_ONLY}};
    struct table *table = report_add_table(report, "snapshot", "Snapshot", columns, COUNT_OF(columns));
    struct idmap seen = {0};
    vec_each (process, &profile->processes) {
        const char *reason = process_fact(profile, *process, SNAPSHOT_REASON_FACT);
        const char *why = process_fact(profile, *process, SNAPSHOT_WHY_FACT);
        const char *text = process_fact(profile, *process, SNAPSHOT_TIME_FACT);
        int64_t time;
        size_t known = seen.count;
        if (!reason || !text || !text_to_int(text, &time) || time < 0 || idmap_number(&seen, time) < known)
            continue;
        why = why && *why ? why : NULL;
        table_text(table, reason);
        table_text(table, why);
        table_signed(table, time + (*process)->clock_shift - max64(profile->first_time, 0));
        table_int(table, time);
        struct moment moment = parts_moment(time);
        bool by_hand = text_equals(reason, "manual");
        if (known < MOST_HEADLINES)
            vec_push(&report->headlines,
                     must_asprintf("Snapshot %s%s at %s%s UTC%s%s", by_hand ? "taken by hand" : "on ",
                                   by_hand ? "" : reason, moment.day, moment.time, why ? ": " : "",
                                   why ? why : ""));
    }
    idmap_free(&seen);
}
