/* --ops: follows PyTorch's operators, from when it is loaded. */
#include "agent/feature.h"
#include "agent/frameworks/modules.h"
#include "agent/frameworks/operators.h"
#include "agent/frameworks/torch.h"
#include "agent/session/record.h"
#include "agent/stacks/stacks.h"

#include <pthread.h>

#define TESTED "PyTorch 2.4 to 2.16 are supported"

/* PyTorch holds a lock while its observers change. The child of a fork must not find that taken. */
static pthread_mutex_t changing = PTHREAD_MUTEX_INITIALIZER;
static _Atomic bool found;

static void lock(void)
{
    pthread_mutex_lock(&changing);
}

static void unlock(void)
{
    pthread_mutex_unlock(&changing);
}

static void guard_forks(void)
{
    pthread_atfork(lock, unlock, unlock);
}

static void look_for_torch(void)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    static bool bound;
    struct error err;
    if (found || !torch_is_loaded())
        return;
    found = true;
    if (!bound && !(bound = torch_bind(&err))) {
        record_notice(SEVERITY_FAILURE, "operators could not be recorded in this PyTorch: %s. " TESTED,
                      err.text);
        return;
    }
    if (!torch.inputs)
        record_notice(SEVERITY_WARNING,
                      "this PyTorch is laid out in an unknown way, so operators have no shapes%s. " TESTED,
                      torch.sequence ? "" : ", and backward work is not tied to them");
    if (stacks_have_python() && !modules_start())
        record_notice(SEVERITY_WARNING, "modules have no paths, since this Python hides its functions");
    record_fact(OPS_FACT, "PyTorch");
    pthread_once(&once, guard_forks);
    lock();
    operators_start(stacks_have_python());
    unlock();
}

static bool start(void)
{
    found = false;
    if (agent.settings.ops)
        look_for_torch();
    return agent.settings.ops;
}

/* At exit, PyTorch's list of observers may be gone already. */
static void stop(void)
{
    if (!found)
        record_notice(SEVERITY_INFO, "--ops found no PyTorch in this process");
    lock();
    operators_stop(!agent_exiting());
    unlock();
}

/* A session that fails to start is not stopped. */
static void finished(UNUSED const char *recording)
{
    if (!agent.settings.ops)
        return;
    lock();
    operators_stop(agent.state != AGENT_OFF);
    unlock();
}

static void forked(void)
{
    operators_stop(false);
}

const struct feature feature_ops = {.any_engine = true,
                                    .start = start,
                                    .tick = look_for_torch,
                                    .stop = stop,
                                    .finished = finished,
                                    .forked = forked};
