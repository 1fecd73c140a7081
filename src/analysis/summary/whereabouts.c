/* Where the threads were of a process that launched nothing while warpspy was attached. */
#include "analysis/summary/parts.h"

#include "profile/scan.h"
#include "profile/stacks.h"

#define SCREEN_ROWS 40
#define INNER_FRAMES 3 /* Of a thread. Further out, a screen shows only the user's own. */
#define OWN_FRAMES 5

typedef VEC(struct whereabouts_row) look;

static bool keep_latest(void *context, const struct batch *batch)
{
    look *latest = context;
    const struct whereabouts_row *rows = batch->rows;
    for (const struct whereabouts_row *row = rows; row < rows + batch->count; row++) {
        if (latest->count && row->time > latest->at->time)
            latest->count = 0;
        if (!latest->count || row->time == latest->at->time)
            vec_push(latest, *row);
    }
    return true;
}

static int calls_first(const void *a, const void *b)
{
    const struct whereabouts_row *first = a, *second = b;
    int order = compare64(!first->call, !second->call);
    return order ? order : compare64(first->thread, second->thread);
}

static void add_frame(struct table *table, const struct profile *profile, const struct process *process,
                      const struct whereabouts_row *row, int64_t id, int64_t depth)
{
    const struct frame_row *frame = &profile->frames.at[id];
    const char *name = process_thread_name(profile, process, row->thread),
               *call = profile_text(profile, row->call);
    char *location = frame->source ? stacks_location(profile, id) : NULL;
    char *who = must_asprintf("%lld %s", (long long)row->thread, name ? name : "");
    columns_put_whose(table, process);
    table_int(table, row->thread);
    table_text(table, name);
    table_text(table, call);
    table_int(table, id ? depth : UNKNOWN);
    table_text(table, profile_text(profile, frame->source));
    table_int(table, id ? frame->line : UNKNOWN);
    table_text(table, depth ? "" : who);
    table_text(table, depth ? "" : call);
    table_text(table, location);
    table_text(table, profile_text(profile, frame->name));
    free(location);
    free(who);
}

static void add_thread(struct table *table, const struct profile *profile, const struct process *process,
                       const struct whereabouts_row *row)
{
    int64_t id = row->stack, depth = 0, own = 0;
    do {
        const struct frame_row *frame = &profile->frames.at[id];
        bool is_own = frame->source && !stacks_is_library_file(profile_string(profile, frame->source));
        own += is_own;
        if (depth >= INNER_FRAMES && (!is_own || own > OWN_FRAMES))
            table_next_is_minor(table);
        add_frame(table, profile, process, row, id, depth++);
        id = frame->parent;
    } while (id);
}

void parts_whereabouts(const struct profile *profile, struct report *report)
{
    const struct column columns[] = {
        WHOSE_COLUMNS(profile),
        {"thread", "Thread", UNIT_ID, COLUMN_DATA_ONLY},
        {"thread_name", "Thread name", UNIT_TEXT, COLUMN_DATA_ONLY},
        {"call", "Call", UNIT_TEXT, COLUMN_DATA_ONLY},
        {"depth", "Depth", UNIT_COUNT, COLUMN_DATA_ONLY},
        {"file", "File", UNIT_TEXT, COLUMN_DATA_ONLY},
        {"line", "Line", UNIT_ID, COLUMN_DATA_ONLY},
        {"who", "Thread", UNIT_TEXT, COLUMN_SCREEN_ONLY},
        {"waits_in", "Waits in", UNIT_TEXT, COLUMN_SCREEN_ONLY},
        {"location", "Python stack", UNIT_TEXT, COLUMN_SCREEN_ONLY | COLUMN_OPTIONAL},
        {"function", "Function", UNIT_TEXT, COLUMN_OPTIONAL}};
    struct table *table =
        report_add_table(report, "whereabouts", "Where the threads of a process that launched nothing were",
                         columns, COUNT_OF(columns));
    table->screen_rows = SCREEN_ROWS;
    vec_each (each, &profile->processes) {
        const struct process *process = *each;
        look latest = {0};
        if (process->info.origin == ORIGIN_ATTACH && process->rows[ROW_WHEREABOUTS] &&
            !process->rows[ROW_KERNEL] && !process->rows[ROW_REPLAY] && !process->rows[ROW_LAUNCH])
            scan_process(profile, process,
                         &(struct scan){KIND_BIT(ROW_WHEREABOUTS), .quiet = true, .visit = keep_latest,
                                        .context = &latest});
        vec_sort(&latest, calls_first);
        vec_each (row, &latest)
            add_thread(table, profile, process, row);
        vec_free(&latest);
    }
}
