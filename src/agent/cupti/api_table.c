#include "agent/cupti/api_table.h"

#include "agent/cupti/waits.h"
#include "base/text.h"

#include <ctype.h>
#include <stdio.h>

#define MOST_FUNCTIONS 1536
#define NAME_BYTES 128

static struct api_function functions[2][MOST_FUNCTIONS + 1]; /* The last of each stands for any beyond. */

/* Names here are without their "cuda" or "cu". */
static const char *const work_prefixes[] = {
    "Launch",
    "GraphLaunch",
    "GraphInstantiate",
    "GraphUpload",
    "Memcpy",
    "Memset",
    "MemPrefetch",
    "Malloc",
    "MemAlloc",
    "Free",
    "MemFree",
    "HostAlloc",
    "MemHostAlloc",
    "HostRegister",
    "MemHostRegister",
    "HostUnregister",
    "MemHostUnregister",
    "MemCreate",
    "MemRelease",
    "MemMap",
    "MemUnmap",
    "ArrayCreate",
    "Array3DCreate",
    "ArrayDestroy",
    "StreamWait",
    "StreamWriteValue",
    "StreamAddCallback",
    "StreamBeginCapture",
    "StreamEndCapture",
    "EventRecord",
    "ModuleLoad",
    "LibraryLoad",
    "MemSetAccess",
    "GraphExecUpdate",
    "StreamBatchMemOp",
    "SignalExternalSemaphores",
    "WaitExternalSemaphores",
    "CtxCreate",
    "CtxDestroy",
    "DeviceReset",
    "ProfilerSt",
};

static const struct {
    const char *name;
    enum api_role role;
} driver_roles[] = {
    {"LaunchKernel", ROLE_LAUNCH},
    {"LaunchCooperativeKernel", ROLE_LAUNCH},
    {"LaunchKernelEx", ROLE_LAUNCH_EX},
    {"Launch", ROLE_LAUNCH_OLD},
    {"LaunchGrid", ROLE_LAUNCH_OLD},
    {"LaunchGridAsync", ROLE_LAUNCH_OLD},
    {"GraphLaunch", ROLE_LAUNCH_GRAPH},
    {"CtxSynchronize", ROLE_SYNC_CONTEXT},
    {"StreamSynchronize", ROLE_SYNC_STREAM},
    {"EventSynchronize", ROLE_SYNC_EVENT},
    {"StreamWaitEvent", ROLE_STREAM_WAIT},
    {"EventRecord", ROLE_EVENT_RECORD},
    {"EventRecordWithFlags", ROLE_EVENT_RECORD},
    {"Memcpy", ROLE_BLOCKING_COPY},
    {"MemcpyDtoH", ROLE_COPY_TO_HOST},
    {"MemcpyAtoH", ROLE_COPY_TO_HOST},
    {"Memcpy2D", ROLE_BLOCKING_COPY},
    {"Memcpy2DUnaligned", ROLE_BLOCKING_COPY},
    {"Memcpy3D", ROLE_BLOCKING_COPY},
    {"StreamQuery", ROLE_QUERY},
    {"EventQuery", ROLE_QUERY},
    {"CtxCreate", ROLE_CONTEXT},
    {"CtxDestroy", ROLE_CONTEXT_END},
    {"CtxDetach", ROLE_CONTEXT_END},
    {"GreenCtxCreate", ROLE_CONTEXT},
    {"GreenCtxDestroy", ROLE_CONTEXT_END},
    {"DevicePrimaryCtxRetain", ROLE_CONTEXT},
    {"DevicePrimaryCtxRelease", ROLE_CONTEXT_END},
    {"DevicePrimaryCtxReset", ROLE_CONTEXT_END},
    {"GraphExecUpdate", ROLE_GRAPH_CHANGE},
    {"GraphNodeSetEnabled", ROLE_GRAPH_CHANGE},
    {"ProfilerStart", ROLE_PROFILER_START},
    {"ProfilerStop", ROLE_PROFILER_STOP},
};

/* Cuts off _v2, _v7000, _ptsz and _ptds, in any order. */
static void strip_suffixes(char *name, bool *per_thread_stream)
{
    for (char *last; (last = strrchr(name, '_')); *last = '\0') {
        if (text_equals(last, "_ptsz") || text_equals(last, "_ptds"))
            *per_thread_stream = true;
        else if (last[1] != 'v' || !isdigit((unsigned char)last[2]))
            break;
    }
}

static bool does_work(const char *action)
{
    for (size_t i = 0; i < COUNT_OF(work_prefixes); i++)
        if (text_starts(action, work_prefixes[i]))
            return true;
    return text_ends(action, "Synchronize");
}

static enum api_role role_of(bool driver, const char *action)
{
    if (text_equals(action, "GraphConditionalHandleCreate"))
        return ROLE_GRAPH_CONDITION;
    if (!driver)
        return text_starts(action, "GetError") || text_equals(action, "CreateChannelDesc") ? ROLE_NO_RESULT
                                                                                           : ROLE_OTHER;
    for (size_t i = 0; i < COUNT_OF(driver_roles); i++)
        if (text_equals(action, driver_roles[i].name))
            return driver_roles[i].role;
    return text_starts(action, "GraphExec") && strstr(action, "NodeSet") ? ROLE_GRAPH_CHANGE : ROLE_OTHER;
}

static bool is_listed(bool driver, bool work)
{
    int64_t mode = agent.settings.api;
    return mode == API_ALL || (mode == API_WORK && work) ||
           mode == (driver ? API_DRIVER_ONLY : API_RUNTIME_ONLY);
}

static void classify(struct api_function *function, bool driver, const char *full_name)
{
    char name[NAME_BYTES];
    snprintf(name, sizeof name, "%s", full_name);
    function->per_thread_stream = false;
    strip_suffixes(name, &function->per_thread_stream);
    const char *prefix = driver ? "cu" : "cuda";
    const char *action = text_starts(name, prefix) ? name + strlen(prefix) : name;
    function->name = full_name;
    function->name_length = (uint8_t)strlen(name);
    function->role = (uint8_t)role_of(driver, action);
    function->does_work = does_work(action);
    function->runs_on_gpu = text_starts(action, "Memcpy") || text_starts(action, "Memset") ||
                            (function->role >= ROLE_LAUNCH && function->role <= ROLE_LAUNCH_GRAPH);
    function->listed = is_listed(driver, function->does_work);
    atomic_store(&function->name_id, 0);
}

static size_t enable_domain(CUpti_CallbackDomain domain)
{
    bool driver = domain == CUPTI_CB_DOMAIN_DRIVER_API;
    size_t enabled = 0;
    for (CUpti_CallbackId id = 1; id < MOST_FUNCTIONS; id++) {
        struct api_function *function = api_table_find(domain, id);
        const char *name = NULL;
        if (cupti.cuptiGetCallbackName(domain, id, &name) != CUPTI_SUCCESS || !name || !*name)
            continue;
        classify(function, driver, name);
        /* The driver's working calls are followed even when unlisted, for launches, waits and ranges. */
        bool followed = function->does_work || function->role == ROLE_CONTEXT ||
                        function->role == ROLE_CONTEXT_END ||
                        (function->role == ROLE_QUERY && waits_include_queries());
        bool shapes_graph = function->role == ROLE_GRAPH_CHANGE || function->role == ROLE_GRAPH_CONDITION;
        if (function->listed || (driver && followed) ||
            (shapes_graph && agent.settings.graphs == GRAPHS_SAMPLED))
            enabled += cupti.cuptiEnableCallback(1, cupti_subscriber, domain, id) == CUPTI_SUCCESS;
    }
    return enabled;
}

bool api_table_enable(struct error *err)
{
    enable_domain(CUPTI_CB_DOMAIN_RUNTIME_API);
    return enable_domain(CUPTI_CB_DOMAIN_DRIVER_API) || error_set(err, "CUPTI refused every driver callback");
}

struct api_function *api_table_find(CUpti_CallbackDomain domain, CUpti_CallbackId id)
{
    return &functions[domain == CUPTI_CB_DOMAIN_DRIVER_API][id < MOST_FUNCTIONS ? id : MOST_FUNCTIONS];
}
