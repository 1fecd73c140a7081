/* What each CUDA function is to the agent, worked out from the names that the loaded CUPTI gives them. */
#pragma once

#include "agent/cupti/loaded.h"

enum api_role {
    ROLE_OTHER,

    ROLE_NO_RESULT,       /* It returns something other than an error code. */
    ROLE_GRAPH_CONDITION, /* Makes what a conditional node needs. */
    /* The rest are given to driver functions alone, which the runtime calls too. */
    ROLE_LAUNCH,
    ROLE_LAUNCH_EX,
    ROLE_LAUNCH_OLD,
    ROLE_LAUNCH_GRAPH,
    ROLE_SYNC_CONTEXT,
    ROLE_SYNC_STREAM,
    ROLE_SYNC_EVENT,
    ROLE_STREAM_WAIT,
    ROLE_EVENT_RECORD,
    ROLE_BLOCKING_COPY, /* It waits for the default stream, unless it stays on the GPU. */
    ROLE_COPY_TO_HOST,
    ROLE_QUERY,
    ROLE_CONTEXT,      /* May create one. */
    ROLE_CONTEXT_END,  /* May destroy one. */
    ROLE_GRAPH_CHANGE, /* Of an executable graph. */
    ROLE_PROFILER_START,
    ROLE_PROFILER_STOP,
};

struct api_function {
    const char *name; /* CUPTI's, of which `name_length` bytes are left without its suffixes. */
    uint8_t name_length;
    uint8_t role;
    bool does_work;
    bool runs_on_gpu; /* It launches, copies or fills. */
    bool per_thread_stream;
    bool listed; /* Its calls become rows. */
    _Atomic int64_t name_id;
};

/* Of a driver function: it does work other than waiting and marking. */
static inline bool api_table_issues_work(const struct api_function *function)
{
    return function->does_work && (function->role < ROLE_SYNC_CONTEXT || function->role > ROLE_EVENT_RECORD);
}

/* Classifies every function, and enables the callbacks that the settings call for. */
bool api_table_enable(struct error *err);
struct api_function *api_table_find(CUpti_CallbackDomain domain, CUpti_CallbackId id);
