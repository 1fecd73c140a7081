#include "agent/frameworks/forwards.h"

#include "agent/session/record.h"

#include <sys/mman.h>

#define SLOT_BITS 17
#define SLOTS (1 << SLOT_BITS)
#define THREAD_STRIDE 50021 /* Keeps the threads' latest nodes apart. */

/* Each holds a frame in its low half, and in its high half what tells the node from others of that slot. */
static _Alignas(4096) _Atomic uint64_t slots[SLOTS];

static _Atomic uint64_t *slot_of(uint64_t thread, int64_t sequence)
{
    return &slots[((uint64_t)sequence + thread * THREAD_STRIDE) % SLOTS];
}

static uint64_t tag_of(uint64_t thread, int64_t sequence)
{
    uint64_t epoch = atomic_load_explicit(&record_epoch, memory_order_relaxed);
    return (uint32_t)(((uint64_t)sequence >> SLOT_BITS) ^ thread << 16 ^ epoch * 0x9e3779b1U);
}

void forwards_note(uint64_t thread, int64_t sequence, int64_t frame)
{
    atomic_store_explicit(slot_of(thread, sequence), tag_of(thread, sequence) << 32 | (uint32_t)frame,
                          memory_order_release);
}

int64_t forwards_find(uint64_t thread, int64_t sequence)
{
    uint64_t slot = atomic_load_explicit(slot_of(thread, sequence), memory_order_acquire);
    return slot >> 32 == tag_of(thread, sequence) ? (uint32_t)slot : 0;
}

void forwards_forget(void)
{
    madvise((void *)slots, sizeof slots, MADV_DONTNEED);
}
