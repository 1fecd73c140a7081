/* The table of loops and kinds of step. */
#include "analysis/explain/tables.h"

#include "base/histogram.h"
#include "base/text.h"

#include <math.h>

#define SCREEN_ROWS 10

enum kind { MAIN, MIXED, FIRST_INNER, INNER, EPOCH, KINDS };

struct kinds {
    const struct steps *steps;
    struct {
        const char *name;
        struct histogram ns;
        int64_t work;
    } of[KINDS];
    struct step_view epoch; /* So far. */
};

static void count_as(struct kinds *kinds, enum kind kind, const struct step_view *step)
{
    kinds->of[kind].name = step->kind;
    kinds->of[kind].work += step->work;
    histogram_add(&kinds->of[kind].ns, step->ns);
}

static void count_step(void *context, const struct step_view *step)
{
    struct kinds *kinds = context;
    if (step->state == STEP_WARM_UP)
        return;
    count_as(kinds, !step->depth ? MAIN : text_equals(step->kind, "prefill") ? FIRST_INNER : INNER, step);
    if (step->mixed)
        count_as(kinds, MIXED, step);
    if (step->depth || !kinds->steps->epoch_steps)
        return;
    kinds->epoch.ns += step->ns;
    kinds->epoch.work += step->work;
    if (++kinds->epoch.number == kinds->steps->epoch_steps) {
        count_as(kinds, EPOCH, &kinds->epoch);
        kinds->epoch = (struct step_view){0};
    }
}

/* A few steps that compile are exceptions, and are left out. */
static double busy_share(const struct time_use *use)
{
    double busy = 0, span = 0;
    for (size_t device = 0; device < use->flow.devices.count; device++) {
        const struct idle_split *split = time_use_idle(use, device, IN_WINDOW);
        busy += (double)(split->ns[NOT_IDLE] + split->transfer_ns);
        span += split->ns[NOT_IDLE] ? (double)idle_span_ns(split) : 0;
    }
    vec_each (split, &use->slow) {
        if (use->flow.devices.count > 1 || !steps_slow_are_rare(&use->steps))
            break;
        if (!(steps_flags(&use->steps, steps_find_at(&use->steps, split->from)) & STEP_LOADS))
            continue;
        busy -= (double)(split->ns[NOT_IDLE] + split->transfer_ns);
        span -= (double)idle_span_ns(split);
    }
    return span > 0 ? fmin(1, busy / span) : NAN;
}

static void describe_main(struct loop_time *loop, const struct time_use *use)
{
    const struct steps *steps = &use->steps;
    int64_t first = flow_work(&use->flow, 0).start;
    loop->is_main = true;
    loop->median_ns = steps->median_ns;
    loop->warm_up = (int64_t)steps->warm_up;
    loop->slow = (int64_t)steps->slow;
    loop->slow_ns = steps->slow_ns;
    loop->start = steps_at(steps, steps->warm_up).start;
    loop->end = steps_at(steps, steps_count(steps)).start;
    loop->warm_up_ns = loop->start - first - gaps_ns(&loop->process->gaps, first, loop->start);
    loop->busy_share = busy_share(use);
    loop->busy_error = loop->busy_share * estimate_relative_error(use->flow.busy);
    if (loop->start > first)
        loop->warm_up_cause =
            idle_labels[idle_main_cause(time_use_idle(use, 0, BEFORE_WINDOW), &(struct idle_split){0})].key;
}

static char *name_of(const struct kinds *kinds, enum kind kind)
{
    if (kind == EPOCH)
        return must_asprintf("cycle of %lld", (long long)kinds->steps->epoch_steps);
    return must_asprintf("%s%s", kinds->of[kind].name, kind == MIXED ? " with other work" : "");
}

void tables_gather_loops(struct time_tables *tables, const struct time_use *use)
{
    const struct steps *steps = &use->steps;
    struct kinds kinds = {steps};
    steps_each(steps, count_step, &kinds);
    double scale = steps_scale(steps), main_count = (double)kinds.of[MAIN].ns.count;
    for (enum kind kind = 0; kind < KINDS; kind++) {
        const struct histogram *ns = &kinds.of[kind].ns;
        if (!ns->count)
            continue;
        vec_push(&tables->loops,
                 (struct loop_time){
                     use->flow.process, name_of(&kinds, kind), kind == EPOCH ? -1 : kind >= FIRST_INNER,
                     false, !excerpt_is_whole(&use->flow.excerpt), llround(scale * (double)ns->count),
                     histogram_quantile(ns, 0.5), histogram_mean(ns),
                     llround((double)kinds.of[kind].work / (double)ns->count), (double)ns->count / main_count,
                     UNKNOWN, UNKNOWN, UNKNOWN, UNKNOWN, UNKNOWN, UNKNOWN, NAN, NAN});
        if (kind == MAIN)
            describe_main(&tables->loops.at[tables->loops.count - 1], use);
    }
    for (enum kind kind = 0; kind < KINDS; kind++)
        histogram_free(&kinds.of[kind].ns);
}

struct shown tables_busy_share(const struct loop_time *loop)
{
    return estimate_show_share(loop->busy_share, loop->busy_error, loop->process->sampled);
}

static void put_loop(struct table *table, const struct profile *profile, const struct loop_time *loop)
{
    char *label = must_asprintf("%s%s", loop->is_main || loop->depth < 0 ? "" : "  ", loop->kind);
    table_int(table, loop->process->info.pid);
    table_int(table, loop->count);
    table_int(table, loop->median_ns);
    table_int(table, loop->mean_ns);
    table_real(table, loop->busy_share);
    table_text(table, isnan(loop->busy_share) ? "" : estimate_share_mark(loop->busy_error).text);
    int64_t values[] = {loop->work_per_step, loop->slow, loop->slow_ns, loop->warm_up, loop->warm_up_ns};
    for (size_t i = 0; i < COUNT_OF(values); i++)
        table_int(table, values[i]);
    table_text(table, loop->warm_up_cause);
    table_int(table, profile_since_start(profile, loop->start));
    table_int(table, profile_since_start(profile, loop->end));
    table_text(table, loop->kind);
    table_int(table, loop->is_main);
    table_signed(table, loop->depth);
    table_real(table, loop->per_step);
    table_int(table, tables_is_estimated(loop));
    table_real(table, loop->busy_error);
    table_text(table, label);
    free(label);
}

void tables_add_loops(const struct time_tables *tables, const struct profile *profile, struct report *report,
                      bool shown)
{
    struct column columns[] = {
        {"pid", "Process", UNIT_ID, tables_have_several(tables) ? 0 : COLUMN_DATA_ONLY},
        {"steps", "Steady", UNIT_COUNT},
        {"median_ns", "Median", UNIT_NS},
        {"mean_ns", "Mean", UNIT_NS, COLUMN_OPTIONAL},
        {"busy_share", "GPU busy", UNIT_SHARE},
        {"busy", "Error", UNIT_TEXT, COLUMN_SCREEN_ONLY | (profile->sampled ? 0 : COLUMN_DATA_ONLY)},
        {"operations", "GPU operations", UNIT_COUNT, COLUMN_OPTIONAL},
        {"slow_steps", "Slow", UNIT_COUNT},
        {"slow_above_ns", "Slow above", UNIT_NS, COLUMN_DATA_ONLY},
        {"warm_up_steps", "Warm-up steps", UNIT_COUNT},
        {"warm_up_ns", "Warm-up", UNIT_NS, COLUMN_OPTIONAL},
        {"warm_up_cause", "Main cause of warm-up", UNIT_TEXT, COLUMN_DATA_ONLY},
        {"start_ns", "Start", UNIT_TIME, COLUMN_DATA_ONLY},
        {"end_ns", "End", UNIT_TIME, COLUMN_DATA_ONLY},
        {"kind", "Kind", UNIT_TEXT, COLUMN_DATA_ONLY},
        {"main", "Main loop", UNIT_FLAG, COLUMN_DATA_ONLY},
        {"depth", "Depth", UNIT_ID, COLUMN_DATA_ONLY},
        {"per_step", "For each step", UNIT_REAL, COLUMN_DATA_ONLY},
        {"estimated", "Estimated", UNIT_FLAG, COLUMN_DATA_ONLY},
        {"busy_error", "Error of GPU busy", UNIT_SHARE, COLUMN_DATA_ONLY},
        {"label", "Kind", UNIT_TEXT, COLUMN_SCREEN_ONLY},
    };
    for (size_t i = 0; !shown && i + 1 < COUNT_OF(columns); i++)
        columns[i].flags = COLUMN_DATA_ONLY | (columns[i].flags & COLUMN_SCREEN_ONLY);
    columns[COUNT_OF(columns) - 1].flags |= shown ? 0 : COLUMN_DATA_ONLY;
    struct table *table = report_add_table(report, "steps", "Repeating steps", columns, COUNT_OF(columns));
    table->screen_rows = SCREEN_ROWS;
    vec_each (loop, &tables->loops)
        put_loop(table, profile, loop);
}
