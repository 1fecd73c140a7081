/* inspect: counts by instruction, for the picked launches. While one is patched, no other thread launches. */
#include "agent/cupti/counters/chooser.h"
#include "agent/cupti/counters/patching.h"
#include "agent/cupti/counters/sources.h"
#include "agent/features/obstacles.h"
#include "protocol/picks.h"

#include <pthread.h>

static pthread_mutex_t launching = PTHREAD_MUTEX_INITIALIZER;
static struct picks picks;
static _Atomic bool done;
static _Thread_local bool locked, patched;

static void note_outcome(bool succeeded, int64_t device, const struct error *err)
{
    if (!succeeded)
        access_refused("counts by instruction", device, err);
    done |= !succeeded;
}

static bool is_picked(const struct launch_call *launch)
{
    const char *symbol = launch->data->symbolName;
    return !done && symbol && launch->row->kind == LAUNCH_KERNEL && !obstacles_capture_is_open() &&
           picks_take(&picks, picks_key(symbol, strlen(symbol)), chooser_blocks(launch->data));
}

static void on_launch(const struct launch_call *launch)
{
    CUcontext context = launch->data->context;
    int64_t device = access_device(context);
    struct error err;
    if (launch->data->callbackSite == CUPTI_API_ENTER && !done && device != UNKNOWN) {
        pthread_mutex_lock(&launching);
        locked = true;
        if (is_picked(launch))
            note_outcome(patched = patching_begin(context, device, &err), device, &err);
    } else if (locked) {
        if (patched)
            note_outcome(patching_end(context, &err), device, &err);
        done |= !picks_left(&picks);
        if (done)
            patching_finish();
        locked = patched = false;
        pthread_mutex_unlock(&launching);
    }
}

static void on_resource(CUpti_CallbackId id, const CUpti_ResourceData *data)
{
    if (id == CUPTI_CBID_RESOURCE_MODULE_LOADED && !done)
        sources_add_module(data->resourceDescriptor);
}

static bool start(void)
{
    picks = picks_read(agent.settings.picks);
    done = false;
    return agent.settings.instructions && picks_left(&picks) && access_load("counts by instruction");
}

/* A thread that has the lock is in a launch that may never return. */
static void stop(void)
{
    done = true;
    if (pthread_mutex_trylock(&launching) == 0) {
        patching_finish();
        pthread_mutex_unlock(&launching);
    }
}

const struct feature feature_instructions = {
    .start = start, .launch = on_launch, .resource = on_resource, .stop = stop};
