#include "agent/nvtx/copies.h"

#include "base/text.h"
#include "cuda/library.h"

#include <stdatomic.h>
#include <stdlib.h>

#define MOST_COPIES 64
#define SCAN_BYTES (1 << 20) /* At each end of a library's data; between them lies only GPU code. */
#define COPY_WORDS 146
#define LEAST_OWN_POINTERS 60

enum copy_state { FRESH, STARTING, STARTED };

/* The beginning of nvtxGlobals_v3. */
struct globals {
    _Atomic unsigned state;
    NvtxExportTableCallbacks callbacks;
    NvtxExportTableVersionInfo version;
};

struct search {
    const char *library;
    size_t count;
    struct copy {
        const struct globals *globals;
        uintptr_t bias;
        char *library;
    } copies[MOST_COPIES];
};

/* NOLINTBEGIN(performance-no-int-to-ptr): the loader gives addresses as numbers. */
#define READS_ANY_DATA __attribute__((no_sanitize("address", "thread")))

static READS_ANY_DATA bool is_copy(const struct dl_phdr_info *object, uintptr_t address)
{
    const struct globals *globals = (const void *)address;
    if (globals->callbacks.struct_size != sizeof globals->callbacks ||
        globals->version.struct_size != sizeof globals->version || globals->version.version != NVTX_VERSION)
        return false;
    size_t own = 0;
    for (size_t i = 0; i < COPY_WORDS; i++)
        own += ((const uintptr_t *)address)[i] - address < COPY_WORDS * sizeof address;
    return own >= LEAST_OWN_POINTERS &&
           library_holds(object, (uintptr_t)globals->callbacks.GetModuleFunctionTable, PT_LOAD, PF_X);
}

static void scan(struct search *search, const struct dl_phdr_info *object, uintptr_t start, uintptr_t end)
{
    for (uintptr_t at = (start + 7) / 8 * 8;
         at + COPY_WORDS * sizeof at <= end && search->count < MOST_COPIES; at += 8) {
        if (at > start + SCAN_BYTES && at + SCAN_BYTES < end)
            at = (end - SCAN_BYTES + 7) / 8 * 8;
        if (is_copy(object, at))
            search->copies[search->count++] =
                (struct copy){(const void *)at, object->dlpi_addr, strdup(object->dlpi_name)};
    }
}
/* NOLINTEND(performance-no-int-to-ptr) */

static int scan_object(struct dl_phdr_info *object, UNUSED size_t size, void *context)
{
    struct search *search = context;
    if (!text_starts(text_basename(object->dlpi_name), search->library))
        return 0;
    const ElfW(Phdr) *first = object->dlpi_phdr, *end = first + object->dlpi_phnum;
    uintptr_t constants_end = 0;
    for (const ElfW(Phdr) *segment = first; segment < end; segment++)
        if (segment->p_type == PT_GNU_RELRO)
            constants_end = segment->p_vaddr + segment->p_memsz;
    for (const ElfW(Phdr) *segment = first; segment < end; segment++)
        if (segment->p_type == PT_LOAD && segment->p_flags & PF_W)
            scan(search, object,
                 object->dlpi_addr + (uintptr_t)max64((int64_t)segment->p_vaddr, (int64_t)constants_end),
                 object->dlpi_addr + segment->p_vaddr + segment->p_filesz);
    return 0;
}

_Atomic NvtxFunctionPointer *copies_slot(const NvtxExportTableCallbacks *copy, NvtxCallbackModule module,
                                         unsigned id)
{
    NvtxFunctionTable table;
    unsigned size;
    /* Some versions state the last index as the size; all end the table with a null entry. */
    return copy->GetModuleFunctionTable(module, &table, &size) && id <= size
               ? (_Atomic NvtxFunctionPointer *)table[id]
               : NULL;
}

/* A fresh copy would empty its table at its first call, so that call is made now. */
static bool has_started(const struct globals *globals)
{
    _Atomic NvtxFunctionPointer *slot =
        copies_slot(&globals->callbacks, NVTX_CB_MODULE_CORE2, NVTX_CBID_CORE2_Initialize);
    NvtxFunctionPointer initialize = slot ? *slot : NULL;
    if (globals->state == FRESH && initialize && !getenv("NVTX_INJECTION64_PATH"))
        ((void (*)(const void *))initialize)(NULL);
    return globals->state == STARTED;
}

void copies_each(const char *library, void (*visit)(const NvtxExportTableCallbacks *copy))
{
    struct search search = {library};
    dl_iterate_phdr(scan_object, &search);
    for (struct copy *copy = search.copies; copy < search.copies + search.count; copy++) {
        if (copy->library && library_hold_at(copy->library, copy->bias) && has_started(copy->globals))
            visit(&copy->globals->callbacks);
        free(copy->library);
    }
}
