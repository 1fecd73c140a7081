#include "analysis/diff/operators.h"

#include "analysis/operators/sums.h"

#define SCREEN_ROWS 8
/* A screen leaves out changes of less than this share of all GPU time. */
#define LEAST_SHARE 0.005

struct item {
    const char *name, *detail; /* An operator and its phase, or a module and its class. Either may be NULL. */
    struct estimate time[2];   /* In A and in B. */
    double ns[2], error_ns;    /* Scaled. NaN if unknown. */
};

struct comparing {
    enum period period;
    double scales[2];
    struct pool keys;
    VEC(struct item) items;
};

static void add(struct comparing *comparing, size_t side, const char *name, const char *detail,
                const struct spent *spent)
{
    char *key = must_asprintf("%s\n%s", name ? name : "", detail ? detail : "");
    size_t number = pool_add(&comparing->keys, key, strlen(key));
    if (number == comparing->items.count)
        vec_push(&comparing->items, (struct item){name, detail});
    estimate_merge(&comparing->items.at[number].time[side], &spent->time[comparing->period], 1);
    free(key);
}

static double added_ns(const struct item *item)
{
    return item->ns[1] - item->ns[0];
}

static int by_change(const void *a, const void *b)
{
    const struct item *first = a, *second = b;
    double order = fmax(fabs(added_ns(second)), -1) - fmax(fabs(added_ns(first)), -1);
    return order != 0 ? (order > 0) - (order < 0)
                      : strcmp(first->name ? first->name : "", second->name ? second->name : "");
}

/* Returns the time of A. */
static double scale(struct comparing *comparing)
{
    double all_ns = 0;
    vec_each (item, &comparing->items) {
        for (size_t side = 0; side < 2; side++) {
            struct figure time = estimate_figure(&item->time[side]);
            item->ns[side] = time.partial ? NAN : round((double)time.ns * comparing->scales[side]);
            item->error_ns =
                hypot(item->error_ns, time.partial ? NAN : (double)time.error_ns * comparing->scales[side]);
        }
        all_ns += fmax(item->ns[0], 0);
    }
    return all_ns;
}

static int64_t whole_ns(double ns)
{
    return isnan(ns) ? UNKNOWN : real_to_int(ns);
}

static void add_table(struct comparing *comparing, bool modules, struct report *report)
{
    bool of_step = comparing->period == STEADY_STEPS;
    const struct column columns[] = {
        {modules ? "path" : "name", "Name", UNIT_TEXT, COLUMN_DATA_ONLY},
        {"change", "Change", UNIT_SHARE},
        {"before_ns", of_step ? "A step in A" : "In A", UNIT_NS},
        {"after_ns", "in B", UNIT_NS},
        {"added_ns", "Adds", UNIT_NS},
        {"error_ns", "Error", UNIT_NS, COLUMN_DATA_ONLY},
        {"error", "Give or take", UNIT_NS, COLUMN_SCREEN_ONLY | COLUMN_OPTIONAL},
        {modules ? "type" : "phase", modules ? "Class" : "Phase", UNIT_TEXT, COLUMN_OPTIONAL},
        {"shown_name", modules ? "Module, without those it calls" : "Operator", UNIT_TEXT,
         COLUMN_SCREEN_ONLY},
        {"of_step", "Of a step", UNIT_FLAG, COLUMN_DATA_ONLY}};
    struct table *table = report_add_table(report, modules ? "modules" : "operators",
                                           modules ? "Modules" : "Operators", columns, COUNT_OF(columns));
    table->untitled = true;
    table->screen_rows = SCREEN_ROWS;
    double all_ns = scale(comparing);
    vec_sort(&comparing->items, by_change);
    vec_each (item, &comparing->items) {
        if (item->ns[0] == 0 && item->ns[1] == 0)
            continue;
        if (!table_is_empty(table) && !(fabs(added_ns(item)) >= LEAST_SHARE * all_ns))
            table_next_is_minor(table);
        table_text(table, item->name);
        table_real(table, item->ns[0] > 0 ? added_ns(item) / item->ns[0] : NAN);
        table_int(table, whole_ns(item->ns[0]));
        table_int(table, whole_ns(item->ns[1]));
        if (isnan(added_ns(item)))
            table_unknown(table);
        else
            table_signed(table, real_to_int(added_ns(item)));
        table_int(table, whole_ns(ceil(item->error_ns)));
        table_int(table, item->error_ns > 0 ? whole_ns(ceil(item->error_ns)) : UNKNOWN);
        table_text(table, item->detail);
        table_text(table, item->name ? item->name : modules ? "(no module)" : "(no operator)");
        table_int(table, of_step);
    }
    pool_free(&comparing->keys);
    vec_free(&comparing->items);
}

void diff_operators(const struct profile *before, const struct profile *after, double step_size,
                    struct report *report)
{
    bool both = operators_exist(before) && operators_exist(after);
    struct sums sides[2] = {both ? sums_make(before) : (struct sums){0},
                            both ? sums_make(after) : (struct sums){0}};
    struct comparing operators = {WHOLE_RUN, {1, 1}};
    if (step_size > 0 && sides[0].steady.steps && sides[1].steady.steps)
        operators = (struct comparing){
            STEADY_STEPS,
            {1 / (double)sides[0].steady.steps, 1 / (step_size * (double)sides[1].steady.steps)}};
    struct comparing modules = operators;
    for (size_t side = 0; side < 2; side++) {
        const struct profile *profile = sides[side].profile;
        vec_each (sum, &sides[side].operators)
            add(&operators, side, profile_text(profile, sum->name), operators_phase_name(sum->phase),
                &sum->spent);
        vec_each (sum, &sides[side].modules)
            add(&modules, side, profile_text(profile, operators_folded_path(profile, sum->frame)),
                profile_text(profile, profile->frames.at[sum->frame].type), &sum->spent);
        sums_free(&sides[side]);
    }
    add_table(&operators, false, report);
    add_table(&modules, true, report);
}
