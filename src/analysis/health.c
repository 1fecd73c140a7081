#include "analysis/health.h"

#include "profile/filter.h"
#include "profile/scan.h"
#include "table/units.h"

#include <inttypes.h>
#include <signal.h>
#include <stdio.h>

#define MAX_NOTICES 8
#define MAX_DAMAGED_FILES 3

struct notice {
    int64_t text, processes;
    const struct process *first, *last;
};

struct process_title health_title(const struct process *process)
{
    struct process_title title = {"the process"};
    if (process->info.rank != UNKNOWN)
        snprintf(title.text, sizeof title.text, "rank %" PRId64, process->info.rank);
    else if (process->info.pid != UNKNOWN)
        snprintf(title.text, sizeof title.text, "process %" PRId64, process->info.pid);
    return title;
}

char *health_describe_ending(const struct process *process, bool plural)
{
    int64_t status = process->ending.status;
    switch (process->ending.how) {
    case ENDED_EXIT:
        return status > 0 ? must_asprintf("exited with status %" PRId64, status) : must_strdup("exited");
    case ENDED_SIGNAL:
        return must_asprintf("ended on signal %" PRId64 " (%s)", status,
                             status > 0 && status < NSIG ? strsignal((int)status) : "unknown");
    case ENDED_ABRUPT:
        return must_strdup("ended abruptly, by a kill, a crash or _exit");
    case ENDED_DETACHED:
        return must_strdup("went on after the recording");
    case ENDED_RUNNING:
        return must_asprintf("%s still running", plural ? "are" : "is");
    default:
        return must_asprintf("left no record of how %s ended", plural ? "they" : "it");
    }
}

static void note_notice(const struct profile *profile, struct report *report, enum note_level level,
                        const struct notice *notice)
{
    const char *text = profile_string(profile, notice->text);
    if (notice->processes == (int64_t)profile->processes.count)
        report_note(report, level, "%s", text);
    else if (notice->processes == 1)
        report_note(report, level, "%s (%s)", text, health_title(notice->first).text);
    else
        report_note(report, level, "%s (%s processes)", text, units_count(notice->processes).text);
}

static void note_notices(const struct profile *profile, struct report *report, enum note_level level)
{
    struct idmap numbers = {0};
    VEC(struct notice) notices = {0};
    vec_each (process, &profile->processes) {
        vec_each (row, &(*process)->notices) {
            if (!filter_keeps_process(filter_of(profile), *process) ||
                (row->severity == SEVERITY_INFO) != (level == NOTE_INFO))
                continue;
            size_t number = idmap_number(&numbers, row->text);
            if (number >= notices.count)
                vec_push(&notices, (struct notice){.text = row->text, .first = *process});
            notices.at[number].processes += notices.at[number].last != *process;
            notices.at[number].last = *process;
        }
    }
    for (size_t i = 0; i < notices.count && i < MAX_NOTICES; i++)
        note_notice(profile, report, level, &notices.at[i]);
    if (notices.count > MAX_NOTICES)
        report_note(report, level, "There are %zu more such messages: `warpspy sql` has them all.",
                    notices.count - MAX_NOTICES);
    vec_free(&notices);
    idmap_free(&numbers);
}

static void warn_of_losses(const struct profile *profile, struct report *report)
{
    static const char *const causes[] = {
        [LOSS_RING_FULL] = "they came faster than they could be written; try --api none or a faster disk",
        [LOSS_CUPTI] = "CUPTI had no room for them",
        [LOSS_LIMIT] = "a limit of the recording was reached",
        [LOSS_UNREADABLE] = "they were damaged, or are of a kind that only a newer warpspy knows",
        [LOSS_DISK_FULL] = "the disk was full"};
    int64_t records[COUNT_OF(causes)] = {0};
    vec_each (process, &profile->processes)
        vec_each (loss, &(*process)->losses)
            if (filter_keeps_process(filter_of(profile), *process))
                records[(uint64_t)loss->cause < COUNT_OF(records) ? loss->cause : LOSS_LIMIT] +=
                    max64(loss->records, 0);
    for (size_t cause = 0; cause < COUNT_OF(causes); cause++)
        if (records[cause] && cause != LOSS_ORIGIN)
            report_note(report, NOTE_WARNING, "%s record%s dropped, so counts and totals are too low: %s.",
                        units_count(records[cause]).text, records[cause] == 1 ? " was" : "s were",
                        causes[cause]);
    if (records[LOSS_ORIGIN])
        report_note(
            report, NOTE_WARNING,
            "%s launch%s may lack an NVTX range or a stack, so those totals may be too low: too many ranges "
            "were open, or the GPU was too far behind.",
            units_count(records[LOSS_ORIGIN]).text, records[LOSS_ORIGIN] == 1 ? "" : "es");
}

/* Such as "8,192 kernel rows, 3 string rows"; empty if nothing is lost. */
static void describe_damage(const struct process *process, const struct damage *damage, struct error *lost)
{
    lost->text[0] = '\0';
    for (size_t kind = 0; kind < ROW_KIND_COUNT; kind++)
        if (damage->rows[kind])
            error_set(lost, "%s%s%s %s row%s", lost->text, *lost->text ? ", " : "",
                      units_count(damage->rows[kind]).text, row_schemas[kind].name,
                      units_plural(damage->rows[kind]));
    if (damage->skipped_bytes)
        error_set(lost, "%s%s%s of unknown content", lost->text, *lost->text ? ", " : "",
                  units_bytes(damage->skipped_bytes).text);
    if (damage->trailing_bytes && process->ending.how != ENDED_RUNNING)
        error_set(lost, "%s%sits end, which is cut short", lost->text, *lost->text ? ", " : "");
}

static void warn_of_damage(const struct profile *profile, struct report *report)
{
    int64_t files = 0;
    vec_each (process, &profile->processes) {
        struct damage damage = scan_damage(profile, *process, false);
        struct error lost;
        describe_damage(*process, &damage, &lost);
        if (*lost.text && filter_keeps_process(filter_of(profile), *process) && files++ < MAX_DAMAGED_FILES)
            report_note(report, NOTE_WARNING, "%s is damaged; what is intact is shown. Lost: %s.",
                        (*process)->path, lost.text);
    }
    if (files > MAX_DAMAGED_FILES)
        report_note(report, NOTE_WARNING, "%s recordings are damaged in all.", units_count(files).text);
}

/* What a full disk cost is told with the losses. */
static bool lacks_segments(const struct process *process)
{
    bool explained = false;
    vec_each (loss, &process->losses)
        explained |= loss->cause == LOSS_DISK_FULL;
    vec_each (gap, &process->gaps)
        explained &= gap->state != WINDOW_MISSING || gap->start == process->first_time;
    return process->lacks_middle && !explained;
}

static void warn_of_missing_segments(const struct profile *profile, struct report *report)
{
    vec_each (process, &profile->processes) {
        if (lacks_segments(*process) && filter_keeps_process(filter_of(profile), *process)) {
            report_note(
                report, NOTE_WARNING,
                "Segments are missing between those of %s, so counts, totals and peaks may be too low.",
                health_title(*process).text);
            return;
        }
    }
}

static void warn_of_uneven_graphs(const struct profile *profile, struct report *report)
{
    int64_t graphs = 0;
    vec_each (process, &profile->processes)
        graphs += filter_keeps_process(filter_of(profile), *process) ? (*process)->uneven_graphs : 0;
    if (graphs)
        report_note(
            report, NOTE_WARNING,
            "The sampled replays of %s graph%s ran different nodes, so those nodes' counts and totals may be "
            "wrong. `--graphs nodes` records every one.",
            units_count(graphs).text, units_plural(graphs));
}

void health_note_estimates(const struct profile *profile, struct report *report)
{
    bool light = false, sampled = false, replays = false;
    vec_each (process, &profile->processes) {
        if (!filter_keeps_process(filter_of(profile), *process))
            continue;
        sampled |= (*process)->sampled && !process_is_imported(*process);
        light |= process_is_light(profile, *process);
        replays |= (*process)->rows[ROW_REPLAY] > 0;
    }
    if (light)
        report_note(report, NOTE_INFO,
                    "Recorded lightly: counts are exact, and GPU times are estimated from samples, within "
                    "their error "
                    "nine times in ten. %s",
                    replays ? "Kernels within graphs are not timed; without --light, every one is."
                            : "Without --light, every launch is timed.");
    else if (sampled)
        report_note(
            report, NOTE_INFO,
            "With --graphs sample, counts are exact, and the times of graphs' nodes are estimated from "
            "samples, within their error nine times in ten.");
    else if (replays)
        report_note(report, NOTE_INFO,
                    "This file times each graph as a whole, so the kernels in graphs are in no table. nsys "
                    "records them with --cuda-graph-trace=node.");
}

void health_warn(const struct profile *profile, struct report *report)
{
    note_notices(profile, report, NOTE_WARNING);
    warn_of_losses(profile, report);
    warn_of_damage(profile, report);
    warn_of_missing_segments(profile, report);
    warn_of_uneven_graphs(profile, report);
}

void health_inform(const struct profile *profile, struct report *report)
{
    note_notices(profile, report, NOTE_INFO);
}

void health_note_empty(const struct profile *profile, struct report *report, const char *what,
                       const char *usual_cause)
{
    const char *cause = filter_of(profile) ? "nothing passes the filters" : usual_cause;
    if (!profile->processes.count)
        cause = "there are no recordings, because no process used CUDA or this is not a profile's folder";
    report_note(report, NOTE_INFO, "No %s: %s.", what, cause);
}

void health_note_clocks(const struct profile *profile, struct report *report)
{
    struct idmap hosts = {0};
    int64_t aligned = 0, shift = 0, error = 0;
    vec_each (process, &profile->processes) {
        size_t known = hosts.count;
        if (!(*process)->info.host || idmap_number(&hosts, (*process)->info.host) < known)
            continue;
        aligned += (*process)->clock_error != UNKNOWN;
        shift = max64(shift, max64((*process)->clock_shift, -(*process)->clock_shift));
        error = max64(error, (*process)->clock_error);
    }
    if (aligned > 1)
        report_note(report, NOTE_INFO,
                    "The clocks of %s hosts differed by up to %s, and are aligned on the ends of collectives "
                    "to within %s.",
                    units_count(aligned).text, units_ns(shift).text, units_ns(error).text);
    if ((int64_t)hosts.count > max64(aligned, 1))
        report_note(report, NOTE_INFO,
                    "%s of %s hosts were not seen to share collectives with the first, so their clocks are "
                    "not aligned; their times are as good as their NTP.",
                    units_count((int64_t)hosts.count - max64(aligned, 1)).text,
                    units_count((int64_t)hosts.count).text);
    idmap_free(&hosts);
}
