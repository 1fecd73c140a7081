#include "analysis/explain/loops/sequence.h"

#include "analysis/explain/purpose.h"
#include "base/keymap.h"
#include "profile/ordered.h"
#include "profile/stacks.h"

#include <ctype.h>

#define RANGE_NAME_BYTES 80

struct spelling {
    struct sequence *sequence;
    const struct flow *flow;
    struct pool keys;    /* Numbers the symbols. */
    struct keymap pairs; /* Numbers each site with each shape, */
    VEC(uint32_t) id_of_pair;
    struct idmap driving;
    uint32_t next_call;
    size_t next_stall;
    int64_t tuning_until;
    VEC(struct range_row) opened; /* Since the last symbol, and not yet closed. */
};

static uint32_t add_symbol(struct spelling *spelling, const void *key, size_t size, struct symbol symbol)
{
    size_t id = pool_add(&spelling->keys, key, size);
    if (id == spelling->sequence->symbols.count)
        vec_push(&spelling->sequence->symbols, symbol);
    return (uint32_t)id;
}

static unsigned traits_of(const struct flow *flow, const struct site *site, const struct shape *shape)
{
    unsigned purpose = purpose_of_stack(flow->profile, site ? site->stack : 0);
    unsigned traits = purpose & PURPOSE_TUNING ? SYMBOL_TUNING : 0;
    if (!shape)
        return traits | SYMBOL_WAIT;
    if (site && site->role == CALL_GRAPH)
        return traits | SYMBOL_KERNEL | SYMBOL_GRAPH;
    if (shape_is_transfer(shape))
        return traits | (shape_is_upload(shape) ? SYMBOL_UPLOAD : SYMBOL_DOWNLOAD);
    if (shape->kind != ROW_KERNEL)
        return traits;
    struct kernel_class class = flow_class(flow, shape);
    return traits | SYMBOL_KERNEL | (class.traits & TRAIT_TUNING ? SYMBOL_TUNING : 0) |
           (kinds_is_matrix(class.kind) ? SYMBOL_MATRIX : 0) |
           (purpose & PURPOSE_OPTIMIZER || class.kind == KERNEL_OPTIMIZER || class.traits & TRAIT_FOREACH ||
                    purpose_is_update(profile_string(flow->profile, shape->name))
                ? SYMBOL_OPTIMIZER
                : 0);
}

/* A graph's id changes when it is built again, and which of its branches begins first is chance. */
static int64_t graph_name(const struct flow *flow, uint32_t first)
{
    int64_t name = 0;
    for (uint32_t i = first, end = flow_issued_end(flow, first); i < end; i++)
        name = max64(name, flow_shape(flow, flow_work(flow, i))->name);
    return name;
}

static ALWAYS_INLINE uint32_t id_of(struct spelling *spelling, uint32_t site_number, uint32_t work)
{
    const struct flow *flow = spelling->flow;
    uint32_t shape_number = work == NO_INDEX ? NO_INDEX : flow_work(flow, work).shape;
    size_t pair = keymap_number(&spelling->pairs, (int64_t[]){site_number, shape_number}, 2);
    if (pair < spelling->id_of_pair.count)
        return spelling->id_of_pair.at[pair];
    const struct site *site = site_number == NO_INDEX ? NULL : &flow->sites.at[site_number];
    const struct shape *shape = work == NO_INDEX ? NULL : &flow->shapes.at[shape_number];
    struct symbol symbol = {traits_of(flow, site, shape)};
    int64_t stack = site ? site->stack : 0;
    /* Not the whole stack: a program may call one step from two places, first to warm up. */
    struct {
        struct stack_place innermost, own;
        int64_t call, traits, name, copy_kind;
    } key = {stacks_place(flow->profile, stack), stacks_place(flow->profile, site ? site->frame : 0),
             site ? site->name : 0, symbol.traits};
    if (symbol.traits & SYMBOL_GRAPH) {
        key.name = graph_name(flow, work);
    } else if (shape) {
        key.name = shape->name;
        key.copy_kind = shape->copy_kind;
    }
    vec_push(&spelling->id_of_pair, add_symbol(spelling, &key, sizeof key, symbol));
    return spelling->id_of_pair.at[pair];
}

static uint32_t id_of_range(struct spelling *spelling, int64_t frame)
{
    const struct profile *profile = spelling->flow->profile;
    char key[RANGE_NAME_BYTES + 1] = "range";
    size_t size = strlen(key);
    for (const char *at = profile_string(profile, profile->frames.at[frame].name);
         *at && size < RANGE_NAME_BYTES; at++)
        if (!isdigit((unsigned char)*at))
            key[size++] = *at;
    int64_t id = pool_find(&spelling->keys, key, size);
    if (id != UNKNOWN)
        return (uint32_t)id;
    return add_symbol(
        spelling, key, size,
        (struct symbol){SYMBOL_RANGE | (purpose_of_range(key) & PURPOSE_STEP ? SYMBOL_STEP_RANGE : 0),
                        frame});
}

static void append(struct sequence *sequence, uint32_t id, uint32_t index)
{
    packed_set(&sequence->ids, sequence->count, id);
    flow_set_link(&sequence->calls, (uint32_t)sequence->count++, index);
}

static void note_load(struct sequence *sequence)
{
    if (!sequence->loads.count || sequence->loads.at[sequence->loads.count - 1] != sequence->count)
        vec_push(&sequence->loads, (uint32_t)sequence->count);
}

static ALWAYS_INLINE void pass_stalls(struct spelling *spelling, int64_t until)
{
    const struct flow *flow = spelling->flow;
    for (; spelling->next_stall < flow->stalls.count && flow->stalls.at[spelling->next_stall].start < until;
         spelling->next_stall++) {
        const struct stall *stall = &flow->stalls.at[spelling->next_stall];
        if (stall->loading)
            note_load(spelling->sequence);
        if (stall->tuning)
            spelling->tuning_until = max64(spelling->tuning_until, stall->end);
    }
}

HOT_PATH static void spell_calls(struct spelling *spelling, int64_t until)
{
    const struct flow *flow = spelling->flow;
    struct sequence *sequence = spelling->sequence;
    for (; spelling->next_call < flow->calls.count; spelling->next_call++) {
        struct call call = flow_call(flow, spelling->next_call);
        const struct site *site = flow_site(flow, call);
        if (call.start >= until)
            return;
        pass_stalls(spelling, call.end);
        if (site->role == CALL_LOAD)
            note_load(sequence);
        /* Of several waits in a row, as when a cache of memory is freed, only the first has anything to wait
         * for. */
        if (call.work == NO_INDEX && (!site->may_wait || !sequence->count ||
                                      sequence_traits(sequence, sequence->count - 1) & SYMBOL_WAIT))
            continue;
        uint32_t id = id_of(spelling, call.site, call.work);
        if (call.start < spelling->tuning_until || sequence->symbols.at[id].traits & SYMBOL_TUNING) {
            note_load(sequence);
            continue;
        }
        vec_each (range, &spelling->opened)
            if (range->end > call.start)
                append(sequence, id_of_range(spelling, range->frame), spelling->next_call);
        spelling->opened.count = 0;
        append(sequence, id, spelling->next_call);
    }
}

static bool take_ranges(void *context, const struct batch *batch)
{
    struct spelling *spelling = context;
    const struct range_row *rows = batch->rows;
    for (const struct range_row *row = rows; row < rows + batch->count; row++) {
        if (row->start == UNKNOWN || row->end <= row->start ||
            idmap_get(&spelling->driving, row->thread) == UNKNOWN)
            continue;
        spell_calls(spelling, row->start);
        while (spelling->opened.count && spelling->opened.at[spelling->opened.count - 1].end <= row->start)
            spelling->opened.count--;
        pass_stalls(spelling, row->start + 1);
        if (row->start >= spelling->tuning_until)
            vec_push(&spelling->opened, *row);
    }
    return true;
}

static void spell_with_ranges(struct spelling *spelling)
{
    const struct flow *flow = spelling->flow;
    struct scan scan = {
        .kinds = KIND_BIT(ROW_RANGE), .quiet = true, .visit = take_ranges, .context = spelling};
    scan.columns[ROW_RANGE] = COLUMN_BIT(range, start) | COLUMN_BIT(range, end) | COLUMN_BIT(range, thread) |
                              COLUMN_BIT(range, frame);
    vec_each (site, &flow->sites)
        idmap_put(&spelling->driving, site->thread, 1);
    excerpt_scan(&flow->excerpt, flow->profile, flow->process, &scan, ordered_scan);
    spell_calls(spelling, INT64_MAX);
}

void sequence_spell(struct sequence *sequence, const struct flow *flow)
{
    *sequence = (struct sequence){flow};
    struct spelling spelling = {sequence, flow};
    for (uint32_t i = 0; !sequence->has_calls && i < flow->calls.count; i++)
        sequence->has_calls = flow_call(flow, i).work != NO_INDEX;
    if (sequence->has_calls)
        spell_with_ranges(&spelling);
    for (uint32_t i = 0; !sequence->has_calls && i < flow->works.count; i++)
        append(sequence, id_of(&spelling, NO_INDEX, i), i);
    pool_free(&spelling.keys);
    keymap_free(&spelling.pairs);
    vec_free(&spelling.id_of_pair);
    idmap_free(&spelling.driving);
    vec_free(&spelling.opened);
}

void sequence_free(struct sequence *sequence)
{
    vec_free(&sequence->symbols);
    packed_free(&sequence->ids);
    packed_free(&sequence->calls);
    vec_free(&sequence->loads);
}

size_t places_before(const uint32_t *places, size_t count, size_t place)
{
    size_t low = 0;
    while (low < count) {
        size_t middle = (low + count) / 2;
        if (places[middle] < place)
            low = middle + 1;
        else
            count = middle;
    }
    return low;
}

size_t sequence_loads(const struct sequence *sequence, size_t from, size_t to)
{
    return places_before(sequence->loads.at, sequence->loads.count, to) -
           places_before(sequence->loads.at, sequence->loads.count, from);
}
