#include "analysis/diff/instructions.h"

#include "analysis/inspection/inspection.h"
#include "base/text.h"
#include "profile/names.h"

#include <math.h>

static const struct {
    const char *key, *title;
} measures[] = {{"executed", "instructions executed"}, {"idle_lanes", "idle lanes"},
                {"sectors", "global sectors"},         {"excess_sectors", "sectors that were not needed"},
                {"bank_conflicts", "bank conflicts"},  {"divergent", "divergent branch targets"},
                {"local_sectors", "local sectors"}};

static const struct column columns[] = {{"name", "Full name", UNIT_TEXT, COLUMN_DATA_ONLY},
                                        {"measure", "Measure", UNIT_TEXT, COLUMN_DATA_ONLY},
                                        {"change", "Change", UNIT_SHARE},
                                        {"before", "A launch in A", UNIT_COUNT},
                                        {"after", "in B", UNIT_COUNT},
                                        {"title", "Count", UNIT_TEXT, COLUMN_SCREEN_ONLY},
                                        {"short_name", "Kernel", UNIT_TEXT}};

static int64_t beyond(int64_t all, int64_t part)
{
    return all == UNKNOWN || part == UNKNOWN ? UNKNOWN : max64(all - part, 0);
}

static void measure(const struct activity *whole, int64_t values[static COUNT_OF(measures)])
{
#define OF(count) activity_count(whole, whole, COUNT_##count)
    const int64_t all[] = {OF(EXECUTED),
                           OF(EXECUTED) == UNKNOWN ? UNKNOWN : beyond(WARP_LANES * OF(EXECUTED), OF(THREADS)),
                           OF(SECTORS),
                           beyond(OF(SECTORS), OF(IDEAL_SECTORS)),
                           beyond(OF(WAVEFRONTS), OF(IDEAL_WAVEFRONTS)),
                           OF(DIVERGENT),
                           OF(LOCAL_SECTORS)};
#undef OF
    memcpy(values, all, sizeof all);
}

struct side {
    const struct profile *profile;
    struct inspection inspection;
};

/* The counted kernel of that name. An edit often changes parameters or template arguments, so failing that,
 * the only one of that function. */
static const struct inspected *find(const struct side *side, const char *full, const char *brief)
{
    const struct inspected *like = NULL;
    size_t length = strcspn(brief, "< "), likes = 0;
    vec_each (kernel, &side->inspection.kernels) {
        const char *own = names_short(side->profile, kernel->name);
        if (!kernel->whole.known)
            continue;
        if (text_equals(names_full(side->profile, kernel->name), full))
            return kernel;
        if (strcspn(own, "< ") == length && strncmp(own, brief, length) == 0 && ++likes)
            like = kernel;
    }
    return likes == 1 ? like : NULL;
}

static void put_kernel(struct table *table, const struct side *old, const struct side *new,
                       const struct inspected *kernel)
{
    const char *full = names_full(new->profile, kernel->name),
               *brief = names_short(new->profile, kernel->name);
    const struct inspected *earlier = find(old, full, brief);
    if (!earlier || find(new, names_full(old->profile, earlier->name), brief) != kernel)
        return;
    int64_t before[COUNT_OF(measures)], after[COUNT_OF(measures)];
    measure(&earlier->whole, before);
    measure(&kernel->whole, after);
    for (size_t i = 0; i < COUNT_OF(measures); i++) {
        if (i && before[i] == after[i])
            table_next_is_minor(table);
        table_text(table, full);
        table_text(table, measures[i].key);
        table_real(table,
                   before[i] > 0 && after[i] != UNKNOWN ? (double)after[i] / (double)before[i] - 1 : NAN);
        table_int(table, before[i]);
        table_int(table, after[i]);
        table_text(table, measures[i].title);
        table_text(table, brief);
    }
}

static bool has_counts(const struct profile *profile)
{
    vec_each (process, &profile->processes)
        if ((*process)->rows[ROW_INSTRUCTION])
            return true;
    return false;
}

void diff_instructions(const struct profile *before, const struct profile *after, struct report *report)
{
    struct table *table =
        report_add_table(report, "instructions", "Inside kernels", columns, COUNT_OF(columns));
    table->untitled = true;
    if (!has_counts(before) || !has_counts(after))
        return;
    struct side old = {before, inspection_make(before, 0, false)},
                new = {after, inspection_make(after, 0, false)};
    vec_each (kernel, &new.inspection.kernels)
        put_kernel(table, &old, &new, kernel);
    inspection_free(&old.inspection);
    inspection_free(&new.inspection);
}
