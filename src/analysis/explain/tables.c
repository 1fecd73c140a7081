#include "analysis/explain/tables.h"

#include "profile/stacks.h"

#include <math.h>

#define SCREEN_ROWS 5

static void gather_devices(struct time_tables *tables, const struct time_use *use)
{
    for (size_t i = 0; i < use->flow.devices.count; i++) {
        struct device_time time = {
            use->flow.process, use->flow.devices.at[i],
            .whole = {time_use_idle(use, i, BEFORE_WINDOW)->from, time_use_idle(use, i, AFTER_WINDOW)->to},
            .busy = use->flow.busy};
        for (enum time_use_period period = 0; period < TIME_USE_PERIODS; period++)
            for (size_t part = 0; part < COUNT_OF(time.whole.ns); part++)
                time.whole.ns[part] += time_use_idle(use, i, period)->ns[part];
        for (enum time_use_period period = 0; period < TIME_USE_PERIODS; period++)
            time.whole.unrecorded_ns += time_use_idle(use, i, period)->unrecorded_ns;
        if (steps_count(&use->steps))
            time.steady = *time_use_idle(use, i, IN_WINDOW);
        if (!i)
            memcpy(time.frames, use->idle_frames, sizeof time.frames);
        vec_push(&tables->devices, time);
    }
}

static void gather_slow_steps(struct time_tables *tables, const struct time_use *use)
{
    const struct steps *steps = &use->steps;
    const struct idle_split *split = use->slow.at;
    for (size_t i = steps->warm_up; i < steps_count(steps); i++) {
        if (!steps_is_slow(steps, i))
            continue;
        vec_push(&tables->slow_steps,
                 (struct slow_step){use->flow.process, (int64_t)i + 1, split->from, idle_span_ns(split),
                                    steps_duration(steps, i) - steps->median_ns,
                                    idle_main_cause(split, &use->usual)});
        split++;
    }
}

void tables_gather(void *context, const struct time_use *use)
{
    struct time_tables *tables = context;
    if (use->no_timeline)
        return;
    gather_devices(tables, use);
    if (steps_count(&use->steps)) {
        if (tables->with_kernels)
            step_kernels_add(&tables->kernels, &use->steps);
        tables_gather_loops(tables, use);
        gather_slow_steps(tables, use);
    }
}

/* The terminal shows whose a row is only if that can differ. */
static unsigned shown_if(bool several)
{
    return several ? 0 : COLUMN_DATA_ONLY;
}

static int64_t span_of(const struct idle_split *split)
{
    return split->to ? idle_span_ns(split) : UNKNOWN;
}

static void put_time(struct table *table, const struct idle_split *split, int64_t ns)
{
    table_int(table, split->to ? ns : UNKNOWN);
    table_real(table, span_of(split) > 0 ? (double)ns / (double)span_of(split) : NAN);
}

static void put_idle(struct table *table, const struct idle_split *split)
{
    table_int(table, span_of(split));
    put_time(table, split, span_of(split) - split->ns[NOT_IDLE]);
}

static void add_totals(const struct time_tables *tables, const struct profile *profile, struct report *report)
{
    unsigned several = shown_if(tables->devices.count > 1);
    const struct column columns[] = {
        {"pid", "Process", UNIT_ID, several},
        {"device", "GPU", UNIT_ID, several},
        {"start_ns", "Start", UNIT_TIME, COLUMN_DATA_ONLY},
        {"span_ns", "First to last work", UNIT_NS},
        {"idle_ns", "Idle", UNIT_NS},
        {"idle_share", "Share", UNIT_SHARE},
        {"error", "Error", UNIT_TEXT, COLUMN_SCREEN_ONLY | shown_if(profile->sampled)},
        {"steady_span_ns", "After warm-up", UNIT_NS, COLUMN_OPTIONAL},
        {"steady_idle_ns", "Idle", UNIT_NS, COLUMN_OPTIONAL},
        {"steady_idle_share", "Share", UNIT_SHARE, COLUMN_OPTIONAL},
        {"estimated", "Estimated", UNIT_FLAG, COLUMN_DATA_ONLY},
        {"error_ns", "Error of idle time", UNIT_NS, COLUMN_DATA_ONLY},
    };
    struct table *table = report_add_table(report, "gpu_time", "GPU time", columns, COUNT_OF(columns));
    table->screen_rows = 2 * SCREEN_ROWS;
    vec_each (time, &tables->devices) {
        table_int(table, time->process->info.pid);
        table_int(table, time->device);
        table_int(table, profile_since_start(profile, time->whole.from));
        double error_ns = (double)time->whole.ns[NOT_IDLE] * estimate_relative_error(time->busy);
        put_idle(table, &time->whole);
        table_text(table, isnan(error_ns)
                              ? "or less"
                              : estimate_share_mark(error_ns / (double)span_of(&time->whole)).text);
        put_idle(table, &time->steady);
        table_int(table, time->process->sampled);
        table_int(table, isnan(error_ns) ? UNKNOWN : real_to_int(error_ns));
    }
}

struct ranked_cause {
    int64_t steady_ns, ns;
    enum idle_cause cause;
};

static int largest_cause_first(const void *a, const void *b)
{
    const struct ranked_cause *x = a, *y = b;
    return x->steady_ns != y->steady_ns ? compare64(y->steady_ns, x->steady_ns) : compare64(y->ns, x->ns);
}

void tables_add_idle(const struct time_tables *tables, const struct profile *profile, struct report *report)
{
    add_totals(tables, profile, report);
    unsigned several = shown_if(tables->devices.count > 1);
    const struct column columns[] = {
        {"pid", "Process", UNIT_ID, several},
        {"device", "GPU", UNIT_ID, several},
        {"cause", "Cause", UNIT_TEXT},
        {"idle_ns", "Idle", UNIT_NS},
        {"share", "Share", UNIT_SHARE},
        {"steady_idle_ns", "After warm-up", UNIT_NS, COLUMN_OPTIONAL},
        {"steady_share", "Share", UNIT_SHARE, COLUMN_OPTIONAL},
        {"location", "Most at", UNIT_TEXT, COLUMN_OPTIONAL},
        {"meaning", "Meaning", UNIT_TEXT, COLUMN_OPTIONAL},
    };
    struct table *table = report_add_table(report, "idle", "Why no kernel runs", columns, COUNT_OF(columns));
    table->screen_rows = 4 * SCREEN_ROWS;
    vec_each (time, &tables->devices) {
        struct ranked_cause causes[IDLE_CAUSE_COUNT];
        for (enum idle_cause cause = 0; cause < IDLE_CAUSE_COUNT; cause++)
            causes[cause] = (struct ranked_cause){time->steady.ns[cause], time->whole.ns[cause], cause};
        qsort(causes, COUNT_OF(causes), sizeof *causes, largest_cause_first);
        for (const struct ranked_cause *each = causes; each < causes + COUNT_OF(causes) && each->ns; each++) {
            table_int(table, time->process->info.pid);
            table_int(table, time->device);
            table_text(table, idle_labels[each->cause].key);
            put_time(table, &time->whole, each->ns);
            put_time(table, &time->steady, each->steady_ns);
            char *place = stacks_location(profile, time->frames[each->cause]);
            table_text(table, place);
            free(place);
            table_text(table, idle_labels[each->cause].meaning);
        }
    }
}

static int slowest_first(const void *a, const void *b)
{
    return compare64(((const struct slow_step *)b)->excess_ns, ((const struct slow_step *)a)->excess_ns);
}

static void add_slow_steps(struct time_tables *tables, const struct profile *profile, struct report *report)
{
    const struct column columns[] = {
        {"pid", "Process", UNIT_ID, shown_if(tables_have_several(tables))},
        {"step", "Step", UNIT_ID},
        {"start_ns", "Start", UNIT_TIME},
        {"duration_ns", "Duration", UNIT_NS},
        {"excess_ns", "Over the median", UNIT_NS},
        {"cause", "Main cause", UNIT_TEXT},
    };
    struct table *table = report_add_table(report, "slow_steps", "Slow steps", columns, COUNT_OF(columns));
    table->screen_rows = SCREEN_ROWS;
    vec_sort(&tables->slow_steps, slowest_first);
    vec_each (step, &tables->slow_steps) {
        table_int(table, step->process->info.pid);
        table_int(table, step->step);
        table_int(table, profile_since_start(profile, step->start));
        table_int(table, step->duration_ns);
        table_int(table, step->excess_ns);
        table_text(table, idle_labels[step->cause].key);
    }
}

void tables_add_steps(struct time_tables *tables, const struct profile *profile, struct report *report)
{
    tables_add_loops(tables, profile, report, true);
    add_slow_steps(tables, profile, report);
    if (tables->devices.count && !tables->loops.count)
        report_note(report, NOTE_INFO, "No repeating steps were found, so no warm-up is set apart.");
}

void tables_free(struct time_tables *tables)
{
    vec_free(&tables->devices);
    vec_each (loop, &tables->loops)
        free(loop->kind);
    vec_free(&tables->loops);
    vec_free(&tables->slow_steps);
    tallies_free(&tables->kernels.kernels);
}
