/* The processes, how they ended, and how complete their recordings are. */
#include "analysis/summary/parts.h"

#include "analysis/health.h"
#include "profile/filter.h"
#include "profile/gaps.h"
#include "table/units.h"

#define MAX_ENDINGS 4

/* Processes that ended in one way. */
struct ending_group {
    const struct process *first;
    int64_t count;
};

static void put_process(const struct totals *totals, struct table *table, const struct process *process)
{
    const struct profile *profile = totals->profile;
    const struct work_counts *counts = &totals->work.at[process->number];
    table_int(table, process->info.pid);
    table_text(table, profile_text(profile, process->info.command));
    table_text(table, schema_label(ROW_ENDING, COLUMN_INDEX(ending, how), process->ending.how));
    table_int(table, process->ending.status);
    table_int(table, counts->timed);
    table_int(table, counts->untimed);
    table_int(table, process->dropped);
    table_int(table, counts->disturbed);
    table_int(table, process->info.rank);
    table_text(table, profile_text(profile, process->info.host));
    table_int(table, gaps_recorded_ns(process));
    table_text(table, process_fact(profile, process, "api"));
    table_text(table, process_fact(profile, process, "cupti_version"));
    table_text(table, process_fact(profile, process, "driver_version"));
    table_text(table, process->path);
    table_text(table, process_engine(profile, process));
    table_int(table, counts->counted);
    table_int(table, counts->replays);
}

/* Such as "3 processes exited; rank 2 ended on signal 9 (Killed)". */
static void describe_endings(const struct profile *profile, struct error *text)
{
    VEC(struct ending_group) groups = {0};
    struct idmap numbers = {0};
    vec_each (process, &profile->processes) {
        if (!filter_keeps_process(filter_of(profile), *process) ||
            (process_is_imported(*process) && (*process)->ending.how == ENDED_UNKNOWN))
            continue;
        size_t number =
            idmap_number(&numbers, max64((*process)->ending.status, 0) * 8 + (*process)->ending.how);
        if (number >= groups.count)
            vec_push(&groups, (struct ending_group){*process});
        groups.at[number].count++;
    }
    for (size_t i = 0; i < groups.count && i < MAX_ENDINGS; i++) {
        const struct ending_group *group = &groups.at[i];
        char *ending = health_describe_ending(group->first, group->count > 1);
        if (group->count > 1)
            error_set(text, "%s; %s processes %s", text->text, units_count(group->count).text, ending);
        else
            error_set(text, "%s; %s %s", text->text, health_title(group->first).text, ending);
        free(ending);
    }
    if (groups.count > MAX_ENDINGS)
        error_set(text, "%s; others ended otherwise", text->text);
    vec_free(&groups);
    idmap_free(&numbers);
}

static void note_completeness(const struct totals *totals, struct report *report)
{
    const struct profile *profile = totals->profile;
    struct work_counts all = {0};
    int64_t dropped = 0;
    vec_each (process, &profile->processes) {
        all.timed += totals->work.at[(*process)->number].timed;
        all.untimed += totals->work.at[(*process)->number].untimed;
        all.disturbed += totals->work.at[(*process)->number].disturbed;
        all.counted += totals->work.at[(*process)->number].counted;
        all.replays += totals->work.at[(*process)->number].replays;
        dropped += filter_keeps_process(filter_of(profile), *process) ? (*process)->dropped : 0;
    }
    struct error endings = {""};
    describe_endings(profile, &endings);
    struct error sampled = {""};
    if (all.replays)
        error_set(&sampled, "%s whole graph replay%s, ", units_count(all.replays).text,
                  units_plural(all.replays));
    if (profile->sampled)
        error_set(&sampled, "%s%s only counted, ", sampled.text, units_count(all.counted).text);
    report_note(report, NOTE_INFO, "%s timed, %s%s untimed, %s dropped%s.", units_count(all.timed).text,
                sampled.text, units_count(all.untimed).text, units_count(dropped).text, endings.text);
    if (all.disturbed)
        report_note(report, NOTE_INFO,
                    "Counter collection changed the time of %s launch%s, which the times above leave out.",
                    units_count(all.disturbed).text, all.disturbed == 1 ? "" : "es");
}

void parts_processes(const struct totals *totals, struct report *report)
{
    static const struct column columns[] = {{"pid", "PID", UNIT_ID, COLUMN_DATA_ONLY},
                                            {"command", "Command", UNIT_TEXT, COLUMN_DATA_ONLY},
                                            {"ended", "Ended", UNIT_TEXT, COLUMN_DATA_ONLY},
                                            {"status", "Status or signal", UNIT_ID, COLUMN_DATA_ONLY},
                                            {"timed", "Timed", UNIT_COUNT, COLUMN_DATA_ONLY},
                                            {"untimed", "Untimed", UNIT_COUNT, COLUMN_DATA_ONLY},
                                            {"dropped", "Dropped", UNIT_COUNT, COLUMN_DATA_ONLY},
                                            {"disturbed", "Disturbed", UNIT_COUNT, COLUMN_DATA_ONLY},
                                            {"rank", "Rank", UNIT_ID, COLUMN_DATA_ONLY},
                                            {"host", "Host", UNIT_TEXT, COLUMN_DATA_ONLY},
                                            {"recorded_ns", "Recorded for", UNIT_NS, COLUMN_DATA_ONLY},
                                            {"api", "Calls kept", UNIT_TEXT, COLUMN_DATA_ONLY},
                                            {"cupti_version", "CUPTI", UNIT_TEXT, COLUMN_DATA_ONLY},
                                            {"driver_version", "Driver", UNIT_TEXT, COLUMN_DATA_ONLY},
                                            {"recording", "Recording", UNIT_TEXT, COLUMN_DATA_ONLY},
                                            {"engine", "Engine", UNIT_TEXT, COLUMN_DATA_ONLY},
                                            {"counted", "Only counted", UNIT_COUNT, COLUMN_DATA_ONLY},
                                            {"replays", "Whole replays", UNIT_COUNT, COLUMN_DATA_ONLY}};
    const struct profile *profile = totals->profile;
    struct table *table = report_add_table(report, "processes", "Processes", columns, COUNT_OF(columns));
    vec_each (process, &profile->processes)
        if (filter_keeps_process(filter_of(profile), *process))
            put_process(totals, table, *process);
    if (profile->processes.count)
        note_completeness(totals, report);
}
