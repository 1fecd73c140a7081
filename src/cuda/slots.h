/* Each entry point of the driver calls its implementation through a pointer in the driver's data, its slot.
 * So one store redirects it for every caller, and another puts it back. NVIDIA does not document this. */
#pragma once

#include "base/error.h"

#include <cuda.h>
#include <stdatomic.h>

/* Those that are redirected take integers and pointers alone, and no more than these. Passing on extra ones
 * does no harm, but they are read from a part of the stack that AddressSanitizer may have closed. */
#define SLOT_ARGUMENTS a, b, c, d, e, f, g, h, i, j, k
#define SLOT_ARGUMENT_COUNT 11
#define SLOT_PARAMETERS \
    uintptr_t a, uintptr_t b, uintptr_t c, uintptr_t d, uintptr_t e, uintptr_t f, uintptr_t g, uintptr_t h, \
        uintptr_t i, uintptr_t j, uintptr_t k
#define SLOT_DETOUR(name) \
    __attribute__((no_sanitize("address", "thread"))) static CUresult name(SLOT_PARAMETERS)
typedef CUresult slot_function(SLOT_PARAMETERS);

/* Zero-initialise it. Once found it never changes, so a thread may stay in a detour for as long as it likes.
 */
struct redirection {
    slot_function *original, *detour;
    slot_function *_Atomic *slot; /* NULL if this driver lacks the function. */
};

/* Succeeds also if the driver lacks the function. Fails unless its code has the known form, and its slot lies
 * in the driver's writable data and points to the driver's code. */
bool slots_find(struct redirection *redirection, void *driver, const char *symbol, slot_function *detour,
                struct error *err);
/* False if another has taken the slot. */
bool slots_redirect(const struct redirection *redirection);
/* Leaves the slot alone unless it is ours. */
void slots_restore(const struct redirection *redirection);
/* Shows with a launch of nothing that a detour gets the call and all its arguments. */
bool slots_prove(void *driver, struct error *err);
