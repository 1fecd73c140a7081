#include "agent/origins.h"

#include <stdatomic.h>
#include <sys/mman.h>

#define CALL_SLOTS (1 << 19)
#define NODE_SLOTS (1 << 19)
#define TIME_SLOTS (1 << 17)
#define EXCLUDED UINT64_MAX
#define WIDEN_STEP (1 << 20)

/* As in record.c, `check` is key ^ value, so that no lock is needed. */
struct slot {
    _Atomic uint64_t check, value;
};

static _Alignas(4096) struct {
    struct slot calls[CALL_SLOTS], nodes[NODE_SLOTS], times[TIME_SLOTS];
} tables;

static _Atomic int64_t recent_correlation;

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
    return origin.excluded ? EXCLUDED : (uint64_t)origin.range << 32 | (uint32_t)origin.stack;
}

/* A node id is its graph's number above its own: each graph gets a run of slots, far from other graphs'. */
static struct slot *node_slot(uint64_t node)
{
    return &tables.nodes[(((node >> 32) * UINT64_C(0x9e3779b97f4a7c15) >> 45) + node) % NODE_SLOTS];
}

void origins_note_call(uint32_t correlation, struct origin_of_work origin)
{
    uint64_t key = (uint64_t)origins_widen(correlation);
    put(&tables.calls[key % CALL_SLOTS], key, pack(origin));
    put(&tables.times[key % TIME_SLOTS], key, (uint64_t)origin.time);
}

void origins_note_node(uint64_t node, struct origin_of_work origin)
{
    put(node_slot(node), node, pack(origin));
}

void origins_clone_node(uint64_t original, uint64_t clone)
{
    put(node_slot(clone), clone, get(node_slot(original), original));
}

bool origins_apply(struct work_row *work)
{
    uint64_t call = get(&tables.calls[(uint64_t)work->correlation % CALL_SLOTS], (uint64_t)work->correlation);
    uint64_t node = work->node == UNKNOWN ? 0 : get(node_slot((uint64_t)work->node), (uint64_t)work->node);
    work->range = (int64_t)(call >> 32);
    work->capture_range = (int64_t)(node >> 32);
    work->stack = (uint32_t)node ? (uint32_t)node : (uint32_t)call;
    return call != EXCLUDED;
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
    atomic_store(&recent_correlation, 0);
}
