#include "analysis/explain/findings.h"

#include "analysis/explain/explanation.h"
#include "profile/names.h"

static const struct column columns[] = {
    {"rank", "#", UNIT_ID},
    {"rule", "Rule", UNIT_TEXT, COLUMN_DATA_ONLY},
    {"saving_ns", "Could save", UNIT_NS},
    {"share", "Share", UNIT_SHARE},
    {"steps", "Steps", UNIT_COUNT, COLUMN_DATA_ONLY},
    {"title", "Finding", UNIT_TEXT},
    {"subject", "Kernel or call", UNIT_TEXT, COLUMN_DATA_ONLY},
    {"short_subject", "Kernel or call", UNIT_TEXT, COLUMN_SCREEN_ONLY | COLUMN_OPTIONAL},
    {"file", "File", UNIT_TEXT, COLUMN_OPTIONAL},
    {"line", "Line", UNIT_ID, COLUMN_OPTIONAL},
    {"function", "Function", UNIT_TEXT, COLUMN_DATA_ONLY},
    {"evidence", "Evidence", UNIT_TEXT, COLUMN_DATA_ONLY},
    {"threshold", "Threshold", UNIT_TEXT, COLUMN_DATA_ONLY},
    {"advice", "Advice", UNIT_TEXT, COLUMN_DATA_ONLY},
    {"command", "Command", UNIT_TEXT, COLUMN_DATA_ONLY},
    {"pid", "Process", UNIT_ID, COLUMN_DATA_ONLY},
    {"processes", "Processes", UNIT_COUNT, COLUMN_DATA_ONLY},
    {"start_ns", "Start", UNIT_TIME, COLUMN_DATA_ONLY},
    {"end_ns", "End", UNIT_TIME, COLUMN_DATA_ONLY},
    {"operator", "Operator", UNIT_TEXT, COLUMN_OPTIONAL},
    {"module", "Module", UNIT_TEXT, COLUMN_OPTIONAL},
    {"estimated", "From samples", UNIT_FLAG, COLUMN_DATA_ONLY},
    {"launch_file", "Launched in", UNIT_TEXT, COLUMN_DATA_ONLY},
    {"launch_line", "at", UNIT_ID, COLUMN_DATA_ONLY},
};

static void put_finding(struct table *table, const struct profile *profile, const struct finding *finding)
{
    const char *advice = finding->rule->advice_in[finding->framework];
    const struct frame_row nowhere = {0},
                           *frame = finding->frame ? &profile->frames.at[finding->frame] : &nowhere;
    table_int(table, finding_is_ranked(finding) ? (int64_t)table_rows(table) + 1 : UNKNOWN);
    table_text(table, finding->rule->key);
    table_int(table, finding->saving_ns);
    table_real(table, finding_share(finding));
    table_int(table, finding->steps);
    table_text(table, finding->rule->title);
    table_text(table, finding->subject ? names_full(profile, finding->subject) : NULL);
    table_text(table, finding->subject ? names_short(profile, finding->subject) : NULL);
    const char *file = profile_text(profile, frame->source), *inner = finding->inner_file;
    int64_t line = frame->line > 0 ? frame->line : UNKNOWN;
    table_text(table, inner ? inner : file);
    table_int(table, inner ? finding->inner_line : line);
    table_text(table, inner ? NULL : profile_text(profile, frame->name));
    table_text(table, finding->evidence);
    table_text(table, finding->rule->threshold);
    table_text(table, advice ? advice : finding->rule->advice);
    table_text(table, finding->command);
    table_int(table, finding->process->info.pid);
    table_int(table, finding->processes);
    table_int(table, profile_since_start(profile, finding->start));
    table_int(table, profile_since_start(profile, finding->end));
    table_text(table, profile_text(profile, finding->culprits.op));
    table_text(table, profile_text(profile, finding->culprits.module));
    table_int(table, finding->process->sampled);
    table_text(table, inner ? file : NULL);
    table_int(table, inner ? line : UNKNOWN);
}

static void add_findings(const struct explanation *explanation, const struct profile *profile,
                         struct report *report)
{
    struct table *table = report_add_table(report, "findings", "Findings", columns, COUNT_OF(columns));
    bool ranked = false, located = false;
    vec_each (finding, &explanation->findings.all) {
        put_finding(table, profile, finding);
        ranked |= finding_is_ranked(finding);
        located |= finding->frame || finding->inner_file;
    }
    if (explanation->untimed)
        report_note(
            report, NOTE_WARNING,
            "Kernels without times were not analysed. When collecting counters, include the set explain.");
    else if (explanation->examined && !ranked)
        report_note(report, NOTE_INFO, "No rule found a change that would save 5%% of the time or more.");
    if (ranked && !located)
        report_note(report, NOTE_INFO, "For source lines, record with --stacks; C++ programs also need -g.");
}

void findings_report(const struct profile *profile, struct report *report, bool with_times)
{
    struct explanation explanation = explanation_make(profile, EXCERPT_WHOLE, report);
    add_findings(&explanation, profile, report);
    if (with_times) {
        tables_add_steps(&explanation.tables, profile, report);
        tables_add_idle(&explanation.tables, profile, report);
    }
    explanation_free(&explanation);
}
