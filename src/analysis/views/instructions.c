#include "analysis/explain/kernels.h"
#include "analysis/health.h"
#include "analysis/inspection/tables.h"
#include "analysis/view.h"
#include "base/text.h"
#include "profile/names.h"
#include "table/units.h"

#include <inttypes.h>
#include <math.h>
#include <stdio.h>

#define SCREEN_ROWS 8

static const struct column columns[] = {
    {"kernel", "Kernel", UNIT_TEXT, COLUMN_DATA_ONLY},
    {"share", "Of kernel time", UNIT_SHARE},
    {"bound", "Bound by", UNIT_TEXT, COLUMN_OPTIONAL},
    {"compute_share", "Compute", UNIT_SHARE, COLUMN_OPTIONAL},
    {"memory_share", "Memory", UNIT_SHARE, COLUMN_OPTIONAL},
    {"executed", "Executed", UNIT_COUNT, COLUMN_OPTIONAL},
    {"active_lanes", "Lanes", UNIT_SHARE, COLUMN_OPTIONAL},
    {"samples", "Samples", UNIT_COUNT},
    {"short_name", "Kernel", UNIT_TEXT},
};

struct timing {
    double share;
    const struct kernel_group *measured; /* Or NULL. */
};

static struct timing timing_of(const struct kernel_groups *groups, int64_t name)
{
    struct timing timing = {0};
    double all_ns = 0;
    vec_each (group, &groups->all) {
        all_ns += (double)group->total_ns;
        if (group->longest.name != name)
            continue;
        timing.share += (double)group->total_ns;
        timing.measured = !timing.measured && kernels_bound(group) ? group : timing.measured;
    }
    timing.share = timing.share > 0 ? timing.share / all_ns : NAN;
    return timing;
}

/* Where no line wastes anything, a kernel that waits is best changed where it waits most. */
static void add_headline(const struct profile *profile, const struct inspected *kernel, const char *bound,
                         struct report *report)
{
    const struct inspected_line *line = kernel->lines.at;
    enum trouble trouble = line ? activity_trouble(&line->activity, &kernel->whole) : TROUBLE_NONE;
    if (!trouble && bound && text_equals(bound, "latency") &&
        (line = inspection_worst_line(kernel, TROUBLE_STALLS)))
        trouble = TROUBLE_STALLS;
    const char *name = names_short(profile, kernel->name);
    char *described = trouble ? activity_describe(&line->activity, &kernel->whole, trouble) : NULL;
    if (described)
        vec_push(&report->headlines, must_asprintf("%s%s%s: change %s:%" PRId64 ", which has %s", name,
                                                   bound ? " is bound by " : "", bound ? bound : "",
                                                   text_basename(line->file), line->line, described));
    else if (bound)
        vec_push(
            &report->headlines,
            must_asprintf("%s is bound by %s%s", name, bound,
                          line && kernel->whole.known ? "; no line wastes memory accesses or lanes" : ""));
    free(described);
}

static void add_kernels(const struct profile *profile, const struct inspection *inspection,
                        struct report *report)
{
    struct table *table = report_add_table(report, "kernels", "Kernels", columns, COUNT_OF(columns));
    struct kernel_groups groups = {0};
    table->untitled = true;
    table->screen_rows = SCREEN_ROWS;
    if (inspection->kernels.count)
        kernels_gather(&groups, profile, NULL);
    vec_each (kernel, &inspection->kernels) {
        struct timing timing = timing_of(&groups, kernel->name);
        const char *bound = timing.measured ? kernels_bound(timing.measured) : NULL;
        table_text(table, names_full(profile, kernel->name));
        table_real(table, timing.share);
        table_text(table, bound);
        table_real(table, bound ? timing.measured->counters[COUNTED_COMPUTE_PERCENT] / 100 : NAN);
        table_real(table, bound ? timing.measured->counters[COUNTED_MEMORY_PERCENT] / 100 : NAN);
        table_int(table, activity_count(&kernel->whole, &kernel->whole, COUNT_EXECUTED));
        table_real(table, activity_lanes(&kernel->whole, &kernel->whole, COUNT_THREADS));
        table_int(table, kernel->whole.stalls.samples);
        table_text(table, names_short(profile, kernel->name));
        add_headline(profile, kernel, bound, report);
    }
    kernels_free(&groups);
}

static void add_notes(const struct profile *profile, const struct inspection *inspection,
                      struct report *report)
{
    if (!inspection->kernels.count) {
        health_note_empty(profile, report, "counts or samples by instruction",
                          "record with `warpspy inspect PROGRAM`");
        return;
    }
    if (!inspection->was_picked) {
        report_note(report, NOTE_INFO,
                    "These kernels have only samples. `warpspy inspect` adds their counts and machine code.");
        return;
    }
    if (*inspection->without_code.text)
        report_note(report, NOTE_INFO, "A kernel is shown without its machine code and inlining: %s.",
                    inspection->without_code.text);
    const char *unplaced = NULL;
    size_t unplaced_count = 0;
    vec_each (kernel, &inspection->kernels) {
        const char *name = names_short(profile, kernel->name);
        if (!kernel->lines.count && !unplaced_count++)
            unplaced = name;
        if (!kernel->whole.stalls.samples)
            report_note(report, NOTE_INFO, "%s has no samples. A smaller --pc-sampling-period may catch it.",
                        name);
    }
    if (unplaced) {
        char more[48];
        snprintf(more, sizeof more, "and %zu more have", unplaced_count - 1);
        report_note(report, NOTE_INFO,
                    "%s %s no source lines. For a kernel of yours, compile with -lineinfo; for Numba pass "
                    "lineinfo=True, and for Triton unset TRITON_DISABLE_LINE_INFO.",
                    unplaced, unplaced_count > 1 ? more : "has");
    }
    report_note(report, NOTE_INFO,
                "Counts are of one launch, and samples of all. `warpspy explain` has savings and advice.");
}

static bool build(const struct profile *profile, struct report *report, UNUSED struct error *err)
{
    struct inspection inspection = inspection_make(profile, 0, true);
    report->has_several = true;
    add_kernels(profile, &inspection, report);
    inspection_add_lines(profile, &inspection, report);
    inspection_add_instructions(profile, &inspection, report);
    inspection_add_mix(profile, &inspection, report);
    inspection_add_text(profile, report);
    add_notes(profile, &inspection, report);
    inspection_free(&inspection);
    return true;
}

const struct view view_instructions = {"instructions",
                                       "Kernels by source line and by instruction; needs inspect", build};
