#include "agent/attach/turnstile.h"

#include "agent/agent.h"
#include "agent/attach/gate.h"
#include "cuda/slots.h"

/* clang-format off */
#define ENTRIES(E) \
    E(cuLaunchKernel) E(cuLaunchKernel_ptsz) E(cuLaunchKernelEx) E(cuLaunchKernelEx_ptsz) \
    E(cuLaunchCooperativeKernel) E(cuLaunchCooperativeKernel_ptsz) E(cuLaunchCooperativeKernelMultiDevice) \
    E(cuLaunch) E(cuLaunchGrid) E(cuLaunchGridAsync) E(cuGraphLaunch) E(cuGraphLaunch_ptsz) \
    E(cuLaunchHostFunc) E(cuLaunchHostFunc_ptsz) E(cuLaunchHostFunc_v2) E(cuLaunchHostFunc_v2_ptsz) \
    E(cuStreamAddCallback) E(cuStreamAddCallback_ptsz) E(cuStreamWaitEvent) E(cuStreamWaitEvent_ptsz) \
    E(cuStreamWaitValue32) E(cuStreamWaitValue32_ptsz) E(cuStreamWaitValue32_v2) E(cuStreamWaitValue32_v2_ptsz) \
    E(cuStreamWaitValue64) E(cuStreamWaitValue64_ptsz) E(cuStreamWaitValue64_v2) E(cuStreamWaitValue64_v2_ptsz) \
    E(cuStreamBatchMemOp) E(cuStreamBatchMemOp_ptsz) E(cuStreamBatchMemOp_v2) E(cuStreamBatchMemOp_v2_ptsz) \
    E(cuWaitExternalSemaphoresAsync) E(cuWaitExternalSemaphoresAsync_ptsz)
/* clang-format on */

#define NUMBER(name) NUMBER_##name,
enum { ENTRIES(NUMBER) ENTRY_COUNT };

static struct redirection lanes[ENTRY_COUNT];
static bool usable;

#define DETOUR(name) \
    SLOT_DETOUR(detour_##name) \
    { \
        gate_pass(); \
        return lanes[NUMBER_##name].original(SLOT_ARGUMENTS); \
    }
ENTRIES(DETOUR)

#define ROW(name) {#name, detour_##name},
static const struct {
    const char *name;
    slot_function *detour;
} entries[] = {ENTRIES(ROW)};

void turnstile_prepare(void)
{
    struct error unused;
    usable = true;
    for (size_t i = 0; i < ENTRY_COUNT; i++)
        usable &= slots_find(&lanes[i], agent.driver.handle, entries[i].name, entries[i].detour, &unused);
}

bool turnstile_raise(void)
{
    bool raised = usable;
    for (size_t i = 0; raised && i < ENTRY_COUNT; i++)
        raised = slots_redirect(&lanes[i]);
    return raised;
}

void turnstile_drop(void)
{
    for (size_t i = 0; i < ENTRY_COUNT; i++)
        slots_restore(&lanes[i]);
}
