/* GPU time by the framework's operator that issued it, and how near its arithmetic comes to the peak. */
#include "analysis/columns.h"
#include "analysis/operators/utilisation.h"
#include "analysis/view.h"
#include "profile/names.h"

#define NAME_ROWS 12
#define SHAPE_ROWS 20

/* With steps, a screen shows a step's figures in place of the run's. */
/* clang-format off */
#define SPENT_COLUMNS(sums) \
    {"steady_share", "Of a step", UNIT_SHARE, (sums)->steady.steps ? 0 : COLUMN_DATA_ONLY}, \
    {"step_ns", "In a step", UNIT_NS, (sums)->steady.steps ? 0 : COLUMN_DATA_ONLY}, \
    {"share", "Share", UNIT_SHARE, (sums)->steady.steps ? COLUMN_DATA_ONLY : 0}, \
    {"gpu_ns", "GPU time", UNIT_NS, (sums)->steady.steps ? COLUMN_DATA_ONLY : 0}, \
    MARK_COLUMN((sums)->profile), \
    {"calls_per_step", "Calls", UNIT_REAL, (sums)->steady.steps ? COLUMN_OPTIONAL : COLUMN_DATA_ONLY}, \
    {"calls", "Calls in all", UNIT_COUNT, (sums)->steady.steps ? COLUMN_DATA_ONLY : COLUMN_OPTIONAL}, \
    {"launches", "Launches", UNIT_COUNT, COLUMN_DATA_ONLY}
/* clang-format on */

static int64_t whole_number(double number)
{
    return number >= 0 && number < 9e18 ? (int64_t)number : UNKNOWN;
}

static void put_spent(struct table *table, const struct sums *sums, const struct operator_sum *sum)
{
    struct figure step = sums_of_step(sums, &sum->spent),
                  whole = estimate_figure(&sum->spent.time[WHOLE_RUN]);
    table_real(table, sums_share(sums, &sum->spent, STEADY_STEPS));
    table_int(table, step.ns);
    table_real(table, sums_share(sums, &sum->spent, WHOLE_RUN));
    table_int(table, whole.ns);
    table_text(table, estimate_mark(sums->steady.steps ? step : whole).text);
    table_real(table, round(100 * sum->calls[STEADY_STEPS] / (double)sums->steady.steps) / 100);
    table_int(table, whole_number(sum->calls[WHOLE_RUN]));
    table_int(table, sum->spent.launches);
}

static const char *shown_name(const struct profile *profile, int64_t name)
{
    return name ? profile_string(profile, name) : "(no operator)";
}

static int by_time(const void *a, const void *b)
{
    const struct operator_sum *first = a, *second = b;
    int order = sums_compare(&first->spent, &second->spent);
    return order ? order : compare64(first->name, second->name);
}

static void add_names(const struct sums *sums, struct report *report)
{
    const struct column columns[] = {{"name", "Operator", UNIT_TEXT, COLUMN_DATA_ONLY},
                                     SPENT_COLUMNS(sums),
                                     {"shown_name", "Operator", UNIT_TEXT, COLUMN_SCREEN_ONLY},
                                     ESTIMATE_COLUMNS};
    struct idmap numbers = {0};
    VEC(struct operator_sum) names = {0};
    vec_each (sum, &sums->operators) {
        size_t number = idmap_number(&numbers, sum->name);
        struct operator_sum *all = number < names.count ? &names.at[number] : vec_add(&names);
        all->name = sum->name;
        sums_merge(&all->spent, &sum->spent);
        for (enum period period = 0; period < PERIODS; period++)
            all->calls[period] += sum->calls[period];
    }
    vec_sort(&names, by_time);
    struct table *table = report_add_table(report, "operator_names", "By name", columns, COUNT_OF(columns));
    table->screen_rows = NAME_ROWS;
    vec_each (sum, &names) {
        sums_begin_row(sums, &sum->spent, table);
        table_text(table, profile_text(sums->profile, sum->name));
        put_spent(table, sums, sum);
        table_text(table, shown_name(sums->profile, sum->name));
        columns_put_estimate(table, estimate_figure(&sum->spent.time[WHOLE_RUN]));
    }
    idmap_free(&numbers);
    vec_free(&names);
}

/* "[[8, 64], [], [64]]" as "8x64, 64". To be freed. */
static char *short_shapes(const char *shapes)
{
    char *text = must_calloc(2 * strlen(shapes) + 1, 1), *out = text;
    bool in_list = false;
    for (const char *at = shapes; *at; at++) {
        size_t length = strcspn(at, "[], ");
        in_list &= *at != ']';
        if (!length)
            continue;
        out = mempcpy(stpcpy(out, in_list ? "x" : out > text ? ", " : ""), at, length);
        in_list = true;
        at += length - 1;
    }
    return text;
}

/* In the steady steps, if it runs in them: before, a library may try several kernels in one call. */
static double flops_per_s(const struct operator_sum *sum)
{
    enum period period = sum->calls[STEADY_STEPS] > 0 ? STEADY_STEPS : WHOLE_RUN;
    struct figure time = estimate_figure(&sum->spent.time[period]);
    return time.ns > 0 && !time.partial ? sum->flops * sum->calls[period] * NS_PER_S / (double)time.ns : NAN;
}

static void add_shapes(const struct sums *sums, struct report *report)
{
    const struct profile *profile = sums->profile;
    const struct column columns[] = {{"name", "Operator", UNIT_TEXT, COLUMN_DATA_ONLY},
                                     SPENT_COLUMNS(sums),
                                     {"flops", "FLOPs", UNIT_REAL, COLUMN_DATA_ONLY},
                                     {"flops_per_s", "Rate", UNIT_FLOPS_PER_S, COLUMN_OPTIONAL},
                                     {"peak_flops_per_s", "Peak", UNIT_FLOPS_PER_S, COLUMN_DATA_ONLY},
                                     {"peak_share", "Of peak", UNIT_SHARE, COLUMN_OPTIONAL},
                                     {"phase", "Phase", UNIT_TEXT},
                                     {"dtype", "Type", UNIT_TEXT, COLUMN_OPTIONAL},
                                     {"shown_name", "Operator", UNIT_TEXT, COLUMN_SCREEN_ONLY},
                                     {"shapes", "Shapes", UNIT_TEXT, COLUMN_DATA_ONLY},
                                     {"arguments", "Arguments", UNIT_TEXT, COLUMN_DATA_ONLY},
                                     {"top_kernel", "Top kernel", UNIT_TEXT, COLUMN_DATA_ONLY},
                                     ESTIMATE_COLUMNS};
    struct table *table = report_add_table(report, "operators", "By shape", columns, COUNT_OF(columns));
    bool lacks_peak = false;
    table->screen_rows = SHAPE_ROWS;
    vec_each (sum, &sums->operators) {
        char *shapes = short_shapes(profile_string(profile, sum->shapes));
        char *shown = must_asprintf("%s%s%s", shown_name(profile, sum->name), *shapes ? " " : "", shapes);
        sums_begin_row(sums, &sum->spent, table);
        table_text(table, profile_text(profile, sum->name));
        put_spent(table, sums, sum);
        table_real(table, sum->flops * sum->calls[WHOLE_RUN]);
        table_real(table, flops_per_s(sum));
        table_real(table, sum->peak);
        table_real(table, flops_per_s(sum) / sum->peak);
        table_text(table, operators_phase_name(sum->phase));
        table_text(table, profile_text(profile, sum->dtype));
        table_text(table, shown);
        table_text(table, profile_text(profile, sum->shapes));
        table_text(table, profile_text(profile, sum->arguments));
        table_text(table, sum->top_kernel ? names_short(profile, sum->top_kernel) : NULL);
        columns_put_estimate(table, estimate_figure(&sum->spent.time[WHOLE_RUN]));
        lacks_peak |= !isnan(sum->flops) && isnan(sum->peak) &&
                      sums_share(sums, &sum->spent, WHOLE_RUN) > SUMS_NEGLIGIBLE;
        free(shapes);
        free(shown);
    }
    if (lacks_peak)
        report_note(report, NOTE_INFO,
                    "Where a rate has no share of the peak, this GPU's peak for that dtype is not known.");
}

static bool build(const struct profile *profile, struct report *report, struct error *err)
{
    (void)err;
    struct sums sums = sums_make(profile);
    report->has_several = true;
    add_names(&sums, report);
    add_shapes(&sums, report);
    utilisation_report(&sums, report);
    sums_note(&sums, report);
    sums_free(&sums);
    return true;
}

const struct view view_operators = {"operators",
                                    "GPU time and FLOP/s by PyTorch's or JAX's operator and shape", build};
