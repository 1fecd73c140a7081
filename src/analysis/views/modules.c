/* GPU time by the model's modules, forward and backward. */
#include "analysis/operators/modules.h"
#include "analysis/columns.h"
#include "analysis/view.h"

#define SCREEN_ROWS 30

static void put_module(struct table *table, const struct sums *sums, const struct module_time *module)
{
    struct figure step = sums_of_step(sums, &module->all),
                  whole = estimate_figure(&module->all.time[WHOLE_RUN]);
    sums_begin_row(sums, &module->all, table);
    table_text(table, profile_text(sums->profile, module->path));
    table_real(table, sums_share(sums, &module->all, STEADY_STEPS));
    table_int(table, step.ns);
    table_real(table, sums_share(sums, &module->all, WHOLE_RUN));
    table_int(table, whole.ns);
    table_text(table, estimate_mark(sums->steady.steps ? step : whole).text);
    const struct spent *parts[] = {&module->phases[PHASE_FORWARD], &module->phases[PHASE_BACKWARD],
                                   &module->own};
    for (size_t i = 0; i < COUNT_OF(parts); i++) {
        table_int(table, sums_of_step(sums, parts[i]).ns);
        table_int(table, estimate_figure(&parts[i]->time[WHOLE_RUN]).ns);
    }
    table_int(table, module->all.launches);
    table_int(table, module->path ? module->layers : UNKNOWN);
    table_text(table, module->path ? profile_string(sums->profile, module->path) : "(no module)");
    table_text(table, profile_text(sums->profile, module->type));
    columns_put_estimate(table, whole);
}

/* With steps, a screen shows a step's figures. It leaves out a table that only repeats the other, and counts
 * the rows of single layers until they are asked for. Returns whether layers were folded. */
static bool add_modules(const struct sums *sums, struct report *report, bool folded, bool is_repetition)
{
    const char *key = folded ? "folded_modules" : "modules";
    unsigned shown = is_repetition && !report->only ? COLUMN_DATA_ONLY : 0;
    unsigned of_step = sums->steady.steps ? shown : COLUMN_DATA_ONLY,
             of_run = sums->steady.steps ? COLUMN_DATA_ONLY : shown;
    struct column columns[] = {{"path", "Module", UNIT_TEXT, COLUMN_DATA_ONLY},
                               {"steady_share", "Of a step", UNIT_SHARE, of_step},
                               {"step_ns", "In a step", UNIT_NS, of_step},
                               {"share", "Share", UNIT_SHARE, of_run},
                               {"gpu_ns", "GPU time", UNIT_NS, of_run},
                               MARK_COLUMN(sums->profile),
                               {"step_forward_ns", "Forward", UNIT_NS, of_step},
                               {"forward_ns", "Forward in all", UNIT_NS, of_run},
                               {"step_backward_ns", "Backward", UNIT_NS, of_step},
                               {"backward_ns", "Backward in all", UNIT_NS, of_run},
                               {"step_own_ns", "Own", UNIT_NS, of_step | COLUMN_OPTIONAL},
                               {"own_ns", "Own in all", UNIT_NS, of_run | COLUMN_OPTIONAL},
                               {"launches", "Launches", UNIT_COUNT, COLUMN_DATA_ONLY},
                               {"layers", "Layers", UNIT_COUNT, folded ? COLUMN_OPTIONAL : COLUMN_DATA_ONLY},
                               {"shown_path", "Module", UNIT_TEXT, COLUMN_SCREEN_ONLY},
                               {"type", "Class", UNIT_TEXT, COLUMN_OPTIONAL},
                               ESTIMATE_COLUMNS};
    for (size_t i = 0; i < COUNT_OF(columns); i++)
        columns[i].flags |= shown;
    struct table *table = report_add_table(report, key, folded ? "GPU time by module" : "GPU time by layer",
                                           columns, COUNT_OF(columns));
    table->screen_rows = SCREEN_ROWS;
    module_times modules = report_wants(report, key) ? modules_sum(sums, folded) : (module_times){0};
    bool repeats = false;
    vec_each (module, &modules) {
        if (!folded && !report->only)
            table_next_is_minor(table);
        put_module(table, sums, module);
        repeats |= module->layers > 1;
    }
    vec_free(&modules);
    return repeats;
}

static bool build(const struct profile *profile, struct report *report, struct error *err)
{
    (void)err;
    struct sums sums = sums_make(profile);
    report->has_several = true;
    bool repeats = add_modules(&sums, report, true, false);
    add_modules(&sums, report, false, !repeats);
    if (repeats && !report->only)
        report_note(report, NOTE_INFO,
                    "A * stands for repeated layers; with --all, a second table has each.");
    sums_note(&sums, report);
    bool has_modules = false;
    vec_each (sum, &sums.modules)
        has_modules |= sum->frame != 0;
    if (sums.modules.count && !has_modules)
        report_note(
            report, NOTE_INFO,
            "No GPU work ran inside a module. A trace of torch.profiler has them only with with_stack=True.");
    sums_free(&sums);
    return true;
}

const struct view view_modules = {"modules", "GPU time by the model's module, forward and backward", build};
