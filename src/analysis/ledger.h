/* The one account of allocated memory, which views, the timeline and exports all read.
 *
 * Each kind of memory on each device is counted apart. A release counts only if its allocation was recorded,
 * which after an attach it may not have been. A filter's window begins with what was held then. */
#pragma once

#include "profile/profile.h"

/* A kind of memory beside those of the format: blocks inside a caching allocator. */
#define MEMORY_TENSORS (-2)

/* One kind of memory on one device, in one process. */
struct account {
    const struct process *process;
    int64_t device, kind;
    int64_t allocations, releases, allocated_bytes, largest_bytes;
    int64_t held_bytes, peak_bytes, peak_time;
    /* Of tensors. The allocator states its totals, so what is held includes blocks that were never seen. */
    int64_t unseen_bytes, reserved_bytes, peak_reserved_bytes, failures;
};

struct held_block {
    size_t account;
    int64_t address, bytes, time; /* A free slot has UNKNOWN bytes. */
    int64_t correlation, stack;   /* CUDA's blocks have the first, and tensors the second. */
};

/* Zero-initialise it. */
struct ledger {
    /* If set, told in time order of each new `held_bytes`. Returning false ends the reading. */
    bool (*changed)(void *context, const struct account *account, int64_t time);
    void *context;
    int64_t until; /* If not 0, what happened after this time is left out. */
    bool tensors;  /* It reads the caching allocator's blocks, and not CUDA's. */
    VEC(struct account) accounts;
    VEC(struct held_block) blocks;
    VEC(int64_t) free_slots;
};

/* Adds a process's accounts, and the blocks that it held at the end. False if `changed` ended it. */
bool ledger_read(struct ledger *ledger, const struct profile *profile, const struct process *process);
void ledger_free(struct ledger *ledger);
/* Whether the caching allocator's blocks were recorded, and not only its failures. */
bool ledger_has_tensors(const struct profile *profile, const struct process *process);
/* Such as "device" or "tensors". */
const char *ledger_kind_name(int64_t kind);

/* False for one that was emptied before the filter's window, and not used again. */
static inline bool account_is_used(const struct account *account)
{
    return account->allocations || account->peak_bytes;
}
