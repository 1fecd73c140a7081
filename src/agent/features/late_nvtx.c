/* --ops, after an attach: brings back NVTX's plain ranges.
 *
 * Each library has its own copy of NVTX, which looked for a tool at its first call, found none, and left a
 * table of null pointers that every later call tests. The copies are hidden, so they are found by their form.
 */
#include "agent/feature.h"
#include "agent/nvtx/nvtx.h"
#include "agent/session/thread.h"
#include "cuda/library.h"

#include <dlfcn.h>
#include <stdio.h>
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

static struct copy {
    const struct globals *globals;
    uintptr_t bias;
    char *library;
    bool filled;
} copies[MOST_COPIES];

static size_t copy_count;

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

static void scan(const struct dl_phdr_info *object, uintptr_t start, uintptr_t end)
{
    for (uintptr_t at = (start + 7) / 8 * 8; at + COPY_WORDS * sizeof at <= end && copy_count < MOST_COPIES;
         at += 8) {
        if (at > start + SCAN_BYTES && at + SCAN_BYTES < end)
            at = (end - SCAN_BYTES + 7) / 8 * 8;
        if (is_copy(object, at))
            copies[copy_count++] =
                (struct copy){(const void *)at, object->dlpi_addr, strdup(object->dlpi_name)};
    }
}
/* NOLINTEND(performance-no-int-to-ptr) */

static int scan_object(struct dl_phdr_info *object, UNUSED size_t size, UNUSED void *context)
{
    const ElfW(Phdr) *first = object->dlpi_phdr, *end = first + object->dlpi_phnum;
    uintptr_t constants_end = 0;
    for (const ElfW(Phdr) *segment = first; segment < end; segment++)
        if (segment->p_type == PT_GNU_RELRO)
            constants_end = segment->p_vaddr + segment->p_memsz;
    for (const ElfW(Phdr) *segment = first; segment < end; segment++)
        if (segment->p_type == PT_LOAD && segment->p_flags & PF_W)
            scan(object,
                 object->dlpi_addr + (uintptr_t)max64((int64_t)segment->p_vaddr, (int64_t)constants_end),
                 object->dlpi_addr + segment->p_vaddr + segment->p_filesz);
    return 0;
}

/* Waits until its library has finished loading, and keeps that from being unloaded. */
static bool hold(const struct copy *copy)
{
    struct link_map *map;
    void *handle =
        copy->library ? dlopen(*copy->library ? copy->library : NULL, RTLD_LAZY | RTLD_NOLOAD) : NULL;
    bool held = handle && dlinfo(handle, RTLD_DI_LINKMAP, &map) == 0 && map->l_addr == copy->bias;
    dlerror();
    return held;
}

static NvtxFunctionPointer function_of(const struct globals *globals, NvtxCallbackModule module, unsigned id)
{
    NvtxFunctionTable table;
    unsigned size;
    return globals->callbacks.GetModuleFunctionTable(module, &table, &size) && id <= size && table[id]
               ? *table[id]
               : NULL;
}

/* A fresh copy would empty its table at its first call, so that call is made now. */
static bool is_free(const struct globals *globals)
{
    NvtxFunctionPointer initialize = function_of(globals, NVTX_CB_MODULE_CORE2, NVTX_CBID_CORE2_Initialize);
    if (globals->state == FRESH && initialize)
        ((void (*)(const void *))initialize)(NULL);
    for (unsigned id = 1; id < NVTX_CBID_CORE_SIZE; id++)
        if (function_of(globals, NVTX_CB_MODULE_CORE, id))
            return false;
    return globals->state == STARTED;
}

/* With that variable set, NVTX has a tool already, which may be this agent. */
static bool start(void)
{
    if (!agent.settings.ops || !agent.settings.nvtx || agent.origin != ORIGIN_ATTACH ||
        getenv("NVTX_INJECTION64_PATH"))
        return false;
    thread_drops_old_ranges = true;
    dl_iterate_phdr(scan_object, NULL);
    for (struct copy *copy = copies; copy < copies + copy_count; copy++) {
        if ((copy->filled = hold(copy) && is_free(copy->globals)))
            nvtx_set_core(&copy->globals->callbacks, true);
        free(copy->library);
    }
    return false;
}

static void empty_tables(void)
{
    while (copy_count)
        if (copies[--copy_count].filled)
            nvtx_set_core(&copies[copy_count].globals->callbacks, false);
}

static void finished(UNUSED const char *recording)
{
    empty_tables();
}

const struct feature feature_late_nvtx = {
    .any_engine = true, .start = start, .finished = finished, .forked = empty_tables};
