#include "analysis/diff.h"

#include "analysis/diff/gate.h"
#include "analysis/diff/instructions.h"
#include "analysis/diff/operators.h"
#include "analysis/health.h"
#include "base/text.h"
#include "profile/filter.h"
#include "table/units.h"

#include <math.h>
#include <stdio.h>

#define MOST_ROWS 20
#define UNCHANGED_ROWS 5

static const char *const verdicts[] = {VERDICT_LABELS};

static int64_t whole_ns(double ns)
{
    return ns >= 0 && ns < 9e18 ? llround(ns) : UNKNOWN;
}

static struct shown signed_share(double share)
{
    struct shown shown = {"-"};
    if (isfinite(share))
        snprintf(shown.text, sizeof shown.text, "%+.1f%%", share * 100);
    return shown;
}

/* Each run numbers its kernels' short names by itself, so one that only A has may have that of another in B.
 */
static void put_short_name(struct table *table, const struct change *change, const struct pool *in_b)
{
    const char *name = changes_cost(change)->short_name;
    bool taken = !change->after.name && pool_find(in_b, name, strlen(name)) != UNKNOWN;
    char *own = must_asprintf("%s%s", name, taken ? " (in A)" : "");
    table_text(table, own);
    free(own);
}

/* clang-format off */
#define SAMPLING_KEYS \
    {"estimated", "Estimated", UNIT_FLAG, COLUMN_DATA_ONLY}, \
    {"error_ns", "Sampling error of the change", UNIT_NS, COLUMN_DATA_ONLY}
/* clang-format on */

static void put_sampling(struct table *table, const struct shift *shift)
{
    table_int(table, shift->sampling_squares > 0);
    table_int(table, whole_ns(sqrt(shift->sampling_squares)));
}

static void put_change(struct table *table, const struct change *change, bool failed)
{
    const struct cost *before = &change->before, *after = &change->after;
    table_text(table, changes_cost(change)->name);
    table_text(table,
               before->name && after->name && !text_equals(before->name, after->name) ? before->name : NULL);
    table_text(table, verdicts[change->verdict]);
    table_int(table, failed);
    table_real(table, change->share);
    table_real(table, change->noise);
    table_int(table, whole_ns(changes_call_ns(before)));
    table_int(table, whole_ns(changes_call_ns(after)));
    if (change->verdict == VERDICT_UNTIMED)
        table_unknown(table);
    else
        table_signed(table, whole_ns(change->shift.after_ns) - whole_ns(change->shift.before_ns));
    table_int(table, before->amount.calls);
    table_int(table, after->amount.calls);
    table_int(table, before->amount.timed_calls ? before->amount.total_ns : UNKNOWN);
    table_int(table, after->amount.timed_calls ? after->amount.total_ns : UNKNOWN);
}

static void add_changes(const struct changes *changes, bool kernels, double limit, struct report *report)
{
    const struct column columns[] = {{"name", "Full name", UNIT_TEXT, COLUMN_DATA_ONLY},
                                     {"old_name", "Old name", UNIT_TEXT, COLUMN_DATA_ONLY},
                                     {"verdict", "Verdict", UNIT_TEXT},
                                     {"fails", "Fails", UNIT_FLAG, COLUMN_DATA_ONLY},
                                     {"change", "Change", UNIT_SHARE},
                                     {"noise", "Noise", UNIT_SHARE},
                                     {"before_ns", "A call in A", UNIT_NS},
                                     {"after_ns", "in B", UNIT_NS},
                                     {"added_ns", "Adds", UNIT_NS, COLUMN_OPTIONAL},
                                     {"before_calls", "Calls in A", UNIT_COUNT, COLUMN_OPTIONAL},
                                     {"after_calls", "in B", UNIT_COUNT, COLUMN_OPTIONAL},
                                     {"before_total_ns", "Total in A", UNIT_NS, COLUMN_DATA_ONLY},
                                     {"after_total_ns", "Total in B", UNIT_NS, COLUMN_DATA_ONLY},
                                     {"short_name", kernels ? "Kernel" : "Copy or memset", UNIT_TEXT},
                                     SAMPLING_KEYS};
    struct table *table =
        report_add_table(report, kernels ? "kernels" : "copies", kernels ? "Kernels" : "Copies and memsets",
                         columns, COUNT_OF(columns));
    int64_t changed = 0;
    vec_each (change, &changes->items)
        changed += changes_cost(change)->is_kernel == kernels && change->verdict != VERDICT_SAME;
    table->untitled = true;
    table->screen_rows = (size_t)max64(min64(changed, MOST_ROWS), UNCHANGED_ROWS);
    struct pool in_b = {0};
    vec_each (change, &changes->items)
        if (change->after.name)
            pool_add(&in_b, change->after.short_name, strlen(change->after.short_name));
    vec_each (change, &changes->items)
        if (changes_cost(change)->is_kernel == kernels) {
            put_change(table, change, gate_fails_kernel(changes, change, limit));
            put_short_name(table, change, &in_b);
            put_sampling(table, &change->shift);
        }
    pool_free(&in_b);
}

static void add_total(const struct change *total, enum diff_outcome outcome, struct report *report)
{
    static const struct column columns[] = {{"verdict", "Verdict", UNIT_TEXT, COLUMN_DATA_ONLY},
                                            {"change", "Change", UNIT_SHARE, COLUMN_DATA_ONLY},
                                            {"noise", "Noise", UNIT_SHARE, COLUMN_DATA_ONLY},
                                            {"before_ns", "In A", UNIT_NS, COLUMN_DATA_ONLY},
                                            {"after_ns", "In B", UNIT_NS, COLUMN_DATA_ONLY},
                                            {"failed", "Failed", UNIT_FLAG, COLUMN_DATA_ONLY},
                                            SAMPLING_KEYS};
    struct table *table = report_add_table(report, "total", "All kernels", columns, COUNT_OF(columns));
    table_text(table, verdicts[total->verdict]);
    table_real(table, total->share);
    table_real(table, total->noise);
    table_int(table, whole_ns(total->shift.before_ns));
    table_int(table, whole_ns(total->shift.after_ns));
    table_int(table, outcome == DIFF_UNDECIDED ? UNKNOWN : outcome == DIFF_FAILED);
    put_sampling(table, &total->shift);
}

static double step_growth(const struct part *part)
{
    return part->shifts[MEASURE_STEP].after_ns / part->shifts[MEASURE_STEP].before_ns - 1;
}

/* The rank whose step grew most; NULL if none has steps. */
static const struct part *worst_steps(const struct changes *changes)
{
    const struct part *worst = NULL;
    vec_each (part, &changes->parts)
        worst = changes_has_steps(part) && (!worst || step_growth(part) > step_growth(worst)) ? part : worst;
    return worst;
}

static void add_step_headline(const struct part *part, struct report *report)
{
    const struct shift *shift = &part->shifts[MEASURE_STEP];
    const struct lengths *lengths = &part->lengths;
    vec_push(&report->headlines,
             must_asprintf("A step went from %s to %s: %s, over %s steps in A and %s in B",
                           units_ns(whole_ns(shift->before_ns / lengths->steady[1])).text,
                           units_ns(whole_ns(shift->after_ns / lengths->steady[1])).text,
                           signed_share(step_growth(part)).text, units_count(llround(lengths->all[0])).text,
                           units_count(llround(lengths->all[1])).text));
}

static void note_lengths(const struct changes *changes, struct report *report)
{
    const struct lengths *lengths =
        changes->parts.count ? &changes->parts.at[0].lengths : &(struct lengths){0};
    if (lengths->has_steps && lengths->size != 1)
        report_note(report, NOTE_INFO,
                    "A step of B does the work of %.3g of A's, so both are counted in A's steps.",
                    lengths->size);
    if (lengths->fitting == FIT_EXTENDED)
        report_note(
            report, NOTE_INFO,
            "B has %s %s step%s, so A's times are what they would be with as many. Calls are as recorded.",
            units_count(llround(fabs(lengths->extra))).text, lengths->extra > 0 ? "more" : "fewer",
            units_plural(llround(fabs(lengths->extra))));
    if (lengths->fitting == FIT_STEPS)
        report_note(
            report, NOTE_INFO,
            "A clock chose what is compared, so only steady steps count, and A's times are scaled by %.3g "
            "to B's steps. Calls are as recorded.",
            lengths->ratio);
    if (lengths->fitting == FIT_CALLS && lengths->ratio > 0 && lengths->ratio != 1)
        report_note(report, NOTE_INFO,
                    "A clock chose what is compared, and B has %.3g times A's steps, so A's totals are "
                    "scaled by that.",
                    lengths->ratio);
}

static void add_headlines(const struct changes *changes, struct report *report)
{
    const struct change *total = &changes->total;
    int64_t counts[COUNT_OF(verdicts)] = {0};
    struct error line = {""};
    vec_each (change, &changes->items)
        counts[change->verdict] += changes_cost(change)->is_kernel;
    for (size_t i = 1; i <= COUNT_OF(verdicts); i++) {
        size_t verdict = i % COUNT_OF(verdicts);
        if (counts[verdict])
            error_set(&line, "%s%s%s %s%s", line.text, *line.text ? ", " : "",
                      units_count(counts[verdict]).text,
                      verdict == VERDICT_MORE_CALLS || verdict == VERDICT_FEWER_CALLS ? "with " : "",
                      verdicts[verdict]);
    }
    vec_push(&report->headlines,
             must_asprintf("Kernel time went from %s to %s: %s, %s the noise of %s",
                           units_ns(whole_ns(total->shift.before_ns)).text,
                           units_ns(whole_ns(total->shift.after_ns)).text, signed_share(total->share).text,
                           total->verdict == VERDICT_SAME ? "within" : "beyond",
                           units_share(total->noise).text));
    vec_push(&report->headlines, must_asprintf("Kernels: %s", line.text));
}

static const char *gpu_of(const struct profile *profile)
{
    vec_each (process, &profile->processes) {
        const struct process *user = *process;
        const struct device_row *device =
            process_device(user, user->contexts.count ? user->contexts.at[0].device : 0);
        if (device)
            return profile_text(profile, device->name);
    }
    return NULL;
}

static void warn_of_side(const struct profile *profile, const char *side, struct report *report)
{
    struct report found = {0};
    health_warn(profile, &found);
    vec_each (note, &found.notes)
        report_note(report, note->level, "In %s: %s", side, note->text);
    report_free(&found);
}

enum diff_outcome diff_profiles(const struct profile *before, const struct profile *after, double limit,
                                struct report *report)
{
    struct changes changes = changes_find(before, after);
    bool has_kernels = changes.total.shift.before_ns > 0 && changes.total.shift.after_ns > 0;
    if (gpu_of(before) && gpu_of(after) && !text_equals(gpu_of(before), gpu_of(after)))
        report_note(report, NOTE_WARNING, "A ran on %s and B on %s.", gpu_of(before), gpu_of(after));
    warn_of_side(before, "A", report);
    warn_of_side(after, "B", report);
    if (worst_steps(&changes))
        add_step_headline(worst_steps(&changes), report);
    if (has_kernels)
        add_headlines(&changes, report);
    else
        report_note(report, NOTE_WARNING,
                    "A and B do not both have timed kernels%s, so kernel time cannot be compared.",
                    filter_of(before) ? " that pass the filters" : "");
    note_lengths(&changes, report);
    if (before->sampled || after->sampled)
        report_note(report, NOTE_INFO,
                    "GPU times are estimated from samples, and the noise includes their error.");
    report->has_several = true;
    add_changes(&changes, true, limit, report);
    add_changes(&changes, false, limit, report);
    const struct part *part = worst_steps(&changes);
    diff_operators(before, after, part ? part->lengths.size : NAN, report);
    diff_instructions(before, after, report);
    enum diff_outcome outcome = gate_check(before, after, &changes, limit, report);
    add_total(&changes.total, outcome, report);
    changes_free(&changes);
    return !has_kernels ? DIFF_NO_KERNELS : outcome;
}
