#include "analysis/summary/outline.h"

#include "analysis/columns.h"
#include "analysis/health.h"
#include "analysis/ledger.h"
#include "base/text.h"
#include "profile/filter.h"
#include "profile/gaps.h"
#include "profile/names.h"
#include "table/units.h"

/* With this share of kernel time outside the steady steps, those get a table of their own. */
#define MISLEADING_SHARE 0.2

static int64_t peak_bytes(const struct profile *profile)
{
    int64_t peak = UNKNOWN;
    vec_each (process, &profile->processes) {
        struct ledger ledger = {0};
        if (filter_keeps_process(filter_of(profile), *process) && !process_was_joined_late(*process) &&
            (*process)->rows[ROW_MEMORY])
            ledger_read(&ledger, profile, *process);
        vec_each (account, &ledger.accounts)
            peak = account->kind == MEMORY_DEVICE ? max64(peak, account->peak_bytes) : peak;
        ledger_free(&ledger);
    }
    return peak;
}

struct outline outline_make(const struct profile *profile, const struct report *report)
{
    bool is_wanted = report_wants(report, "outline") || report_wants(report, "steps") ||
                     report_wants(report, "step_kernels");
    struct report unshown = {0};
    struct outline outline = {profile, .peak_bytes = UNKNOWN};
    if (is_wanted && !time_use_is_hidden(profile))
        outline = (struct outline){profile, explanation_make(profile, EXCERPT_QUICK, &unshown),
                                   peak_bytes(profile)};
    report_free(&unshown);
    return outline;
}

void outline_free(struct outline *outline)
{
    explanation_free(&outline->explanation);
}

static const struct loop_time *main_loop(const struct outline *outline)
{
    return outline->explanation.tables.loops.count ? outline->explanation.tables.loops.at : NULL;
}

static const struct finding *first_finding(const struct outline *outline)
{
    const struct findings *findings = &outline->explanation.findings;
    return findings->all.count && finding_is_ranked(findings->all.at) ? findings->all.at : NULL;
}

/* Of the process that ended worst; NULL if an imported file does not say. */
static char *describe_ending(const struct outline *outline)
{
    const struct profile *profile = outline->profile;
    const struct finding *first = first_finding(outline);
    bool failed = first && first->rule->urgency == URGENCY_FAILURE;
    const struct process *worst = failed ? first->process : NULL;
    int most = -1;
    vec_each (process, &profile->processes) {
        const struct ending_row *ending = &(*process)->ending;
        int badness = ending->how == ENDED_SIGNAL   ? 4
                      : ending->how == ENDED_EXIT   ? (ending->status > 0) * 3
                      : ending->how == ENDED_ABRUPT ? 2
                                                    : 1;
        if (!failed && badness > most && filter_keeps_process(filter_of(profile), *process) &&
            !(process_is_imported(*process) && ending->how == ENDED_UNKNOWN)) {
            most = badness;
            worst = *process;
        }
    }
    if (!worst)
        return NULL;
    bool named = profile->processes.count > 1 && most;
    char *how = health_describe_ending(worst, false),
         *text = must_asprintf("%s%s%s%s%s", named ? health_title(worst).text : "", named ? " " : "",
                               failed ? "ran out of GPU memory and " : "", how,
                               worst->ending.how == ENDED_EXIT && !worst->ending.status ? " normally" : "");
    free(how);
    return text;
}

static char *describe_finding(const struct outline *outline)
{
    const struct finding *finding = first_finding(outline);
    if (!finding)
        return NULL;
    char *place = finding->inner_file ? must_asprintf("%s:%lld", text_basename(finding->inner_file),
                                                      (long long)finding->inner_line)
                                      : stacks_location(outline->profile, finding->frame),
         *saving = NULL;
    if (finding->saving_ns != UNKNOWN)
        saving = must_asprintf("; could save %s%s", finding->process->sampled ? "about " : "",
                               units_share(finding_share(finding)).text);
    bool whose = finding->rule->blames_process, names = finding->subject && finding->rule->before_subject;
    const char *namely = finding->rule->urgency == URGENCY_HANG ? "; see " : ", namely ";
    char *which = whose   ? must_asprintf("%s%s", namely, health_title(finding->process).text)
                  : names ? must_asprintf("%s%s", finding->rule->before_subject,
                                          names_short(outline->profile, finding->subject))
                          : must_strdup("");
    char *text = must_asprintf("%s%s%s%s%s", finding->rule->title, which, place ? ", at " : "",
                               place ? place : "", saving ? saving : "");
    free(which);
    free(place);
    free(saving);
    return text;
}

static void append(char **line, const char *separator, char *part)
{
    if (!part)
        return;
    char *longer = must_asprintf("%s%s%s", *line ? *line : "", *line ? separator : "", part);
    free(*line);
    free(part);
    *line = longer;
}

static char *describe_loop(const struct outline *outline)
{
    const struct loop_time *loop = main_loop(outline);
    const struct time_tables *tables = &outline->explanation.tables;
    char *line =
        must_asprintf("%s%s steady %s%s of %s", loop->in_parts ? "About " : "", units_count(loop->count).text,
                      loop->kind, units_plural(loop->count), units_ns(loop->median_ns).text);
    char *inside = loop->mean_ns > loop->median_ns + loop->median_ns / 4
                       ? must_asprintf("mean %s", units_ns(loop->mean_ns).text)
                       : NULL;
    for (const struct loop_time *inner = loop + 1;
         inner < tables->loops.at + tables->loops.count && !inner->is_main; inner++)
        if (inner->depth > 0)
            append(&inside, ", ",
                   must_asprintf("%.3g %s%s of %s", inner->per_step, inner->kind,
                                 inner->per_step == 1 ? "" : "s", units_ns(inner->median_ns).text));
    if (inside)
        append(&line, " ", must_asprintf("(%s)", inside));
    free(inside);
    if (outline->profile->processes.count > 1)
        append(&line, " ", must_asprintf("in %s", health_title(loop->process).text));
    if (!isnan(loop->busy_share))
        append(&line, ", ", must_asprintf("%s busy", tables_busy_share(loop).text));
    return line;
}

/* UNKNOWN unless all of it was seen. */
static int64_t start_up_ns(const struct outline *outline)
{
    const struct loop_time *loop = main_loop(outline);
    const struct filter *filter = filter_of(outline->profile);
    if (!loop || !loop->process || process_was_joined_late(loop->process))
        return UNKNOWN;
    int64_t first = loop->process->first_time;
    bool is_cut = filter && filter->to && filter->from > first;
    return is_cut || gaps_ns(&loop->process->gaps, first, loop->start) ? UNKNOWN : loop->start - first;
}

bool outline_has_steps(const struct outline *outline)
{
    return main_loop(outline);
}

void outline_add_headlines(const struct outline *outline, struct report *report)
{
    const struct loop_time *loop = main_loop(outline);
    char *line = loop ? describe_loop(outline) : NULL, *finding = describe_finding(outline);
    if (outline->peak_bytes != UNKNOWN)
        append(&line, "; ",
               must_asprintf("%seak memory %s", line ? "p" : "P", units_bytes(outline->peak_bytes).text));
    if (line) {
        append(&line, "; ", describe_ending(outline));
        vec_push(&report->headlines, line);
    }
    if (finding)
        vec_push(&report->headlines, must_asprintf("First finding: %s", finding));
    free(finding);
    if (loop && start_up_ns(outline) > 0) {
        line = must_asprintf("Start-up took %s", units_ns(start_up_ns(outline)).text);
        if (loop->warm_up)
            append(&line, ", ",
                   must_asprintf("with %s warm-up %s%s", units_count(loop->warm_up).text, loop->kind,
                                 units_plural(loop->warm_up)));
        vec_push(&report->headlines, line);
    }
}

bool outline_is_mostly_replays(const struct outline *outline)
{
    const struct step_kernels *steady = &outline->explanation.tables.kernels;
    return steady->ns > 2 * tallies_total_ns(&steady->kernels);
}

bool outline_shows_kernels(const struct outline *outline)
{
    const struct step_kernels *steady = &outline->explanation.tables.kernels;
    return steady->kernels.items.count &&
           steady->other_ns >= MISLEADING_SHARE * (steady->other_ns + (double)steady->ns);
}

void outline_add_kernels(const struct outline *outline, struct report *report, size_t rows)
{
    const struct step_kernels *steady = &outline->explanation.tables.kernels;
    unsigned flags = rows ? 0 : COLUMN_DATA_ONLY;
    const struct column columns[] = {
        {"name", "Full name", UNIT_TEXT, COLUMN_DATA_ONLY},
        {"share", "Share", UNIT_SHARE, flags},
        {"step_ns", "In a step", UNIT_NS, flags},
        {"error", "Error", UNIT_TEXT,
         COLUMN_SCREEN_ONLY | (outline->profile->sampled ? flags : COLUMN_DATA_ONLY)},
        {"calls_per_step", "Calls", UNIT_REAL, flags},
        {"short_name", "Kernel of the steady steps", UNIT_TEXT, flags},
        ESTIMATE_COLUMNS};
    struct table *table =
        report_add_table(report, "step_kernels", "Kernels of the steady steps", columns, COUNT_OF(columns));
    table->untitled = true;
    table->screen_rows = rows;
    vec_each (kernel, &steady->kernels.items) {
        table_text(table, names_full(outline->profile, kernel->key));
        struct figure time = estimate_part(tally_figure(kernel), steady->steps);
        table_real(table, time.ns == UNKNOWN ? NAN : (double)tally_ns(kernel) / (double)steady->ns);
        columns_put_figure(table, time);
        table_real(table, (double)kernel->calls / (double)steady->steps);
        table_text(table, names_short(outline->profile, kernel->key));
        columns_put_estimate(table, time);
    }
}

static void note_tracing(const struct outline *outline, struct report *report)
{
    vec_each (finding, &outline->explanation.findings.all) {
        if (finding->rule->urgency != URGENCY_HINT)
            continue;
        report_note(report, NOTE_INFO, "%s %s", finding->evidence, finding->rule->advice);
        return;
    }
}

static void put_outline(const struct outline *outline, struct table *table)
{
    const struct loop_time none = {.count = UNKNOWN,
                                   .median_ns = UNKNOWN,
                                   .warm_up = UNKNOWN,
                                   .busy_share = NAN,
                                   .busy_error = NAN},
                           *loop = main_loop(outline) ? main_loop(outline) : &none;
    const struct finding *finding = first_finding(outline);
    char *ending = describe_ending(outline), *line = describe_finding(outline);
    table_int(table, loop->process ? loop->process->info.pid : UNKNOWN);
    table_text(table, loop->kind);
    table_int(table, loop->count);
    table_int(table, loop->median_ns);
    table_real(table, loop->busy_share);
    table_int(table, tables_is_estimated(loop));
    table_int(table, start_up_ns(outline));
    table_int(table, loop->warm_up);
    table_int(table, outline->peak_bytes);
    table_text(table, ending);
    table_text(table, finding ? finding->rule->key : NULL);
    table_text(table, line);
    table_int(table, finding ? profile_since_start(outline->profile, finding->start) : UNKNOWN);
    table_int(table, finding ? profile_since_start(outline->profile, finding->end) : UNKNOWN);
    table_real(table, loop->busy_error);
    table_int(table, loop->in_parts);
    free(ending);
    free(line);
}

void outline_add_tables(const struct outline *outline, struct report *report)
{
    static const struct column columns[] = {
        {"pid", "Process", UNIT_ID, COLUMN_DATA_ONLY},
        {"kind", "Kind", UNIT_TEXT, COLUMN_DATA_ONLY},
        {"steps", "Steady steps", UNIT_COUNT, COLUMN_DATA_ONLY},
        {"step_ns", "Step", UNIT_NS, COLUMN_DATA_ONLY},
        {"busy_share", "GPU busy", UNIT_SHARE, COLUMN_DATA_ONLY},
        {"estimated", "Estimated", UNIT_FLAG, COLUMN_DATA_ONLY},
        {"start_up_ns", "Start-up", UNIT_NS, COLUMN_DATA_ONLY},
        {"warm_up_steps", "Warm-up steps", UNIT_COUNT, COLUMN_DATA_ONLY},
        {"peak_bytes", "Peak memory", UNIT_BYTES, COLUMN_DATA_ONLY},
        {"ending", "Ending", UNIT_TEXT, COLUMN_DATA_ONLY},
        {"finding_rule", "Rule", UNIT_TEXT, COLUMN_DATA_ONLY},
        {"finding", "First finding", UNIT_TEXT, COLUMN_DATA_ONLY},
        {"finding_start_ns", "Start", UNIT_TIME, COLUMN_DATA_ONLY},
        {"finding_end_ns", "End", UNIT_TIME, COLUMN_DATA_ONLY},
        {"busy_error", "Error of GPU busy", UNIT_SHARE, COLUMN_DATA_ONLY},
        {"in_parts", "Steps counted from a part", UNIT_FLAG, COLUMN_DATA_ONLY}};
    tables_add_loops(&outline->explanation.tables, outline->profile, report, false);
    struct table *table = report_add_table(report, "outline", "Outline", columns, COUNT_OF(columns));
    if (outline->profile->processes.count)
        put_outline(outline, table);
    note_tracing(outline, report);
    if (first_finding(outline) && !outline->explanation.partial)
        report_note(report, NOTE_INFO,
                    "`warpspy explain` gives the findings, with their evidence and what to try.");
    if (outline->explanation.partial && (main_loop(outline) || first_finding(outline)))
        report_note(report, NOTE_INFO,
                    "The steps and the first finding come from a part of the profile; `warpspy explain` "
                    "reads all of it.");
}
