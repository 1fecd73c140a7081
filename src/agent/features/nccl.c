/* NCCL's collectives. */
#include "agent/feature.h"
#include "agent/nccl/batches.h"
#include "agent/nccl/communicators.h"
#include "agent/nccl/library.h"
#include "agent/nccl/payloads.h"
#include "agent/nccl/wrappers.h"
#include "agent/nvtx/copies.h"
#include "base/text.h"

#include <dlfcn.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>

#define TICKS_PER_LOOK 10

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static _Atomic bool announced;
static bool will_be_heard; /* NCCL will tell of itself when it is first called. */
static unsigned long long loads_seen;
static _Atomic NvtxFunctionPointer *taken_push;

static int on_push(UNUSED nvtxDomainHandle_t domain, const nvtxEventAttributes_t *event)
{
    payloads_push(event);
    return NVTX_NO_PUSH_POP_TRACKING;
}

/* If NCCL's NVTX has no tool. Nothing else is taken, since nothing else is needed or can be undone. */
static void take_push(const NvtxExportTableCallbacks *copy)
{
    _Atomic NvtxFunctionPointer *slot =
        copies_slot(copy, NVTX_CB_MODULE_CORE2, NVTX_CBID_CORE2_DomainRangePushEx);
    if (slot && !taken_push &&
        atomic_compare_exchange_strong(slot, &(NvtxFunctionPointer){0}, (NvtxFunctionPointer)on_push))
        taken_push = slot;
}

static void announce(bool known)
{
    int version = nccl_library_version();
    char text[48];
    snprintf(text, sizeof text, "%d.%d.%d", version / (version < 10000 ? 1000 : 10000),
             version % (version < 10000 ? 1000 : 10000) / 100, version % 100);
    if (known)
        record_fact(NCCL_FACT, text);
    else
        record_notice(SEVERITY_WARNING,
                      "collectives are missing, since this is NCCL %s, and 2.10 to 2.x are known", text);
    batches_followed = known;
    announced = true;
}

static int count_loads(struct dl_phdr_info *object, UNUSED size_t size, void *count)
{
    *(unsigned long long *)count = object->dlpi_adds;
    return 1;
}

/* Never waits for the lock, whose holder may be waiting for the loader. */
static void look(void)
{
    unsigned long long loads = 0;
    if (pthread_mutex_trylock(&lock) != 0)
        return;
    if (batches_followed && dl_iterate_phdr(count_loads, &loads) && loads != loads_seen) {
        bool known = nccl_library_find();
        loads_seen = loads;
        if (known && !announced)
            copies_each(NCCL_LIBRARY, take_push);
        if (nccl_library_version() && !announced)
            announce(known);
        if (known)
            wrappers_put_in();
    }
    pthread_mutex_unlock(&lock);
}

static bool nvtx_comes_here(void)
{
    Dl_info own;
    const char *tool = getenv("NVTX_INJECTION64_PATH");
    return agent.origin == ORIGIN_RUN && agent.settings.nvtx && tool && dladdr(&lock, &own) &&
           text_equals(tool, own.dli_fname);
}

/* A launched program has no communicator yet, since CUDA is only starting. */
static bool start(void)
{
    char path[PATH_MAX];
    will_be_heard = nvtx_comes_here();
    communicators_reset(agent.origin == ORIGIN_RUN &&
                        (will_be_heard || library_find_mapped(NCCL_LIBRARY, path)));
    batches_reset();
    payloads_reset();
    payloads_first_heard = look;
    loads_seen = 0;
    announced = false;
    batches_followed = agent.settings.collectives;
    look();
    return agent.settings.collectives;
}

/* Seldom, since a child that is forked during a look inherits a lock of the loader's. */
static void tick(void)
{
    static unsigned ticks;
    if ((announced || !will_be_heard) && ++ticks % TICKS_PER_LOOK == 0)
        look();
}

static void finished(UNUSED const char *recording)
{
    batches_followed = false;
    if (agent.state == AGENT_OFF)
        return;
    pthread_mutex_lock(&lock);
    wrappers_take_out();
    if (taken_push)
        *taken_push = NULL;
    taken_push = NULL;
    pthread_mutex_unlock(&lock);
}

static void forked(void)
{
    batches_followed = false;
}

const struct feature feature_nccl = {
    .any_engine = true, .start = start, .tick = tick, .finished = finished, .forked = forked};
