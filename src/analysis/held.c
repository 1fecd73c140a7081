#include "analysis/held.h"

#include "analysis/ledger.h"
#include "profile/errors.h"
#include "profile/operators.h"
#include "profile/scan.h"
#include "profile/stacks.h"

struct failing {
    struct held_failure of_call, of_tensor;
    int64_t last_block, last_tensor;
};

static bool find_failure(void *context, const struct batch *batch)
{
    struct failing *failing = context;
    const struct api_row *calls = batch->rows;
    const struct memory_row *blocks = batch->rows;
    const struct tensor_row *tensors = batch->rows;
    for (size_t i = 0; batch->kind == ROW_API && i < batch->count; i++)
        if (calls[i].result == ERRORS_OUT_OF_MEMORY && calls[i].start > failing->of_call.start)
            failing->of_call =
                (struct held_failure){calls[i].start, calls[i].end, calls[i].stack, calls[i].name};
    for (size_t i = 0; batch->kind == ROW_MEMORY && i < batch->count; i++)
        if (blocks[i].action == MEMORY_ALLOCATE && blocks[i].memory_kind != MEMORY_DEVICE_STATIC)
            failing->last_block = max64(failing->last_block, blocks[i].time);
    for (const struct tensor_row *row = tensors; batch->kind == ROW_TENSOR && row < tensors + batch->count;
         row++) {
        if (row->action == TENSOR_ALLOCATE)
            failing->last_tensor = max64(failing->last_tensor, row->time);
        if (row->action == TENSOR_FAILURE && row->time > failing->of_tensor.start)
            failing->of_tensor = (struct held_failure){row->time,  row->time,      row->stack,   0,
                                                       row->bytes, row->allocated, row->reserved};
    }
    return true;
}

struct coping {
    const struct profile *profile;
    int64_t after;
};

static bool launches_nothing(void *context, const struct batch *batch)
{
    const struct coping *coping = context;
    const struct api_row *calls = batch->rows;
    for (const struct api_row *call = calls; call < calls + batch->count; call++)
        if (call->start > coping->after && strstr(profile_string(coping->profile, call->name), "Launch"))
            return false;
    return true;
}

/* PyTorch catches some failures itself, as when it tries workspaces for cuDNN. Where its allocations were not
 * recorded, a later launch shows that it went on. */
static bool went_on(const struct profile *profile, const struct process *process, int64_t failure)
{
    return !scan_process(profile, process,
                         &(struct scan){KIND_BIT(ROW_API), .from = failure, .to = INT64_MAX, .quiet = true,
                                        .visit = launches_nothing,
                                        .context = &(struct coping){profile, failure}});
}

struct held_failure held_failure(const struct profile *profile, const struct process *process)
{
    struct failing failing = {{UNKNOWN}, {UNKNOWN}, UNKNOWN, UNKNOWN};
    struct scan scan = {KIND_BIT(ROW_API) | KIND_BIT(ROW_MEMORY) | KIND_BIT(ROW_TENSOR), .quiet = true,
                        .visit = find_failure, .context = &failing};
    scan.columns[ROW_API] = COLUMN_BIT(api, start) | COLUMN_BIT(api, end) | COLUMN_BIT(api, name) |
                            COLUMN_BIT(api, result) | COLUMN_BIT(api, stack);
    scan_process(profile, process, &scan);
    int64_t last = max64(failing.last_block, failing.last_tensor);
    if (failing.of_tensor.start > last && failing.last_tensor == UNKNOWN &&
        went_on(profile, process, failing.of_tensor.start))
        last = failing.of_tensor.start;
    return failing.of_tensor.start > last ? failing.of_tensor
           : failing.of_call.start > last ? failing.of_call
                                          : (struct held_failure){UNKNOWN};
}

/* A ledger, and the blocks that it held at the moment. */
struct snapshot {
    struct ledger ledger;
    VEC(int64_t) peaks; /* By account; UNKNOWN once it has been reached. */
    VEC(struct held_block) blocks;
    struct idmap stacks; /* Of those, by correlation. */
};

/* Of all accounts if `only` is NULL. */
static void keep_blocks(struct snapshot *snapshot, const struct account *only)
{
    vec_each (block, &snapshot->ledger.blocks)
        if (block->bytes != UNKNOWN && (!only || only == &snapshot->ledger.accounts.at[block->account])) {
            vec_push(&snapshot->blocks, *block);
            if (block->correlation > 0)
                idmap_put(&snapshot->stacks, block->correlation, 0);
        }
    vec_each (account, &snapshot->ledger.accounts)
        if (account->unseen_bytes > 0 && (!only || only == account))
            vec_push(&snapshot->blocks, (struct held_block){(size_t)(account - snapshot->ledger.accounts.at),
                                                            UNKNOWN, account->unseen_bytes, UNKNOWN});
}

static bool keep_at_peak(void *context, const struct account *account, UNUSED int64_t time)
{
    struct snapshot *snapshot = context;
    size_t number = (size_t)(account - snapshot->ledger.accounts.at);
    if (number < snapshot->peaks.count && account->held_bytes == snapshot->peaks.at[number]) {
        snapshot->peaks.at[number] = UNKNOWN;
        keep_blocks(snapshot, account);
    }
    return true;
}

static void take_snapshot(struct snapshot *snapshot, const struct profile *profile,
                          const struct process *process, int64_t moment)
{
    bool tensors = snapshot->ledger.tensors = ledger_has_tensors(profile, process);
    snapshot->ledger.until = moment < HELD_AT_WORST ? moment : 0;
    ledger_read(&snapshot->ledger, profile, process);
    if (moment != HELD_AT_WORST) {
        keep_blocks(snapshot, NULL);
        return;
    }
    vec_each (account, &snapshot->ledger.accounts)
        vec_push(&snapshot->peaks, account->peak_bytes);
    ledger_free(&snapshot->ledger);
    snapshot->ledger = (struct ledger){keep_at_peak, snapshot, .tensors = tensors};
    ledger_read(&snapshot->ledger, profile, process);
}

static bool find_stacks(void *context, const struct batch *batch)
{
    struct idmap *stacks = context;
    const struct api_row *calls = batch->rows;
    for (const struct api_row *call = calls; call < calls + batch->count; call++)
        if (call->stack && idmap_get(stacks, call->correlation) == 0)
            idmap_put(stacks, call->correlation, call->stack);
    return true;
}

struct line_key {
    int64_t device, kind, module, class, unseen;
    struct stack_place place;
};

static struct line_key key_of(const struct profile *profile, const struct held_line *line)
{
    return (struct line_key){line->device,
                             line->kind,
                             operators_folded_path(profile, line->module),
                             profile->frames.at[line->module].type,
                             line->unseen,
                             stacks_place(profile, line->frame)};
}

static int by_bytes(const void *a, const void *b)
{
    const struct held_line *first = a, *second = b;
    int order = compare64(second->bytes, first->bytes);
    return order ? order : compare64(first->first_time, second->first_time);
}

static held_lines sum_by_line(const struct profile *profile, const struct snapshot *snapshot,
                              enum held_grouping grouping)
{
    held_lines lines = {0};
    struct pool keys = {0};
    vec_each (block, &snapshot->blocks) {
        const struct account *account = &snapshot->ledger.accounts.at[block->account];
        int64_t stack = max64(idmap_get(&snapshot->stacks, block->correlation), block->stack);
        struct held_line fresh = {account->process,
                                  account->device,
                                  account->kind,
                                  stacks_user_frame(profile, stack),
                                  .first_time = INT64_MAX,
                                  .module =
                                      grouping == HELD_BY_LINE ? 0 : operators_of(profile, stack).module,
                                  .unseen = account->kind == MEMORY_TENSORS && block->time == UNKNOWN};
        struct line_key key = key_of(profile, &fresh);
        size_t number = pool_add(&keys, &key, sizeof key);
        struct held_line *line = number < lines.count ? &lines.at[number] : vec_add(&lines);
        *line = line->blocks ? *line : fresh;
        line->bytes += block->bytes;
        line->blocks++;
        line->has_layers |=
            operators_module_path(profile, line->module) != operators_module_path(profile, fresh.module);
        line->address = block->time < line->first_time ? block->address : line->address;
        line->first_time = min64(line->first_time, block->time);
    }
    pool_free(&keys);
    vec_sort(&lines, by_bytes);
    return lines;
}

held_lines held_by_line(const struct profile *profile, const struct process *process, int64_t moment,
                        enum held_grouping grouping)
{
    int64_t failure = moment == HELD_AT_WORST ? held_failure(profile, process).start : UNKNOWN;
    struct snapshot snapshot = {0};
    take_snapshot(&snapshot, profile, process, failure == UNKNOWN ? moment : failure);
    struct scan scan = {KIND_BIT(ROW_API), .unfiltered = true, .quiet = true, .visit = find_stacks,
                        .context = &snapshot.stacks};
    scan.columns[ROW_API] = COLUMN_BIT(api, correlation) | COLUMN_BIT(api, stack);
    if (snapshot.stacks.count && profile->frames.count > 1)
        scan_process(profile, process, &scan);
    held_lines lines = sum_by_line(profile, &snapshot, grouping);
    ledger_free(&snapshot.ledger);
    vec_free(&snapshot.peaks);
    vec_free(&snapshot.blocks);
    idmap_free(&snapshot.stacks);
    return lines;
}

int64_t held_bytes_of(const struct profile *profile, const held_lines *lines, const struct held_line *line)
{
    struct line_key wanted = key_of(profile, line);
    vec_each (other, lines) {
        struct line_key key = key_of(profile, other);
        if (memcmp(&key, &wanted, sizeof key) == 0)
            return other->bytes;
    }
    return 0;
}
