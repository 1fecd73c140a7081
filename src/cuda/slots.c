#include "cuda/slots.h"

#include "arch/machine.h"
#include "cuda/library.h"

#include <string.h>

#define PROOF_SYMBOL "cuLaunchKernel"

struct search {
    uintptr_t entry;
    const char *problem;
    struct redirection found;
};

/* NOLINTBEGIN(performance-no-int-to-ptr): the loader gives addresses as numbers. */
static const char *examine(const struct dl_phdr_info *object, uintptr_t entry, struct redirection *found)
{
    uintptr_t slot = library_holds(object, entry + MACHINE_ENTRY_BYTES - 1, PT_LOAD, PF_X)
                         ? machine_entry_pointer((const uint8_t *)entry)
                         : 0;
    if (!slot)
        return "has code of a form that warpspy does not know";
    if (slot % sizeof slot || !library_holds(object, slot, PT_LOAD, PF_W) ||
        library_holds(object, slot, PT_GNU_RELRO, 0))
        return "calls through a pointer that is not in the driver's writable data";
    found->slot = (slot_function * _Atomic *)slot;
    found->original = *found->slot;
    return library_holds(object, (uintptr_t)found->original, PT_LOAD, PF_X)
               ? NULL
               : "leads out of the driver, as if another tool had redirected it";
}
/* NOLINTEND(performance-no-int-to-ptr) */

static int search_object(struct dl_phdr_info *object, size_t size, void *context)
{
    (void)size;
    struct search *search = context;
    if (!library_holds(object, search->entry, PT_LOAD, PF_X))
        return 0;
    search->problem = examine(object, search->entry, &search->found);
    return 1;
}

bool slots_find(struct redirection *redirection, void *driver, const char *symbol, slot_function *detour,
                struct error *err)
{
    struct search search = {.problem = "is not code", .found.detour = detour};
    if (redirection->slot ||
        !library_bind(driver, &(struct library_symbol){symbol, true}, 1, &search.entry, err))
        return true;
    dl_iterate_phdr(search_object, &search);
    if (search.problem)
        return error_set(err, "this driver's %s %s", symbol, search.problem);
    *redirection = search.found;
    return true;
}

static bool exchange(const struct redirection *redirection, slot_function *from, slot_function *to)
{
    return !redirection->slot || atomic_compare_exchange_strong(redirection->slot, &from, to) || from == to;
}

bool slots_redirect(const struct redirection *redirection)
{
    return exchange(redirection, redirection->original, redirection->detour);
}

void slots_restore(const struct redirection *redirection)
{
    exchange(redirection, redirection->detour, redirection->original);
}

static struct redirection proof;
static bool proved;

/* The driver refuses a launch of no function, so this does no harm if it gets through. */
#define PROOF_ARGUMENTS 0, 1, 2, 3, 4, 5, 6, 7, (uintptr_t)CU_STREAM_PER_THREAD, (uintptr_t)&proved, 0

SLOT_DETOUR(witness)
{
    const uintptr_t seen[] = {SLOT_ARGUMENTS}, sent[] = {PROOF_ARGUMENTS};
    if (a || memcmp(seen, sent, sizeof sent) != 0)
        return proof.original(SLOT_ARGUMENTS);
    proved = true;
    return CUDA_SUCCESS;
}

bool slots_prove(void *driver, struct error *err)
{
    slot_function *entry;
    if (proved)
        return true;
    if (!library_bind(driver, &(struct library_symbol){PROOF_SYMBOL, true}, 1, &entry, err))
        return error_set(err, "this driver lacks " PROOF_SYMBOL);
    if (!slots_find(&proof, driver, PROOF_SYMBOL, witness, err))
        return false;
    if (slots_redirect(&proof))
        entry(PROOF_ARGUMENTS);
    slots_restore(&proof);
    return proved ||
           error_set(err, "a trial call of this driver's " PROOF_SYMBOL " did not arrive as it was made");
}
