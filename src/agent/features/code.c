/* inspect: records the modules that hold the picked kernels, to be disassembled on reading. */
#include "agent/cupti/counters/sources.h"
#include "agent/feature.h"
#include "agent/session/record.h"
#include "base/hash.h"
#include "protocol/picks.h"

#define SECTION ".text." /* Followed by the kernel's symbol. */

static struct picks picks;

static bool holds_pick(const char *at, const char *end)
{
    while ((at = memmem(at, (size_t)(end - at), SECTION, strlen(SECTION)))) {
        at += strlen(SECTION);
        size_t length = strnlen(at, (size_t)(end - at));
        if (picks_have_kernel(&picks, picks_key(at, length)))
            return true;
        at += length;
    }
    return false;
}

static void on_resource(CUpti_CallbackId id, const CUpti_ResourceData *data)
{
    const CUpti_ModuleResourceData *loaded =
        id == CUPTI_CBID_RESOURCE_MODULE_LOADED ? data->resourceDescriptor : NULL;
    if (!loaded || !loaded->pCubin || !holds_pick(loaded->pCubin, loaded->pCubin + loaded->cubinSize))
        return;
    int64_t code = sources_checksum(loaded), size = (int64_t)loaded->cubinSize;
    uint64_t key = hash_bytes(&code, sizeof code, ROW_CODE);
    if (code == UNKNOWN || record_recall(key))
        return;
    record_remember(key, true);
    if (size > (int64_t)CODE_MOST_MIB << 20) {
        record_notice(SEVERITY_WARNING, "a kernel's code was not kept: its module has more than %d MiB",
                      CODE_MOST_MIB);
        return;
    }
    for (int64_t position = 0; position < size; position += CODE_ROW_BYTES) {
        struct code_row row = {code, size, position};
        memcpy((char *)&row + offsetof(struct code_row, word0), loaded->pCubin + position,
               (size_t)min64(CODE_ROW_BYTES, size - position));
        record_row_patiently(ROW_CODE, &row);
    }
}

static bool start(void)
{
    picks = picks_read(agent.settings.picks);
    return picks.count && !agent.settings.instructions && access_load("code");
}

const struct feature feature_code = {.start = start, .resource = on_resource};
