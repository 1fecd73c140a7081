/* A time passes if its change and its noise together are within the limit. */
#include "analysis/diff/gate.h"

#include "analysis/diff/flaws.h"
#include "analysis/diff/sampling.h"
#include "base/real.h"
#include "profile/filter.h"
#include "table/units.h"

#include <inttypes.h>

#define LEAST_SHARE_TO_FAIL 0.01 /* Of all kernel time. */
#define ERRORS_TO_BOUND 2
#define FLOOR_SHARE 0.02 /* A change within this is called the same, though it counts against the limit. */

static const struct rule {
    const char *key, *title;
    double least_ns;   /* The host's timing differs by this much in the shortest program. */
    double once_share; /* For what happens once: how much it differs between unchanged runs. */
} rules[MEASURES] = {
    [MEASURE_KERNELS] = {"kernels", "kernel time"},
    [MEASURE_WORK] = {"work", "time in kernels and copies"},
    [MEASURE_STEP] = {"step", "a step's elapsed time", 2 * NS_PER_MS},
    [MEASURE_ELAPSED] = {"elapsed", "elapsed time", 2 * NS_PER_MS},
    [MEASURE_LONGEST] = {"longest_process", "elapsed time of the longest process", 2 * NS_PER_MS},
    [MEASURE_WARM_UP] = {"warm_up", "warm-up", 20 * NS_PER_MS, 0.5},
    [MEASURE_OUTSIDE] = {"start_and_exit", "start-up and exit", 100 * NS_PER_MS, 1},
};

struct check {
    enum measure measure;
    int64_t rank;
    double before_ns, after_ns, noise_ns;
    double over_ns;     /* How far past what is allowed it could be. It fails if that is above 0. */
    double sampling_ns; /* The error of estimates. `over_ns` gives them the benefit of the doubt. */
    bool is_in_doubt;   /* Without that benefit it would fail. */
    double count;       /* The times are shown divided by this. */
};

typedef VEC(struct check) check_list;

bool gate_fails_kernel(const struct changes *changes, const struct change *change, double limit)
{
    return change->verdict == VERDICT_SLOWER && change->share > limit && change->after.is_kernel &&
           !(change->after.waits_for_peers && changes->has_elapsed) &&
           change->shift.after_ns - sqrt(change->shift.sampling_squares) >
               (1 + limit) * change->shift.before_ns &&
           change->shift.after_ns >= LEAST_SHARE_TO_FAIL * changes->total.shift.after_ns;
}

static struct check check_part(const struct part *part, enum measure measure, double limit)
{
    const struct rule *rule = &rules[measure];
    const struct shift *shift = &part->shifts[measure];
    struct check check = {measure, part->rank, shift->before_ns, shift->after_ns};
    double added = check.after_ns - check.before_ns;
    if (rule->once_share > 0) {
        double usual = check.before_ns + (measure == MEASURE_OUTSIDE ? part->creation_ns : 0);
        check.noise_ns = rule->once_share * usual + rule->least_ns;
        check.over_ns = added - fmax(check.noise_ns, limit * part->whole_ns);
    } else {
        check.noise_ns =
            ERRORS_TO_BOUND * hypot(scatter_usual_error(&shift->scatter), sqrt(shift->assumed_variance)) +
            scatter_masked(&shift->scatter);
        check.over_ns = added + check.noise_ns - fmax(limit * check.before_ns, rule->least_ns);
    }
    check.sampling_ns = sqrt(shift->sampling_squares);
    check.is_in_doubt = check.sampling_ns > 0 && check.over_ns + check.sampling_ns > 0;
    check.over_ns = floor(check.over_ns - (check.sampling_ns > 0 ? check.noise_ns + check.sampling_ns : 0));
    check.count = measure == MEASURE_STEP ? part->lengths.steady[1] : 1;
    return check;
}

static bool applies(enum measure measure, const struct changes *changes, const struct filter *filter)
{
    bool picks_time = filter && (filter->ranges.count || filter->devices.count || filter->to);
    bool alike = changes->is_window[0] == changes->is_window[1];
    switch (measure) {
    case MEASURE_KERNELS:
        return true;
    case MEASURE_WORK:
        return !filter || !filter->kernel_names.count;
    case MEASURE_WARM_UP:
        return changes->has_elapsed && alike;
    case MEASURE_OUTSIDE:
        return changes->has_elapsed && alike && !picks_time;
    default:
        return changes->has_elapsed;
    }
}

/* Any that fails is worse than any that passes. */
static double badness(const struct check *check)
{
    return check->over_ns > 0 ? check->over_ns * NS_PER_S
           : check->is_in_doubt
               ? 1
               : (check->after_ns - check->before_ns + check->noise_ns + check->sampling_ns) /
                     (fmax(check->before_ns, check->after_ns) + check->noise_ns + 1);
}

/* Each measure for the rank that does worst in it. If every rank is within the limit, so is their sum. */
static check_list list_checks(const struct changes *changes, const struct filter *filter, double limit)
{
    check_list checks = {0};
    for (enum measure measure = 0; measure < MEASURES; measure++) {
        size_t at = checks.count;
        vec_each (part, &changes->parts) {
            struct check check = check_part(part, measure, isnan(limit) ? INFINITY : limit);
            if (!applies(measure, changes, filter) || (measure == MEASURE_LONGEST && !part->has_several) ||
                (measure == MEASURE_STEP && !changes_has_steps(part)))
                continue;
            if (at == checks.count)
                vec_push(&checks, check);
            else if (badness(&check) > badness(&checks.at[at]))
                checks.at[at] = check;
        }
    }
    return checks;
}

static void add_table(const check_list *checks, double limit, struct report *report)
{
    static const char *const verdicts[] = {VERDICT_LABELS};
    static const struct column columns[] = {{"measure", "Measure", UNIT_TEXT, COLUMN_DATA_ONLY},
                                            {"verdict", "Verdict", UNIT_TEXT},
                                            {"fails", "Fails", UNIT_FLAG, COLUMN_DATA_ONLY},
                                            {"change", "Change", UNIT_SHARE},
                                            {"noise", "Noise", UNIT_SHARE},
                                            {"before_ns", "In A", UNIT_NS},
                                            {"after_ns", "in B", UNIT_NS},
                                            {"rank", "Worst rank", UNIT_ID, COLUMN_OPTIONAL},
                                            {"title", "Time", UNIT_TEXT, COLUMN_SCREEN_ONLY}};
    struct table *table = report_add_table(report, "times", "Times", columns, COUNT_OF(columns));
    table->untitled = true;
    vec_each (check, checks) {
        const struct rule *rule = &rules[check->measure];
        double added = check->after_ns - check->before_ns,
               base = check->before_ns > 0 ? check->before_ns : NAN;
        double unseen = fmax(rule->least_ns, check->noise_ns + check->sampling_ns +
                                                 (rule->once_share > 0 ? 0 : FLOOR_SHARE * check->before_ns));
        table_text(table, rule->key);
        table_text(table, verdicts[changes_verdict(added, unseen)]);
        table_int(table, !isnan(limit) && check->over_ns > 0);
        table_real(table, added / base);
        table_real(table, rule->once_share > 0 ? NAN : (check->noise_ns + check->sampling_ns) / base);
        table_int(table, real_to_int(check->before_ns / check->count));
        table_int(table, real_to_int(check->after_ns / check->count));
        table_int(table, check->rank);
        table_text(table, rule->title);
    }
}

static char *describe(const struct check *check, double limit)
{
    struct error subject;
    double added = check->after_ns - check->before_ns, base = fmax(check->before_ns, 1);
    error_set(&subject, "%s", rules[check->measure].title);
    if (check->rank != UNKNOWN)
        error_set(&subject, "%s on rank %" PRId64, subject.text, check->rank);
    if (rules[check->measure].once_share > 0 || check->before_ns <= 0)
        return must_asprintf("%s went from %s to %s", subject.text,
                             units_ns(real_to_int(check->before_ns)).text,
                             units_ns(real_to_int(check->after_ns)).text);
    if (added > limit * base && added > check->noise_ns)
        return must_asprintf("%s grew by %s, and the limit is %s", subject.text,
                             units_share(added / base).text, units_share(limit).text);
    return must_asprintf(
        "the noise is too great to tell: %s changed by %+.1f%%, give or take %s, and the limit is "
        "%s. Record more steps, on a machine that nothing else uses",
        subject.text, 100 * added / base, units_share(check->noise_ns / base).text, units_share(limit).text);
}

/* One cause usually shows in several times, so only the first is named: a sure one if there is any. */
static char *find_slowdown(const struct changes *changes, const check_list *checks, double limit)
{
    const struct check *unsure = NULL;
    vec_each (change, &changes->items)
        if (gate_fails_kernel(changes, change, limit))
            return must_asprintf("%s takes %s more, and the limit is %s", change->after.short_name,
                                 units_share(change->share).text, units_share(limit).text);
    vec_each (check, checks) {
        double added = check->after_ns - check->before_ns;
        if (check->over_ns > 0 && added > fmax(limit * check->before_ns, check->noise_ns))
            return describe(check, limit);
        unsure = !unsure && check->over_ns > 0 ? check : unsure;
    }
    return unsure ? describe(unsure, limit) : NULL;
}

/* A time that passes only by the benefit of the doubt. */
static char *find_doubt(const check_list *checks, double limit)
{
    vec_each (check, checks)
        if (check->is_in_doubt)
            return must_asprintf(
                "%s changed by %+.1f%%, give or take %s with sampling, and the limit is %s. Record for "
                "longer, or time every launch",
                rules[check->measure].title, 100 * (check->after_ns / fmax(check->before_ns, 1) - 1),
                units_share((check->noise_ns + check->sampling_ns) / fmax(check->before_ns, 1)).text,
                units_share(limit).text);
    return NULL;
}

static bool is_of_host(const check_list *checks)
{
    vec_each (check, checks)
        if (check->over_ns > 0)
            return check->measure >= MEASURE_STEP && check->measure <= MEASURE_LONGEST;
    return false;
}

static void note_pass(const struct changes *changes, double limit, struct report *report)
{
    double warm_up_ns = 0;
    vec_each (change, &changes->items)
        warm_up_ns += change->after.waits_for_peers
                          ? 0
                          : (double)(change->after.amount.warm_up_ns - change->before.amount.warm_up_ns);
    report_note(report, NOTE_INFO, "Passed: %s at most %s above A's.",
                changes->has_elapsed ? "GPU time and elapsed time are" : "the time of the chosen work is",
                units_share(limit).text);
    if (warm_up_ns > fmax(limit, FLOOR_SHARE) * changes->total.shift.before_ns)
        report_note(report, NOTE_INFO, "First launches take %s more in B, which counts as start-up.",
                    units_ns(real_to_int(warm_up_ns)).text);
}

enum diff_outcome gate_check(const struct profile *before, const struct profile *after,
                             const struct changes *changes, double limit, struct report *report)
{
    check_list checks = list_checks(changes, filter_of(before), limit);
    reason_list reasons = {0};
    add_table(&checks, limit, report);
    flaws_find(before, after, changes, &reasons);
    char *doubt = sampling_obstacle(before, after, changes);
    char *slowdown = isnan(limit) || doubt ? NULL : find_slowdown(changes, &checks, limit);
    if (slowdown)
        vec_push(&reasons, slowdown);
    vec_each (reason, &reasons) {
        report_note(report, NOTE_WARNING, "%s: %s.",
                    isnan(limit) ? "The comparison may mislead" : "The check failed", *reason);
        free(*reason);
    }
    bool failed = reasons.count && !isnan(limit);
    if (!doubt && !failed && !isnan(limit))
        doubt = find_doubt(&checks, limit);
    if (doubt)
        report_note(report, NOTE_WARNING, "%s: %s.",
                    isnan(limit) ? "The comparison may mislead" : "The check cannot tell", doubt);
    if (slowdown && is_of_host(&checks))
        report_note(report, NOTE_INFO,
                    "Kernels and copies as a whole are within the limit: `warpspy explain` shows what they "
                    "wait for.");
    if (!reasons.count && !doubt && !isnan(limit) && changes->total.shift.before_ns > 0 &&
        changes->total.shift.after_ns > 0)
        note_pass(changes, limit, report);
    vec_free(&reasons);
    vec_free(&checks);
    enum diff_outcome outcome = failed ? DIFF_FAILED : doubt && !isnan(limit) ? DIFF_UNDECIDED : DIFF_PASSED;
    free(doubt);
    return outcome;
}
