/* The work that is not known to have finished. */
#include "analysis/summary/parts.h"

#include "profile/names.h"
#include "profile/stacks.h"
#include "profile/unmatched.h"

#define UNFINISHED_ROWS 8
#define SUSPECT_ROWS 12

static const char *name_of(const struct profile *profile, const struct unfinished *work, bool brief)
{
    if (work->kind != ROW_KERNEL)
        return row_schemas[work->kind].name;
    return brief ? names_short(profile, work->name) : names_full(profile, work->name);
}

static void put_origin(struct table *table, const struct profile *profile, const struct work_row *work)
{
    columns_put_range(table, profile, work->capture_range ? work->capture_range : work->range);
    char *location = stacks_location(profile, stacks_user_frame(profile, work->stack));
    table_text(table, location);
    free(location);
}

static bool on_one_stream(const struct unfinished *a, const struct unfinished *b)
{
    return a->process == b->process && a->oldest.context == b->oldest.context &&
           a->oldest.stream == b->oldest.stream;
}

/* Of a stream: the launches among which its oldest unfinished one must be. */
struct doubt {
    int64_t launches;
    bool one_name;
};

static struct doubt doubt_of(const struct totals *totals, const struct unfinished *work)
{
    struct doubt doubt = {0, true};
    for (size_t i = work->first_suspect;
         i < totals->doubts.suspects.count && on_one_stream(&totals->doubts.suspects.at[i], work); i++) {
        const struct unfinished *suspect = &totals->doubts.suspects.at[i];
        doubt.launches += suspect->count;
        doubt.one_name &= suspect->kind == work->kind && suspect->name == work->name;
    }
    return doubt;
}

static void put_oldest(struct table *table, const struct totals *totals, const struct unfinished *work)
{
    const struct profile *profile = totals->profile;
    const struct context_row *context = process_context(work->process, work->oldest.context);
    struct doubt doubt = doubt_of(totals, work);
    bool readable = work->count == 1 || unmatched_are_exact(profile, work->process);
    bool told = readable && doubt.launches <= 1, named = readable && doubt.one_name;
    struct work_row oldest = told ? work->oldest : (struct work_row){.correlation = UNKNOWN};
    char *label = !readable ? must_asprintf("cannot be told with this CUPTI: one of the last %lld",
                                            (long long)work->count)
                  : told    ? must_strdup(name_of(profile, work, true))
                  : named   ? must_asprintf("%s, one of %lld launches", name_of(profile, work, true),
                                            (long long)doubt.launches)
                            : must_asprintf("one of the %lld launches below", (long long)doubt.launches);
    table_text(table, named ? name_of(profile, work, false) : NULL);
    columns_put_whose(table, work->process);
    table_int(table, context ? context->device : UNKNOWN);
    table_int(table, work->oldest.stream);
    table_int(table, oldest.correlation);
    table_int(table, told ? work->count - 1 : UNKNOWN);
    table_text(table, label);
    put_origin(table, profile, &oldest);
    table_int(table, readable ? max64(doubt.launches, 1) : work->count);
    free(label);
}

static void add_suspects(const struct totals *totals, struct report *report)
{
    const struct profile *profile = totals->profile;
    const struct column columns[] = {{"name", "Full name", UNIT_TEXT, COLUMN_DATA_ONLY},
                                     WHOSE_COLUMNS(profile),
                                     {"stream", "Stream", UNIT_ID},
                                     {"correlation", "First call", UNIT_ID, COLUMN_DATA_ONLY},
                                     {"calls", "Launches", UNIT_COUNT},
                                     {"short_name", "Kernel", UNIT_TEXT},
                                     {"range", "NVTX range", UNIT_TEXT, COLUMN_OPTIONAL},
                                     {"location", "Launched at", UNIT_TEXT, COLUMN_OPTIONAL}};
    struct table *table =
        report_add_table(report, "suspects", "It is among these, oldest first", columns, COUNT_OF(columns));
    table->screen_rows = SUSPECT_ROWS;
    vec_each (work, &totals->doubts.unfinished) {
        if (doubt_of(totals, work).launches <= 1)
            continue;
        for (size_t i = work->first_suspect;
             i < totals->doubts.suspects.count && on_one_stream(&totals->doubts.suspects.at[i], work); i++) {
            const struct unfinished *suspect = &totals->doubts.suspects.at[i];
            table_text(table, name_of(profile, suspect, false));
            columns_put_whose(table, suspect->process);
            table_int(table, suspect->oldest.stream);
            table_int(table, suspect->oldest.correlation);
            table_int(table, suspect->count);
            table_text(table, name_of(profile, suspect, true));
            put_origin(table, profile, &suspect->oldest);
        }
    }
}

void parts_unfinished(const struct totals *totals, struct report *report)
{
    const struct column columns[] = {{"name", "Full name", UNIT_TEXT, COLUMN_DATA_ONLY},
                                     WHOSE_COLUMNS(totals->profile),
                                     {"device", "GPU", UNIT_ID, COLUMN_DATA_ONLY},
                                     {"stream", "Stream", UNIT_ID},
                                     {"correlation", "Call", UNIT_ID, COLUMN_DATA_ONLY},
                                     {"behind", "Behind it", UNIT_COUNT},
                                     {"short_name", "Kernel", UNIT_TEXT},
                                     {"range", "NVTX range", UNIT_TEXT, COLUMN_OPTIONAL},
                                     {"location", "Launched at", UNIT_TEXT, COLUMN_OPTIONAL},
                                     {"among", "Among", UNIT_COUNT, COLUMN_DATA_ONLY}};
    struct table *table = report_add_table(report, "unfinished",
                                           "Oldest launch on each stream that is not known to have finished",
                                           columns, COUNT_OF(columns));
    table->screen_rows = UNFINISHED_ROWS;
    vec_each (work, &totals->doubts.unfinished)
        put_oldest(table, totals, work);
    add_suspects(totals, report);
}
