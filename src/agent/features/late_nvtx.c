/* --ops, after an attach: brings back NVTX's plain ranges. */
#include "agent/feature.h"
#include "agent/nvtx/copies.h"
#include "agent/nvtx/nvtx.h"
#include "agent/session/thread.h"

#include <stdlib.h>

static const NvtxExportTableCallbacks *filled[64];
static size_t filled_count;

static void fill_if_free(const NvtxExportTableCallbacks *copy)
{
    for (unsigned id = 1; id < NVTX_CBID_CORE_SIZE; id++) {
        _Atomic NvtxFunctionPointer *slot = copies_slot(copy, NVTX_CB_MODULE_CORE, id);
        if (slot && *slot)
            return;
    }
    if (filled_count < COUNT_OF(filled))
        nvtx_set_core(filled[filled_count++] = copy, true);
}

/* With that variable set, NVTX has a tool already, which may be this agent. */
static bool start(void)
{
    if (!agent.settings.ops || !agent.settings.nvtx || agent.origin != ORIGIN_ATTACH ||
        getenv("NVTX_INJECTION64_PATH"))
        return false;
    thread_drops_old_ranges = true;
    copies_each("", fill_if_free);
    return false;
}

static void empty_tables(void)
{
    while (filled_count)
        nvtx_set_core(filled[--filled_count], false);
}

static void finished(UNUSED const char *recording)
{
    empty_tables();
}

const struct feature feature_late_nvtx = {
    .any_engine = true, .start = start, .finished = finished, .forked = empty_tables};
