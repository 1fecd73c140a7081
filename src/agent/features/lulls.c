/* --ops: what Python does while it gives the GPU no work. */
#include "agent/stacks/lulls.h"

#include "agent/feature.h"
#include "agent/stacks/stacks.h"

static bool start(void)
{
    if (!agent.settings.ops || !stacks_have_python())
        return false;
    lulls_start();
    return true;
}

/* A session that fails to start is not stopped. */
static void finished(UNUSED const char *recording)
{
    lulls_stop();
}

const struct feature feature_lulls = {
    .any_engine = true, .start = start, .stop = lulls_stop, .finished = finished, .forked = lulls_forget};
