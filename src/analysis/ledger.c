#include "analysis/ledger.h"

#include "profile/filter.h"
#include "profile/ordered.h"

struct reading {
    struct ledger *ledger;
    const struct process *process;
    struct filter timeless; /* The profile's, without its window. It owns nothing. */
    int64_t from, to;
    bool in_window, ended;
    size_t first_account, gaps_passed;
    struct pool account_keys;
    struct idmap slots; /* Of the blocks, by address. */
};

static void tell(struct reading *reading, const struct account *account, int64_t time)
{
    const struct ledger *ledger = reading->ledger;
    if (ledger->changed && reading->in_window && !reading->ended && time != UNKNOWN)
        reading->ended = !ledger->changed(ledger->context, account, time);
}

static struct account *account_of(struct reading *reading, const struct memory_row *row)
{
    struct ledger *ledger = reading->ledger;
    int64_t key[] = {row->device, row->memory_kind};
    size_t number = reading->first_account + pool_add(&reading->account_keys, key, sizeof key);
    if (number == ledger->accounts.count)
        vec_push(&ledger->accounts,
                 (struct account){reading->process, row->device, row->memory_kind, .peak_time = UNKNOWN,
                                  .reserved_bytes = UNKNOWN, .peak_reserved_bytes = UNKNOWN});
    return &ledger->accounts.at[number];
}

/* The account that the block was in; NULL for one that was allocated before the recording began. */
static struct account *release(struct reading *reading, int64_t address)
{
    struct ledger *ledger = reading->ledger;
    int64_t slot = idmap_remove(&reading->slots, address);
    if (slot == UNKNOWN)
        return NULL;
    struct held_block *block = &ledger->blocks.at[slot];
    ledger->accounts.at[block->account].held_bytes -= block->bytes;
    block->bytes = UNKNOWN;
    vec_push(&ledger->free_slots, slot);
    return &ledger->accounts.at[block->account];
}

static void note_peak(struct account *account, int64_t time)
{
    if (account->held_bytes > account->peak_bytes) {
        account->peak_bytes = account->held_bytes;
        account->peak_time = time;
    }
}

static struct account *allocate(struct reading *reading, const struct memory_row *row, int64_t stack)
{
    struct ledger *ledger = reading->ledger;
    struct account *account = account_of(reading, row);
    int64_t bytes = max64(row->bytes, 0);
    account->allocations++;
    account->allocated_bytes += bytes;
    account->largest_bytes = max64(account->largest_bytes, bytes);
    account->held_bytes += bytes;
    struct held_block *block = ledger->free_slots.count
                                   ? &ledger->blocks.at[ledger->free_slots.at[--ledger->free_slots.count]]
                                   : vec_add(&ledger->blocks);
    *block = (struct held_block){
        (size_t)(account - ledger->accounts.at), row->address, bytes, row->time, row->correlation, stack};
    idmap_put(&reading->slots, row->address, block - ledger->blocks.at);
    return account;
}

/* Of what came before, only the holdings stay. */
static void enter_window(struct reading *reading)
{
    reading->in_window = true;
    for (size_t i = reading->first_account; i < reading->ledger->accounts.count; i++) {
        struct account *account = &reading->ledger->accounts.at[i];
        int64_t held = account->held_bytes;
        *account = (struct account){account->process,
                                    account->device,
                                    account->kind,
                                    .held_bytes = held,
                                    .peak_bytes = held,
                                    .peak_time = held ? reading->from : UNKNOWN,
                                    .unseen_bytes = account->unseen_bytes,
                                    .reserved_bytes = account->reserved_bytes,
                                    .peak_reserved_bytes = account->reserved_bytes};
        if (held)
            tell(reading, account, reading->from);
    }
}

/* An address that is allocated again was released unseen, as by a device reset. */
static void enter_row(struct reading *reading, struct memory_row row)
{
    struct account *released = release(reading, row.address);
    if (released) {
        released->releases += row.action != MEMORY_ALLOCATE;
        tell(reading, released, row.time);
    }
    if (row.action == MEMORY_ALLOCATE && filter_rows(&reading->timeless, ROW_MEMORY, &row, 1)) {
        struct account *account = allocate(reading, &row, 0);
        note_peak(account, row.time);
        tell(reading, account, row.time);
    }
}

static void enter_tensor(struct reading *reading, struct tensor_row row)
{
    if (!filter_rows(&reading->timeless, ROW_TENSOR, &row, 1))
        return;
    struct memory_row block = {row.time,    UNKNOWN,   .memory_kind = MEMORY_TENSORS,
                               row.address, row.bytes, row.device};
    if (row.action != TENSOR_FAILURE)
        release(reading, row.address);
    struct account *account =
        row.action == TENSOR_ALLOCATE ? allocate(reading, &block, row.stack) : account_of(reading, &block);
    account->releases += row.action == TENSOR_RELEASE;
    account->failures += row.action == TENSOR_FAILURE;
    if (row.allocated >= 0) {
        account->unseen_bytes += row.allocated - account->held_bytes;
        account->held_bytes = row.allocated;
    }
    account->reserved_bytes = row.reserved >= 0 ? row.reserved : account->reserved_bytes;
    account->peak_reserved_bytes = max64(account->peak_reserved_bytes, account->reserved_bytes);
    note_peak(account, row.time);
    tell(reading, account, row.time);
}

/* A segment that follows missing ones begins with all that was held then. */
static void pass_gaps(struct reading *reading, int64_t now)
{
    const gap_list *gaps = &reading->process->gaps;
    for (; reading->gaps_passed < gaps->count && gaps->at[reading->gaps_passed].end <= now;
         reading->gaps_passed++) {
        const struct gap *gap = &gaps->at[reading->gaps_passed];
        if (gap->state != WINDOW_MISSING && gap->state != WINDOW_DISK_FULL)
            continue;
        vec_each (block, &reading->ledger->blocks)
            if (block->bytes != UNKNOWN && block->account >= reading->first_account)
                tell(reading, release(reading, block->address), max64(gap->end, reading->from));
    }
}

static bool visit(void *context, const struct batch *batch)
{
    struct reading *reading = context;
    for (size_t i = 0; i < batch->count; i++) {
        const void *row = batch_row(batch, i);
        int64_t time = *(const int64_t *)row;
        if (reading->to && (time == UNKNOWN || time >= reading->to))
            return false;
        pass_gaps(reading, min64(time, reading->from));
        if (!reading->in_window && time >= reading->from)
            enter_window(reading);
        pass_gaps(reading, time);
        if (batch->kind == ROW_TENSOR)
            enter_tensor(reading, *(const struct tensor_row *)row);
        else
            enter_row(reading, *(const struct memory_row *)row);
    }
    return !reading->ended;
}

bool ledger_read(struct ledger *ledger, const struct profile *profile, const struct process *process)
{
    const struct filter *filter = filter_of(profile);
    if (!filter_keeps_process(filter, process))
        return true;
    struct reading reading = {ledger, process, filter ? *filter : (struct filter){0},
                              .first_account = ledger->accounts.count};
    reading.from = reading.timeless.from;
    reading.to = reading.timeless.to;
    reading.in_window = !reading.to;
    reading.timeless.to = 0;
    if (ledger->until)
        reading.to = reading.to ? min64(reading.to, ledger->until + 1) : ledger->until + 1;
    ordered_scan(profile, process,
                 &(struct scan){.kinds = KIND_BIT(ledger->tensors ? ROW_TENSOR : ROW_MEMORY),
                                .unfiltered = true,
                                .visit = visit,
                                .context = &reading});
    pass_gaps(&reading, reading.from);
    if (!reading.in_window)
        enter_window(&reading);
    pass_gaps(&reading, reading.to ? reading.to - 1 : INT64_MAX);
    pool_free(&reading.account_keys);
    idmap_free(&reading.slots);
    return !reading.ended;
}

void ledger_free(struct ledger *ledger)
{
    vec_free(&ledger->accounts);
    vec_free(&ledger->blocks);
    vec_free(&ledger->free_slots);
}

static bool are_failures(UNUSED void *context, const struct batch *batch)
{
    const struct tensor_row *rows = batch->rows;
    size_t failures = 0;
    while (failures < batch->count && rows[failures].action == TENSOR_FAILURE)
        failures++;
    return failures == batch->count;
}

bool ledger_has_tensors(const struct profile *profile, const struct process *process)
{
    struct scan scan = {KIND_BIT(ROW_TENSOR), .unfiltered = true, .quiet = true, .visit = are_failures};
    return process->rows[ROW_TENSOR] && !scan_process(profile, process, &scan);
}

const char *ledger_kind_name(int64_t kind)
{
    return kind == MEMORY_TENSORS ? "tensors"
                                  : schema_label(ROW_MEMORY, COLUMN_INDEX(memory, memory_kind), kind);
}
