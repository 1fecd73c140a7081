#include "agent/cupti/origins.h"

#include "agent/cupti/graph_nodes.h"
#include "agent/session/record.h"

#include <stdatomic.h>
#include <sys/mman.h>

#define CALL_SLOTS (1 << 19)
#define TIME_SLOTS (1 << 17)
#define EXCLUDED UINT64_MAX
#define INCOMPLETE (UINT64_C(1) << 63)
#define LISTS_NODES (UINT64_C(1) << 31) /* A replay's weight is in the bits below. */
#define WIDEN_STEP (1 << 20)

/* As in record.c, `check` is key ^ value, so that no lock is needed. */
struct slot {
    _Atomic uint64_t check, value;
};

static _Alignas(4096) struct {
    struct slot calls[CALL_SLOTS], times[TIME_SLOTS], replays[TIME_SLOTS];
} tables;

static _Atomic int64_t recent_correlation, incomplete_work;

int64_t origins_widen(uint32_t correlation)
{
    int64_t recent = atomic_load_explicit(&recent_correlation, memory_order_relaxed);
    int64_t wide = recent + (int32_t)(correlation - (uint32_t)recent);
    if (wide < 0)
        wide = correlation;
    if (wide - recent > WIDEN_STEP)
        atomic_store_explicit(&recent_correlation, wide, memory_order_relaxed);
    return wide;
}

static void put(struct slot *slot, uint64_t key, uint64_t value)
{
    if (!value)
        return; /* The usual case touches no memory. */
    atomic_store_explicit(&slot->check, key ^ value, memory_order_relaxed);
    atomic_store_explicit(&slot->value, value, memory_order_relaxed);
}

static uint64_t get(struct slot *slot, uint64_t key)
{
    uint64_t value = atomic_load_explicit(&slot->value, memory_order_relaxed);
    return (atomic_load_explicit(&slot->check, memory_order_relaxed) ^ value) == key ? value : 0;
}

static uint64_t pack(struct origin_of_work origin)
{
    return origin.excluded ? EXCLUDED
                           : (origin.lacks_ranges ? INCOMPLETE : 0) | (uint64_t)origin.range << 32 |
                                 (uint32_t)origin.stack;
}

void origins_note_call(uint32_t correlation, struct origin_of_work origin)
{
    uint64_t key = (uint64_t)origins_widen(correlation);
    put(&tables.calls[key % CALL_SLOTS], key, pack(origin));
    put(&tables.times[key % TIME_SLOTS], key, (uint64_t)origin.time);
}

void origins_note_node(uint64_t node, struct origin_of_work origin)
{
    graph_nodes_put(node, pack(origin));
}

static uint64_t origin_of_node(uint64_t node)
{
    uint64_t value = graph_nodes_get(node);
    return value == GRAPH_NODE_FORGOTTEN ? INCOMPLETE : value;
}

void origins_clone_node(uint64_t original, uint64_t clone)
{
    graph_nodes_put(clone, origin_of_node(original));
}

void origins_note_replay(uint32_t correlation, int64_t graph, int64_t weight, bool lists_nodes)
{
    uint64_t key = (uint64_t)origins_widen(correlation);
    put(&tables.replays[key % TIME_SLOTS], key,
        (uint64_t)graph << 32 | (lists_nodes ? LISTS_NODES : 0) | (uint64_t)weight);
}

static uint64_t replay_of(const struct work_row *work)
{
    uint64_t key = (uint64_t)work->correlation;
    return work->node == UNKNOWN ? 0 : get(&tables.replays[key % TIME_SLOTS], key);
}

int64_t origins_weight(const struct work_row *work)
{
    return (int64_t)(replay_of(work) % LISTS_NODES);
}

bool origins_lists_nodes(const struct work_row *work)
{
    return replay_of(work) & LISTS_NODES;
}

/* If a later call has the slot, whatever this one left there is gone. */
static uint64_t origin_of_call(uint64_t key)
{
    struct slot *slot = &tables.calls[key % CALL_SLOTS];
    uint64_t value = atomic_load_explicit(&slot->value, memory_order_relaxed);
    uint64_t owner = atomic_load_explicit(&slot->check, memory_order_relaxed) ^ value;
    return owner == key ? value : owner > key ? INCOMPLETE : 0;
}

bool origins_apply(struct work_row *work, bool final)
{
    uint64_t call = origin_of_call((uint64_t)work->correlation);
    uint64_t replay = replay_of(work);
    if (call == EXCLUDED || (replay && replay % LISTS_NODES == 0))
        return false;
    if (replay)
        work->graph = (int64_t)(replay >> 32);
    uint64_t node = work->node == UNKNOWN ? 0 : origin_of_node((uint64_t)work->node);
    work->range = (int64_t)((call & ~INCOMPLETE) >> 32);
    work->capture_range = (int64_t)((node & ~INCOMPLETE) >> 32);
    work->stack = (uint32_t)node ? (uint32_t)node : (uint32_t)call;
    if ((call | node) & INCOMPLETE && final)
        atomic_fetch_add_explicit(&incomplete_work, 1, memory_order_relaxed);
    return true;
}

void origins_record_losses(int64_t since, int64_t now)
{
    int64_t count = atomic_exchange(&incomplete_work, 0);
    if (count)
        record_loss(LOSS_ORIGIN, since, now, count);
}

int64_t origins_time(const struct work_row *work)
{
    uint64_t key = (uint64_t)work->correlation, time = get(&tables.times[key % TIME_SLOTS], key);
    return time ? (int64_t)time : UNKNOWN;
}

void origins_reset(void)
{
    if (madvise(&tables, sizeof tables, MADV_DONTNEED) != 0)
        memset(&tables, 0, sizeof tables);
    graph_nodes_reset();
    atomic_store(&recent_correlation, 0);
    atomic_store(&incomplete_work, 0);
}
