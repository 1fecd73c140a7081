#include "analysis/diff.h"
#include "base/text.h"
#include "cli/fail.h"
#include "cli/reading.h"

#include <math.h>

/* A bare 0.05 could mean 5% or a twentieth of 1%. */
static double read_limit(const struct args *args)
{
    const char *text = args_get(args, "fail-above");
    if (!text)
        return NAN;
    char *end;
    double percent = strtod(text, &end);
    const char *unit = end + strspn(end, " ");
    if (end == text || !isfinite(percent) || percent < 0 || (*unit && !text_equals(unit, "%")))
        args_fail(args, "--fail-above: '%s' is not a percentage, such as 5%%", text);
    if (!*unit && percent > 0 && percent < 1)
        args_fail(args, "--fail-above: write %g%% or %g%%, whichever '%s' means", percent * 100, percent,
                  text);
    return percent / 100;
}

static int run(struct args *args)
{
    if (args->operand_count != 2)
        args_fail(args, "name two profiles: the one before the change, and the one after");
    double limit = read_limit(args);
    struct output_options options = reading_output_options(args);
    const struct profile *before = reading_open(args, args->operands, 1),
                         *after = reading_open(args, args->operands + 1, 1);
    struct report report = {0};
    struct printing *printing = reading_begin(&report, stdout, options);
    enum diff_outcome outcome = diff_profiles(before, after, limit, &report);
    reading_end(printing);
    profile_free(before);
    profile_free(after);
    if (outcome == DIFF_NO_KERNELS && !isnan(limit))
        fail(STATUS_USAGE, "--fail-above has nothing to check; see what each holds with `warpspy report`");
    return outcome == DIFF_FAILED ? STATUS_FAILED : outcome == DIFF_UNDECIDED ? STATUS_USAGE : STATUS_OK;
}

static const struct option_group check_group = {
    "Check", (const struct option_spec[]){{"fail-above", 0, "PERCENT",
                                           "exit 1 unless both runs are complete, and B's kernel time, GPU "
                                           "time and elapsed time are shown to be within this of A's"},
                                          {0}}};

const struct verb verb_diff = {
    .name = "diff",
    .operands = "A B",
    .summary = "Show what got slower or faster from profile A to profile B",
    .details =
        "Runs with a main loop are compared step by step, so their lengths may differ.\n"
        "Kernels are matched by name and compared by the mean time of a call, without warm-up. The noise is\n"
        "estimated from the runs themselves. To check the kernels alone, add --kernel '*'.",
    .groups = (const struct option_group *const[]){&check_group, &reading_output_group, &reading_filter_group,
                                                   NULL},
    .run = run,
};
