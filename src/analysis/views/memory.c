#include "analysis/columns.h"
#include "analysis/health.h"
#include "analysis/held.h"
#include "analysis/ledger.h"
#include "analysis/view.h"
#include "profile/operators.h"
#include "profile/scan.h"

#define ACCOUNT_ROWS 16
#define HELD_ROWS 12

struct migrations {
    int64_t events, amount, ns;
};

struct memory_use {
    const struct profile *profile;
    struct ledger ledger;
    struct migrations unified[UNIFIED_DTOD + 1];
};

static void add_unified(struct memory_use *use, const struct unified_row *row)
{
    struct migrations *sum =
        &use->unified[(uint64_t)row->kind < COUNT_OF(use->unified) ? row->kind : UNIFIED_UNKNOWN];
    sum->events++;
    sum->amount += max64(row->value, 0);
    sum->ns += max64(tally_span(row->start, row->end), 0);
}

static bool visit(void *context, const struct batch *batch)
{
    for (size_t i = 0; i < batch->count; i++)
        add_unified(context, batch_row(batch, i));
    return true;
}

#define ACCOUNT_COLUMNS(profile) \
    WHOSE_COLUMNS(profile), {"device", "GPU", UNIT_ID, COLUMN_OPTIONAL}, \
    { \
        "kind", "Memory", UNIT_TEXT \
    }

static void put_account(struct table *table, const struct account *account)
{
    columns_put_whose(table, account->process);
    table_int(table, account->device);
    table_text(table, ledger_kind_name(account->kind));
}

static bool add_accounts(const struct memory_use *use, struct report *report)
{
    const struct column columns[] = {ACCOUNT_COLUMNS(use->profile),
                                     {"peak_bytes", "Peak", UNIT_BYTES},
                                     {"peak_ns", "Peak at", UNIT_TIME, COLUMN_OPTIONAL},
                                     {"held_bytes", "Held at end", UNIT_BYTES},
                                     {"allocations", "Allocations", UNIT_COUNT},
                                     {"releases", "Releases", UNIT_COUNT},
                                     {"allocated_bytes", "Allocated", UNIT_BYTES, COLUMN_OPTIONAL},
                                     {"largest_bytes", "Largest", UNIT_BYTES, COLUMN_OPTIONAL}};
    struct table *table =
        report_add_table(report, "memory", "Memory taken from CUDA", columns, COUNT_OF(columns));
    table->screen_rows = ACCOUNT_ROWS;
    vec_each (account, &use->ledger.accounts) {
        if (!account_is_used(account))
            continue;
        put_account(table, account);
        table_int(table, account->peak_bytes);
        table_int(table, profile_since_start(use->profile, account->peak_time));
        table_int(table, account->held_bytes);
        table_int(table, account->allocations);
        table_int(table, account->releases);
        table_int(table, account->allocated_bytes);
        table_int(table, account->largest_bytes);
    }
    return !table_is_empty(table);
}

static bool add_allocators(const struct profile *profile, struct report *report)
{
    const struct column columns[] = {WHOSE_COLUMNS(profile),
                                     {"device", "GPU", UNIT_ID, COLUMN_OPTIONAL},
                                     {"peak_bytes", "Peak", UNIT_BYTES},
                                     {"peak_ns", "Peak at", UNIT_TIME, COLUMN_OPTIONAL},
                                     {"peak_reserved_bytes", "Most reserved", UNIT_BYTES},
                                     {"held_bytes", "Held at end", UNIT_BYTES},
                                     {"reserved_bytes", "Reserved at end", UNIT_BYTES, COLUMN_OPTIONAL},
                                     {"allocations", "Allocations", UNIT_COUNT},
                                     {"failures", "Failures", UNIT_COUNT}};
    struct table *table =
        report_add_table(report, "allocator", "Tensors in the caching allocator", columns, COUNT_OF(columns));
    struct ledger ledger = {.tensors = true};
    table->screen_rows = ACCOUNT_ROWS;
    vec_each (process, &profile->processes)
        if (ledger_has_tensors(profile, *process))
            ledger_read(&ledger, profile, *process);
    vec_each (account, &ledger.accounts) {
        columns_put_whose(table, account->process);
        table_int(table, account->device);
        table_int(table, account->peak_bytes);
        table_int(table, profile_since_start(profile, account->peak_time));
        table_int(table, account->peak_reserved_bytes);
        table_int(table, account->held_bytes);
        table_int(table, account->reserved_bytes);
        table_int(table, account->allocations);
        table_int(table, account->failures);
    }
    ledger_free(&ledger);
    return !table_is_empty(table);
}

static int by_size(const void *a, const void *b)
{
    const struct held_block *first = a, *second = b;
    int order = compare64(second->bytes, first->bytes);
    return order ? order : compare64(first->time, second->time);
}

/* Each row is a line, or without stacks a block. */
static struct table *add_held(const struct profile *profile, struct report *report, const char *title,
                              bool by_line)
{
    unsigned for_lines = by_line ? 0 : COLUMN_DATA_ONLY, for_blocks = by_line ? COLUMN_DATA_ONLY : 0;
    const struct column columns[] = {ACCOUNT_COLUMNS(profile),
                                     {"moment", "When", UNIT_TEXT, COLUMN_DATA_ONLY},
                                     {"bytes", "Size", UNIT_BYTES},
                                     {"blocks", "Blocks", UNIT_COUNT, for_lines},
                                     {"end_bytes", "Held at end", UNIT_BYTES, for_lines},
                                     {"allocated_ns", "Allocated at", UNIT_TIME, for_blocks},
                                     {"address", "Address", UNIT_ADDRESS, for_blocks},
                                     {"module", "Module", UNIT_TEXT, COLUMN_OPTIONAL},
                                     LINE_COLUMNS(for_lines)};
    struct table *table = report_add_table(report, "held", title, columns, COUNT_OF(columns));
    table->screen_rows = HELD_ROWS;
    return table;
}

struct held_row {
    struct held_line line;
    const char *moment;
    int64_t end_bytes;
};

static void put_held(struct table *table, const struct profile *profile, const struct held_row *row)
{
    const struct held_line *line = &row->line;
    put_account(table, &(struct account){line->process, line->device, line->kind});
    table_text(table, row->moment);
    table_int(table, line->bytes);
    table_int(table, line->unseen ? UNKNOWN : line->blocks);
    table_int(table, row->end_bytes);
    table_int(table, profile_since_start(profile, line->first_time));
    table_int(table, line->address);
    table_text(table,
               profile_text(profile, (line->has_layers ? operators_folded_path
                                                       : operators_module_path)(profile, line->module)));
    columns_put_line_or(table, profile, line->frame, line->unseen ? "(before recording)" : "(no stack)");
}

static void add_blocks(struct memory_use *use, struct report *report)
{
    struct table *table = add_held(use->profile, report, "Blocks held at the end", false);
    vec_sort(&use->ledger.blocks, by_size);
    vec_each (block, &use->ledger.blocks) {
        if (block->bytes == UNKNOWN)
            break;
        const struct account *account = &use->ledger.accounts.at[block->account];
        struct held_line line = {account->process, account->device, account->kind, 0, block->bytes, 1,
                                 block->time,      block->address};
        put_held(table, use->profile, &(struct held_row){line, "end", block->bytes});
    }
}

static int by_bytes(const void *a, const void *b)
{
    const struct held_line *first = &((const struct held_row *)a)->line,
                           *second = &((const struct held_row *)b)->line;
    int order = compare64(second->bytes, first->bytes);
    return order ? order : compare64(first->first_time, second->first_time);
}

typedef VEC(struct held_row) held_rows;

/* Returns whether the process ran out of memory. */
static bool list_lines(held_rows *rows, const struct profile *profile, const struct process *process)
{
    int64_t failure = held_failure(profile, process).start;
    const char *moment = failure == UNKNOWN ? "peak" : "failure";
    held_lines worst = held_by_line(profile, process, failure == UNKNOWN ? HELD_AT_WORST : failure,
                                    HELD_BY_LINE_AND_MODULE),
               last = held_by_line(profile, process, HELD_AT_END, HELD_BY_LINE_AND_MODULE);
    vec_each (line, &worst)
        vec_push(rows, (struct held_row){*line, moment, held_bytes_of(profile, &last, line)});
    vec_each (line, &last) {
        struct held_row later = {*line, moment, line->bytes};
        later.line.bytes = later.line.blocks = 0;
        if (line->bytes && !held_bytes_of(profile, &worst, line))
            vec_push(rows, later);
    }
    vec_free(&worst);
    vec_free(&last);
    return failure != UNKNOWN;
}

/* False, and nothing is added, if no block has a stack. */
static bool add_lines(const struct profile *profile, struct report *report)
{
    held_rows rows = {0};
    bool has_stacks = false, failed = false, peaked = false;
    vec_each (process, &profile->processes)
        *(list_lines(&rows, profile, *process) ? &failed : &peaked) = true;
    vec_each (row, &rows)
        has_stacks |= row->line.frame || row->line.kind == MEMORY_TENSORS;
    if (has_stacks) {
        const char *title = !failed  ? "Held at the peak, by source line"
                            : peaked ? "Held when memory ran out, or else at the peak, by source line"
                                     : "Held when memory ran out, by source line";
        struct table *table = add_held(profile, report, title, true);
        vec_sort(&rows, by_bytes);
        vec_each (row, &rows)
            put_held(table, profile, row);
    }
    vec_free(&rows);
    return has_stacks;
}

static bool add_migrations(const struct memory_use *use, struct report *report)
{
    static const struct column columns[] = {{"kind", "Event", UNIT_TEXT},
                                            {"events", "Count", UNIT_COUNT},
                                            {"bytes", "Size", UNIT_BYTES},
                                            {"total_ns", "Total", UNIT_NS}};
    struct table *table = report_add_table(report, "unified", "Unified memory", columns, COUNT_OF(columns));
    for (int64_t kind = 0; kind < (int64_t)COUNT_OF(use->unified); kind++) {
        const struct migrations *sum = &use->unified[kind];
        if (!sum->events)
            continue;
        table_text(table, schema_label(ROW_UNIFIED, COLUMN_INDEX(unified, kind), kind));
        table_int(table, sum->events);
        table_int(table, kind == UNIFIED_HTOD || kind == UNIFIED_DTOH || kind == UNIFIED_DTOD ? sum->amount
                                                                                              : UNKNOWN);
        table_int(table, sum->ns ? sum->ns : UNKNOWN);
    }
    return !table_is_empty(table);
}

static bool build(const struct profile *profile, struct report *report, struct error *err)
{
    (void)err;
    struct memory_use use = {profile};
    vec_each (process, &profile->processes)
        ledger_read(&use.ledger, profile, *process);
    scan_profile(profile, &(struct scan){.kinds = KIND_BIT(ROW_UNIFIED), .visit = visit, .context = &use});
    report->has_several = true;
    bool allocated = add_accounts(&use, report);
    bool has_tensors = add_allocators(profile, report);
    bool by_line = (has_tensors || profile->frames.count > 1) && add_lines(profile, report);
    if (!by_line)
        add_blocks(&use, report);
    if (!add_migrations(&use, report) && !allocated && !has_tensors)
        health_note_empty(profile, report, "allocations", "none was made while recording");
    if (allocated && !has_tensors)
        report_note(report, NOTE_INFO,
                    "What was allocated before an attach is missing. A framework's caching allocator shows "
                    "as the large blocks that it takes, not as tensors; --ops records PyTorch's.");
    if (allocated && !by_line)
        report_note(report, NOTE_INFO, "For memory by source line, record with `warpspy --stacks PROGRAM`.");
    ledger_free(&use.ledger);
    return true;
}

const struct view view_memory = {
    "memory", "Allocations: the peak, what was held by which line, and unified-memory traffic", build};
