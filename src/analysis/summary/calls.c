/* Tables of CUDA calls. */
#include "analysis/summary/parts.h"

#include "base/text.h"
#include "profile/errors.h"

#include <math.h>

void parts_calls(const struct totals *totals, struct report *report, size_t rows)
{
    static const struct column columns[] = {{"share", "Share", UNIT_SHARE},
                                            TIME_COLUMNS(0, COLUMN_DATA_ONLY, 0),
                                            {"name", "CUDA call", UNIT_TEXT}};
    struct table *table = report_add_table(report, "api", "CUDA calls", columns, COUNT_OF(columns));
    table->untitled = true;
    table->screen_rows = rows;
    double all_ns = (double)tallies_total_ns(&totals->calls);
    vec_each (call, &totals->calls.items) {
        table_real(table, call->times.count ? (double)call->times.total / all_ns : NAN);
        columns_put_times(table, call);
        table_text(table, profile_string(totals->profile, call->key));
    }
}

/* Libraries learn what a GPU or a container allows by trying it, once, and then call again without. */
static bool is_probe(const struct totals *totals, const struct odd_call *call)
{
    int64_t gpus = 0, calls = 0, result = call->first.result;
    vec_each (process, &totals->profile->processes)
        gpus += max64((int64_t)(*process)->devices.count, 1);
    vec_each (tally, &totals->calls.items)
        calls += tally->key == call->first.name ? tally->calls : 0;
    vec_each (other, &totals->failed)
        calls -= other->first.name == call->first.name ? other->count : 0;
    return result == ERRORS_PEER_ALREADY_ENABLED ||
           ((result == ERRORS_NOT_PERMITTED || result == ERRORS_NOT_SUPPORTED) && call->count <= gpus &&
            calls > 0);
}

static void add_failed(const struct totals *totals, struct report *report, size_t rows)
{
    const struct profile *profile = totals->profile;
    const struct column columns[] = {{"first_ns", "First at", UNIT_TIME},
                                     WHOSE_COLUMNS(profile),
                                     {"calls", "Calls", UNIT_COUNT},
                                     {"name", "CUDA call", UNIT_TEXT},
                                     {"code", "Code", UNIT_ID, COLUMN_OPTIONAL},
                                     {"error", "Error", UNIT_TEXT},
                                     {"harmless", "Harmless", UNIT_FLAG, COLUMN_DATA_ONLY},
                                     {"remark", "Remark", UNIT_TEXT, COLUMN_SCREEN_ONLY | COLUMN_OPTIONAL}};
    struct table *table = report_add_table(report, "errors", "Calls that failed", columns, COUNT_OF(columns));
    table->screen_rows = rows;
    vec_each (call, &totals->failed) {
        bool harmless = is_probe(totals, call);
        if (harmless && rows)
            table_next_is_minor(table);
        table_int(table, profile_since_start(profile, call->first.start));
        columns_put_whose(table, call->process);
        table_int(table, call->count);
        table_text(table, profile_string(profile, call->first.name));
        table_int(table, call->first.result);
        table_text(table, errors_name(call->first.layer, call->first.result));
        table_int(table, harmless);
        table_text(table, harmless ? "a harmless probe" : NULL);
    }
}

static void add_unreturned(const struct totals *totals, struct report *report, size_t rows)
{
    const struct profile *profile = totals->profile;
    const struct column columns[] = {{"start_ns", "Began at", UNIT_TIME},
                                     WHOSE_COLUMNS(profile),
                                     {"thread", "Thread", UNIT_ID},
                                     {"name", "CUDA call", UNIT_TEXT}};
    struct table *table =
        report_add_table(report, "unreturned", "Calls that had not returned", columns, COUNT_OF(columns));
    table->screen_rows = rows;
    vec_each (call, &totals->unreturned) {
        table_int(table, profile_since_start(profile, call->first.start));
        columns_put_whose(table, call->process);
        table_int(table, call->first.thread);
        table_text(table, profile_string(profile, call->first.name));
    }
}

void parts_odd_calls(const struct totals *totals, struct report *report, size_t rows)
{
    add_failed(totals, report, rows);
    add_unreturned(totals, report, rows);
}

void parts_note_api_mode(const struct profile *profile, struct report *report)
{
    static const struct {
        const char *mode, *text;
    } modes[] = {{"work", "Only CUDA calls that do or await work were recorded; --api all records the rest."},
                 {"all", "All CUDA calls were recorded, except the driver calls inside runtime calls."},
                 {"none", "CUDA calls were not recorded (--api none)."},
                 {"runtime", "Only calls of the CUDA runtime were recorded, not those of the driver."},
                 {"driver", "Only calls of the CUDA driver were recorded, not those of the runtime."}};
    for (size_t i = 0; i < COUNT_OF(modes); i++) {
        bool used = false;
        vec_each (process, &profile->processes) {
            const char *mode = process_fact(profile, *process, "api");
            used |= mode && text_equals(mode, modes[i].mode);
        }
        if (used)
            report_note(report, NOTE_INFO, "%s", modes[i].text);
    }
}
