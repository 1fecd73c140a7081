/* What a recording whose old segments go has seen in all. */
#include "analysis/summary/parts.h"

#include "analysis/since_start.h"
#include "profile/filter.h"
#include "profile/lifetime.h"
#include "profile/names.h"

#define ROWS 4

static int by_time(const void *a, const void *b)
{
    const struct total *x = a, *y = b;
    int order = compare64(since_start_figure(y).ns, since_start_figure(x).ns);
    order = order ? order : compare64(y->calls, x->calls);
    return order ? order : strcmp(x->name ? x->name : "", y->name ? y->name : "");
}

static char *full_name(const struct total *total)
{
    if (total->kind == TOTAL_KERNEL)
        return total->name ? names_demangle(total->name) : must_strdup("[other kernels]");
    if (total->kind == TOTAL_COPY)
        return must_asprintf("[copy %s]", total->name ? total->name : "unknown");
    return must_strdup(total->kind == TOTAL_MEMSET ? "[memset]" : "[graph replays]");
}

static void add_work(const struct account *all, bool shown, struct report *report)
{
    unsigned flags = shown ? 0 : COLUMN_DATA_ONLY;
    const struct column columns[] = {
        {"name", "Full name", UNIT_TEXT, COLUMN_DATA_ONLY},
        {"kind", "Kind", UNIT_TEXT, COLUMN_DATA_ONLY},
        {"total_ns", "Total", UNIT_NS, flags},
        {"error", "Error", UNIT_TEXT, flags | COLUMN_SCREEN_ONLY | COLUMN_OPTIONAL},
        {"calls", "Calls", UNIT_COUNT, flags},
        {"short_name", "Work", UNIT_TEXT, flags},
        {"bytes", "Size", UNIT_BYTES, COLUMN_DATA_ONLY},
        {"at_least", "At least", UNIT_FLAG, COLUMN_DATA_ONLY},
        ESTIMATE_COLUMNS};
    struct table *table = report_add_table(
        report, "since_start", "Since the start, with what is no longer kept", columns, COUNT_OF(columns));
    table->screen_rows = ROWS;
    vec_each (total, &all->totals) {
        struct figure figure = since_start_figure(total);
        struct shown mark = estimate_mark(figure);
        char *name = full_name(total), *brief = *name == '[' ? must_strdup(name) : names_shorten(name);
        table_text(table, name);
        table_text(table, total_kinds[total->kind]);
        table_int(table, figure.ns);
        table_text(table, *mark.text ? mark.text : NULL);
        table_int(table, total->calls);
        table_text(table, brief);
        table_int(table, total->kind == TOTAL_COPY || total->kind == TOTAL_MEMSET ? total->bytes : UNKNOWN);
        table_int(table, total->late != 0);
        columns_put_estimate(table, figure);
        free(name);
        free(brief);
    }
}

static void note_whole(const struct history *history, const struct account *all, const int64_t *calls,
                       struct report *report)
{
    struct moment start = parts_moment(max64(all->first_time, 0));
    struct error text;
    error_set(&text, "Since %s%.8s UTC: %s kernel launches", start.day, start.time,
              units_count(calls[TOTAL_KERNEL]).text);
    if (all->processes > 1)
        error_set(&text, "%s in %s processes", text.text, units_count(all->processes).text);
    error_set(&text, "%s, %s records dropped", text.text, units_count(all->dropped).text);
    if (all->away_ns)
        error_set(&text, "%s, and %s unseen while no warpspy watched", text.text,
                  units_ns(all->away_ns).text);
    report_note(report, NOTE_INFO, "%s. All other figures are of the part that is kept.", text.text);
    if (history->uncounted)
        report_note(report, NOTE_WARNING,
                    "The totals since the start are too low: %s segment%s deleted before warpspy had counted "
                    "what was there.",
                    units_count(history->uncounted).text, history->uncounted == 1 ? " was" : "s were");
}

static void add_whole(const struct history *history, const struct account *all, bool shown,
                      struct report *report)
{
    static const struct column columns[] = {
        {"start_unix_ns", "Start since 1970", UNIT_ID, COLUMN_DATA_ONLY},
        {"processes", "Processes", UNIT_COUNT, COLUMN_DATA_ONLY},
        {"launches", "Kernel launches", UNIT_COUNT, COLUMN_DATA_ONLY},
        {"copies", "Copies", UNIT_COUNT, COLUMN_DATA_ONLY},
        {"memsets", "Memsets", UNIT_COUNT, COLUMN_DATA_ONLY},
        {"replays", "Whole replays", UNIT_COUNT, COLUMN_DATA_ONLY},
        {"dropped", "Dropped", UNIT_COUNT, COLUMN_DATA_ONLY},
        {"unwatched_ns", "Unwatched", UNIT_NS, COLUMN_DATA_ONLY},
        {"deleted_segments", "Deleted segments", UNIT_COUNT, COLUMN_DATA_ONLY},
        {"uncounted_segments", "Uncounted segments", UNIT_COUNT, COLUMN_DATA_ONLY}};
    struct table *table = report_add_table(report, "lifetime", "In all", columns, COUNT_OF(columns));
    int64_t calls[TOTAL_KIND_COUNT] = {0};
    if (!all->processes)
        return;
    vec_each (total, &all->totals)
        calls[total->kind] += total->calls;
    table_int(table, all->first_time ? all->first_time : UNKNOWN);
    table_int(table, all->processes);
    for (size_t kind = 0; kind < TOTAL_KIND_COUNT; kind++)
        table_int(table, calls[kind]);
    table_int(table, all->dropped);
    table_int(table, all->away_ns);
    table_int(table, history->segments + history->uncounted);
    table_int(table, history->uncounted);
    if (shown)
        note_whole(history, all, calls, report);
}

void parts_since_start(const struct profile *profile, struct report *report)
{
    bool wanted = profile_history(profile) && !filter_of(profile) &&
                  (report_wants(report, "since_start") || report_wants(report, "lifetime"));
    struct history history = wanted ? since_start_totals(profile) : (struct history){0};
    struct account joined = {0}, all = {0};
    vec_each (account, &history.accounts)
        account_join(&joined, account, false);
    vec_each (total, &joined.totals)
        total->device = UNKNOWN;
    account_join(&all, &joined, false);
    vec_sort(&all.totals, by_time);
    bool shown = history.segments || history.uncounted;
    add_work(&all, shown, report);
    add_whole(&history, &all, shown, report);
    account_free(&joined);
    account_free(&all);
    history_free(&history);
}
