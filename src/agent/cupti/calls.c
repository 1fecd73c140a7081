#include "agent/cupti/calls.h"

#include "agent/cupti/activity.h"
#include "agent/cupti/api_table.h"
#include "agent/cupti/graph_choice.h"
#include "agent/cupti/graph_nodes.h"
#include "agent/cupti/loaded.h"
#include "agent/cupti/origins.h"
#include "agent/cupti/replays.h"
#include "agent/cupti/waits.h"
#include "agent/feature.h"
#include "agent/nccl/batches.h"
#include "agent/nccl/graph_members.h"
#include "agent/nvtx/range_stack.h"
#include "agent/session/session.h"
#include "agent/session/ticker.h"
#include "agent/session/window.h"
#include "agent/stacks/stacks.h"

#include <errno.h>

static _Atomic bool enabled;
static _Atomic int64_t kernel_launches;
static _Atomic uint32_t stream_generation = 1; /* Handles are reused once a stream or context is destroyed. */

static int64_t stream_id(struct thread *thread, const struct api_function *function, CUcontext context,
                         CUstream stream)
{
    if (!stream && function->per_thread_stream)
        stream = CU_STREAM_PER_THREAD;
    uint32_t generation = atomic_load_explicit(&stream_generation, memory_order_relaxed), id;
    struct known_stream *known =
        &thread->streams[((uintptr_t)stream * UINT64_C(0x9e3779b97f4a7c15) >> 32) % THREAD_STREAM_CACHE];
    if (known->stream == stream && known->context == context && known->generation == generation)
        return known->id;
    /* A green context's stream belongs to another context than the current one. CUPTI can find that. */
    bool own = stream && stream != CU_STREAM_LEGACY && stream != CU_STREAM_PER_THREAD;
    if ((!context ||
         cupti.cuptiGetStreamIdEx(context, stream, function->per_thread_stream, &id) != CUPTI_SUCCESS) &&
        (!own || cupti.cuptiGetStreamIdEx(NULL, stream, function->per_thread_stream, &id) != CUPTI_SUCCESS))
        return UNKNOWN;
    *known = (struct known_stream){context, stream, generation, id};
    return id;
}

static int64_t context_id(const CUpti_CallbackData *data)
{
    return data->context ? data->contextUid : UNKNOWN;
}

static bool failed(const CUpti_CallbackData *data)
{
    return *(const int *)data->functionReturnValue != 0;
}

/* The per-thread-stream forms, and the cooperative launch, lay their arguments out the same way. */
static CUstream launch_stream(enum api_role role, const void *params)
{
    if (role == ROLE_LAUNCH)
        return ((const cuLaunchKernel_params *)params)->hStream;
    if (role == ROLE_LAUNCH_GRAPH)
        return ((const cuGraphLaunch_params *)params)->hStream;
    const CUlaunchConfig *config =
        role == ROLE_LAUNCH_EX ? ((const cuLaunchKernelEx_params *)params)->config : NULL;
    return config ? config->hStream : NULL;
}

static CUfunction launch_function(enum api_role role, const void *params)
{
    if (role == ROLE_LAUNCH_EX)
        return ((const cuLaunchKernelEx_params *)params)->f;
    return role == ROLE_LAUNCH ? ((const cuLaunchKernel_params *)params)->f : NULL;
}

static HOT_PATH void note_origin(const struct thread *thread, uint32_t correlation)
{
    const struct api_row *call = &thread->slot->call;
    origins_note_call(correlation, (struct origin_of_work){call->range, call->stack, !thread->call_in_window,
                                                           call->start, range_stack_is_partial(thread)});
}

static void tell_nccl(struct thread *thread, const struct api_function *function,
                      const struct launch_call *launch)
{
    const CUpti_CallbackData *data = launch->data;
    batches_launch(thread, &(struct batch_launch){
                               data->symbolName, launch->stream, origins_widen(data->correlationId),
                               context_id(data), stream_id(thread, function, data->context, launch->stream)});
}

/* The row is written on entry, so that it is there if the call never returns, and always before its work. */
static void on_launch(struct thread *thread, const struct api_function *function,
                      const CUpti_CallbackData *data)
{
    struct launch_row *row = &thread->launch;
    struct launch_call launch = {data, row, launch_stream(function->role, data->functionParams),
                                 launch_function(function->role, data->functionParams)};
    bool graph = function->role == ROLE_LAUNCH_GRAPH;
    thread->nccl.carried = 0;
    if (data->callbackSite == CUPTI_API_ENTER) {
        agent_note_launch();
        if (!graph && !thread->nccl.indifferent)
            tell_nccl(thread, function, &launch);
        if (!thread->call_in_window)
            return;
        struct api_row *call = &thread->slot->call;
        *row = (struct launch_row){.correlation = origins_widen(data->correlationId),
                                   .kind = graph ? LAUNCH_GRAPH : LAUNCH_KERNEL,
                                   .name = graph ? 0 : record_string(data->symbolName),
                                   .context = context_id(data),
                                   .stream = stream_id(thread, function, data->context, launch.stream),
                                   .node = UNKNOWN,
                                   .range = call->range,
                                   .stack = call->stack};
        autograd_note_launch(&thread->autograd, row->correlation, row->stream);
        if (thread->autograd.is_worker) { /* Only the stream tells for sure whom it works for. */
            row->range = call->range = range_stack_path(thread);
            note_origin(thread, data->correlationId);
        }
        if (graph)
            activity_note_replay(row->correlation);
        if (graph && replays_sampled)
            replays_before(thread, function, &launch);
        if (agent.settings.gpu)
            record_row(ROW_LAUNCH, row);
        thread->launching = true;
        thread->captured = false;
        FEATURES_CALL(active_features, launch, &launch);
    } else if (thread->launching) {
        thread->launching = false;
        launch.captured = thread->captured;
        launch.failed = failed(data);
        bool withdrawn = thread->captured || failed(data);
        if (graph && replays_sampled)
            replays_after(thread, &launch);
        FEATURES_CALL(active_features, launch, &launch);
        if (withdrawn) {
            row->kind = LAUNCH_WITHDRAWN;
            record_row(ROW_LAUNCH, row);
        } else if (!graph) {
            atomic_fetch_add_explicit(&kernel_launches, 1, memory_order_relaxed);
        }
    }
}

static void on_sync(struct thread *thread, const struct api_function *function,
                    const CUpti_CallbackData *data)
{
    if (data->callbackSite == CUPTI_API_ENTER) {
        thread->sync_start = quick_clock_read(&thread->clock);
        return;
    }
    if (!thread->call_in_window || failed(data))
        return;
    struct sync_row row = {thread->sync_start,
                           quick_clock_read(&thread->clock),
                           origins_widen(data->correlationId),
                           SYNC_CONTEXT,
                           context_id(data),
                           UNKNOWN,
                           UNKNOWN};
    const void *params = data->functionParams;
    if (function->role == ROLE_SYNC_STREAM) {
        row.kind = SYNC_STREAM;
        row.stream =
            stream_id(thread, function, data->context, ((const cuStreamSynchronize_params *)params)->hStream);
    } else if (function->role == ROLE_SYNC_EVENT) {
        row.kind = SYNC_EVENT;
        row.event = (int64_t)((const cuEventSynchronize_params *)params)->hEvent;
    } else if (function->role == ROLE_STREAM_WAIT) {
        const cuStreamWaitEvent_params *wait = params;
        row.kind = SYNC_STREAM_WAIT;
        row.stream = stream_id(thread, function, data->context, wait->hStream);
        row.event = (int64_t)wait->hEvent;
    } else if (function->role == ROLE_EVENT_RECORD) {
        const cuEventRecord_params *mark = params;
        row.kind = SYNC_EVENT_RECORD;
        row.stream = stream_id(thread, function, data->context, mark->hStream);
        row.event = (int64_t)mark->hEvent;
    }
    record_row(ROW_SYNC, &row);
    thread->waited |= row.kind <= SYNC_EVENT;
}

static void on_other_wait(struct thread *thread, const struct api_function *function,
                          const CUpti_CallbackData *data)
{
    if (data->callbackSite == CUPTI_API_ENTER || failed(data))
        return;
    thread->waited |= function->role != ROLE_QUERY || waits_include_queries();
    if (function->role != ROLE_COPY_TO_HOST || !thread->call_in_window || waits_on_over(thread))
        return;
    struct launch_row row = {origins_widen(data->correlationId),
                             LAUNCH_AWAITED,
                             0,
                             context_id(data),
                             stream_id(thread, function, data->context, NULL),
                             UNKNOWN};
    record_row(ROW_LAUNCH, &row);
    thread->waited = false;
}

static COLD_PATH void on_context_call(struct thread *thread, bool entering)
{
    if (!entering && !thread->context_calls)
        return;
    thread->context_calls += entering ? 1 : -1;
    activity_hold_flushes(entering);
}

static COLD_PATH void on_profiler_call(bool start)
{
    ticker_wake();
    window_on_profiler_call(start);
}

static void on_role(struct thread *thread, const struct api_function *function,
                    const CUpti_CallbackData *data)
{
    bool entering = data->callbackSite == CUPTI_API_ENTER;
    if (function->role >= ROLE_LAUNCH && function->role <= ROLE_LAUNCH_GRAPH)
        on_launch(thread, function, data);
    else if (function->role >= ROLE_SYNC_CONTEXT && function->role <= ROLE_EVENT_RECORD)
        on_sync(thread, function, data);
    else if (function->role >= ROLE_BLOCKING_COPY && function->role <= ROLE_QUERY)
        on_other_wait(thread, function, data);
    else if (function->role == ROLE_CONTEXT || function->role == ROLE_CONTEXT_END)
        on_context_call(thread, entering);
    else if (function->role == (entering ? ROLE_PROFILER_STOP : ROLE_PROFILER_START))
        on_profiler_call(!entering);
}

static int64_t name_of(struct api_function *function)
{
    int64_t name = atomic_load_explicit(&function->name_id, memory_order_acquire);
    if (!name && (name = record_text(function->name, function->name_length)))
        atomic_store_explicit(&function->name_id, name, memory_order_release);
    return name;
}

static void begin_call(struct thread *thread, struct api_function *function, CUpti_CallbackDomain domain,
                       CUpti_CallbackId id, const CUpti_CallbackData *data)
{
    struct api_row *call = &thread->slot->call;
    thread->in_call = true;
    thread->call_domain = domain;
    thread->call_in_window = window_is_open();
    *call = (struct api_row){.start = UNKNOWN,
                             .end = UNKNOWN,
                             .correlation = origins_widen(data->correlationId),
                             .thread = thread->id,
                             .name = name_of(function),
                             .layer = domain == CUPTI_CB_DOMAIN_DRIVER_API ? API_DRIVER : API_RUNTIME,
                             .callback = id,
                             .result = UNKNOWN,
                             .range = range_stack_path(thread),
                             .stack = function->does_work && thread->call_in_window ? stacks_here() : 0};
    if (function->listed && thread->call_in_window) {
        call->start = quick_clock_read(&thread->clock);
        atomic_store_explicit(&thread->slot->in_call, 1, memory_order_release);
    }
}

static void end_call(struct thread *thread, const struct api_function *function,
                     const CUpti_CallbackData *data)
{
    struct api_row *call = &thread->slot->call;
    thread->in_call = false;
    if (call->start != UNKNOWN) {
        call->end = quick_clock_read(&thread->clock);
        call->result = function->role == ROLE_NO_RESULT ? 0 : *(const int *)data->functionReturnValue;
        atomic_store_explicit(&thread->slot->in_call, 0, memory_order_release);
        record_row(ROW_API, call);
    }
    if (function->does_work && agent_exiting())
        activity_flush(false);
    else if (thread->waited)
        waits_on_over(thread);
    thread->waited = false;
}

/* Only a thread's outermost call is a row: the driver calls inside a runtime call are its implementation. */
static void on_api(struct thread *thread, CUpti_CallbackDomain domain, CUpti_CallbackId id,
                   const CUpti_CallbackData *data)
{
    struct api_function *function = api_table_find(domain, id);
    bool entering = data->callbackSite == CUPTI_API_ENTER;
    if (entering && !thread->in_call && function->name)
        begin_call(thread, function, domain, id, data);
    if (entering && function->does_work && thread->noted_correlation != data->correlationId) {
        thread->noted_correlation = data->correlationId;
        note_origin(thread, data->correlationId);
    }
    if (!entering && domain == CUPTI_CB_DOMAIN_DRIVER_API && api_table_issues_work(function)) {
        waits_note_work();
        thread->work_issued += function->runs_on_gpu;
    }
    if (thread->in_call)
        on_role(thread, function, data);
    if (replays_sampled && (domain == CUPTI_CB_DOMAIN_DRIVER_API || function->role == ROLE_GRAPH_CONDITION))
        replays_on_call(thread, function, data);
    FEATURES_CALL(active_features, call, domain, id, data);
    if (!entering && thread->in_call && thread->call_domain == domain && thread->slot->call.callback == id)
        end_call(thread, function, data);
}

static void on_graph_node(struct thread *thread, CUpti_CallbackId id, const CUpti_GraphData *graph)
{
    uint64_t node, original;
    thread->work_captured += id == CUPTI_CBID_RESOURCE_GRAPHNODE_CREATED && thread->in_call;
    if (id == CUPTI_CBID_RESOURCE_GRAPHNODE_CREATED && thread->launching &&
        (thread->launch.kind == LAUNCH_KERNEL || graph->nodeType == CU_GRAPH_NODE_TYPE_GRAPH))
        thread->captured = true;
    if (!cupti.cuptiGetGraphNodeId || cupti.cuptiGetGraphNodeId(graph->node, &node) != CUPTI_SUCCESS)
        return;
    if (id == CUPTI_CBID_RESOURCE_GRAPHNODE_CREATED) {
        struct origin_of_work origin = {range_stack_path(thread)};
        origin.stack = thread->in_call ? thread->slot->call.stack : stacks_here();
        origin.lacks_ranges = range_stack_is_partial(thread);
        origins_note_node(node, origin);
        if (thread->nccl.carried && graph->nodeType == CU_GRAPH_NODE_TYPE_KERNEL)
            batches_capture(thread, node);
    } else if (cupti.cuptiGetGraphNodeId(graph->originalNode, &original) == CUPTI_SUCCESS) {
        origins_clone_node(original, node);
        graph_members_clone(original, node);
    }
}

static void on_graph_destroy(const CUpti_GraphData *data)
{
    uint32_t graph;
    if (!cupti.cuptiGetGraphId || cupti.cuptiGetGraphId(data->graph, &graph) != CUPTI_SUCCESS)
        return;
    graph_nodes_on_destroy(graph);
    graph_choice_on_destroy(graph);
}

static COLD_PATH void on_resource(struct thread *thread, CUpti_CallbackId id, const CUpti_ResourceData *data)
{
    if (id == CUPTI_CBID_RESOURCE_GRAPHNODE_CREATED || id == CUPTI_CBID_RESOURCE_GRAPHNODE_CLONED)
        on_graph_node(thread, id, data->resourceDescriptor);
    else if (id == CUPTI_CBID_RESOURCE_GRAPH_DESTROY_STARTING)
        on_graph_destroy(data->resourceDescriptor);
    else if (id == CUPTI_CBID_RESOURCE_STREAM_DESTROY_STARTING ||
             id == CUPTI_CBID_RESOURCE_CONTEXT_DESTROY_STARTING)
        atomic_fetch_add(&stream_generation, 1);
    else if (id == CUPTI_CBID_RESOURCE_CU_INIT_FINISHED)
        activity_on_cuda_ready();
    else if (id == CUPTI_CBID_RESOURCE_CONTEXT_CREATED)
        session_watch_exit();
    FEATURES_CALL(active_features, resource, id, data);
}

static COLD_PATH void on_state(CUpti_CallbackId id, const CUpti_StateData *state)
{
    if (id == CUPTI_CBID_STATE_FATAL_ERROR)
        activity_note_failure(state->notification.message ? state->notification.message
                                                          : "it gave no reason");
}

void CUPTIAPI calls_on_callback(void *unused, CUpti_CallbackDomain domain, CUpti_CallbackId id,
                                const void *data)
{
    (void)unused;
    if (!atomic_load_explicit(&enabled, memory_order_acquire))
        return;
    int host_errno = errno;
    struct thread *thread = thread_self();
    if (thread && !thread->busy) {
        thread->busy = true;
        if (domain == CUPTI_CB_DOMAIN_DRIVER_API || domain == CUPTI_CB_DOMAIN_RUNTIME_API)
            on_api(thread, domain, id, data);
        else if (domain == CUPTI_CB_DOMAIN_RESOURCE)
            on_resource(thread, id, data);
        else if (domain == CUPTI_CB_DOMAIN_STATE)
            on_state(id, data);
        thread->busy = false;
    }
    errno = host_errno;
}

bool calls_enable(struct error *err)
{
    atomic_store(&kernel_launches, 0);
    origins_reset();
    replays_start();
    if (!api_table_enable(err))
        return false;
    cupti.cuptiEnableDomain(1, cupti_subscriber, CUPTI_CB_DOMAIN_RESOURCE);
    cupti.cuptiEnableDomain(1, cupti_subscriber, CUPTI_CB_DOMAIN_STATE);
    atomic_store(&enabled, true);
    return true;
}

void calls_disable(bool tell_cupti)
{
    static const CUpti_CallbackDomain domains[] = {CUPTI_CB_DOMAIN_RUNTIME_API, CUPTI_CB_DOMAIN_DRIVER_API,
                                                   CUPTI_CB_DOMAIN_RESOURCE, CUPTI_CB_DOMAIN_STATE};
    atomic_store(&enabled, false);
    for (size_t i = 0; tell_cupti && i < COUNT_OF(domains); i++)
        cupti.cuptiEnableDomain(0, cupti_subscriber, domains[i]);
}

int64_t calls_kernel_launches(void)
{
    return atomic_load(&kernel_launches);
}
