/* PyTorch's out-of-memory errors, always; with --ops, all its tensors. */
#include "agent/frameworks/tensors.h"

#include "agent/feature.h"
#include "agent/session/record.h"

static bool found;

static void look_for_allocator(void)
{
    if (found || !(found = tensors_allocator_is_loaded()))
        return;
    if (!tensors_start(agent.settings.ops) && agent.settings.ops)
        record_notice(SEVERITY_WARNING, "tensors are missing, since this PyTorch's allocator reports them in "
                                        "an unknown way, or to another tool");
}

/* Only --ops goes on looking for a PyTorch that is loaded after CUDA has started. */
static bool start(void)
{
    found = false;
    look_for_allocator();
    return agent.settings.ops;
}

static void finished(UNUSED const char *recording)
{
    if (agent.state != AGENT_OFF)
        tensors_stop();
}

const struct feature feature_tensors = {
    .any_engine = true, .start = start, .tick = look_for_allocator, .finished = finished};
