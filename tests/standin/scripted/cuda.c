/* Steps that call CUDA. They also play the CUDA runtime, which real programs link statically. */
#include "scripted/script.h"

#include "base/text.h"

#include <cudaProfiler.h>
#include <stdio.h>
#include <stdlib.h>

static _Atomic bool driver_only;
static _Atomic CUdeviceptr allocation;
static struct CUevent_st event;
static _Thread_local CUdevice device;
static _Thread_local CUstream stream, streams[MAX_STREAMS];
static _Thread_local CUgraphExec ready, kept[64];
static _Thread_local int kept_count;

/* Makes the driver call `work` inside a runtime call. */
#define RUNTIME_CALL(name, version, params, symbol, work) \
    do { \
        struct call call = {CUPTI_CB_DOMAIN_RUNTIME_API, CUPTI_RUNTIME_TRACE_CBID_##name##_##version, #name, \
                            params, symbol}; \
        enter_runtime(&call); \
        exit_runtime(&call, work); \
    } while (0)
#define RUNTIME(name, version, work, ...) \
    RUNTIME_CALL(name, version, (&(name##_##version##_params){__VA_ARGS__}), NULL, work)

static void start_driver(void)
{
    if (!standin.started && cuInit(0) != CUDA_SUCCESS) {
        fputs("scripted: no CUDA device\n", stderr);
        exit(1);
    }
}

static void use_primary_context(void)
{
    CUcontext context;
    cuDevicePrimaryCtxRetain(&context, device);
    cuCtxSetCurrent(context);
}

static void enter_runtime(struct call *call)
{
    start_driver();
    if (!driver_only)
        standin_enter(call);
    if (!standin_context())
        use_primary_context();
}

static void exit_runtime(struct call *call, CUresult result)
{
    if (!driver_only)
        standin_exit(call, result);
    if (result != CUDA_SUCCESS)
        printf("%s failed: %d\n", call->name, result);
}

static void forget_streams(void)
{
    stream = NULL;
    memset(streams, 0, sizeof streams);
}

CUstream script_stream(void)
{
    start_driver();
    if (!standin_context())
        use_primary_context();
    return stream;
}

STEP(init, ": starts CUDA, as the first step that needs it does")
{
    script_stream();
}

STEP(driver, ": later steps call the driver directly, not through the runtime")
{
    driver_only = true;
}

STEP(device, "=NUMBER: of the STANDIN_DEVICES that there are")
{
    device = step_number(step, 0, 0);
    forget_streams();
    RUNTIME(cudaSetDevice, v3020, (use_primary_context(), CUDA_SUCCESS), device);
}

STEP(context, ": makes another context, and uses it")
{
    CUcontext context;
    start_driver();
    forget_streams();
    cuCtxCreate(&context, NULL, 0, device);
}

STEP(reset, ": destroys the context")
{
    forget_streams();
    RUNTIME_CALL(cudaDeviceReset, v3020, NULL, NULL, cuCtxDestroy(standin_context()));
}

STEP(stream, "=NUMBER: this thread's stream of that number, made at first use; 0 is the default stream")
{
    CUstream *chosen = &streams[step_number(step, 0, 0)];
    if (chosen != streams && !*chosen)
        RUNTIME(cudaStreamCreateWithFlags, v5000, cuStreamCreate(chosen, 1), chosen, 1);
    stream = *chosen;
}

/* Like a loaded module's, a function and its name stay where they are. */
static CUfunction load(const char *name, int64_t ns, bool faults)
{
    static _Thread_local struct loaded {
        struct CUfunc_st function;
        struct loaded *next;
    } * loaded;
    for (struct loaded *old = loaded; old; old = old->next)
        if (old->function.ns == ns && old->function.faults == faults && text_equals(old->function.name, name))
            return &old->function;
    struct loaded *new = malloc(sizeof *new);
    *new = (struct loaded){{strdup(name), ns, faults}, loaded};
    loaded = new;
    return &new->function;
}

static void launch(CUfunction function, unsigned threads)
{
    cudaLaunchKernel_v7000_params params = {function, {4, 2, 1}, {threads, 1, 1}, NULL, 512, stream};
    RUNTIME_CALL(cudaLaunchKernel, v7000, &params, function->name,
                 cuLaunchKernel(function, 4, 2, 1, threads, 1, 1, 512, stream, NULL, NULL));
}

STEP(launch, "=SYMBOL[,COUNT[,TIME]]: once and 1us unless told; 4x2 blocks of 128 threads, 512 bytes shared")
{
    CUfunction function = load(step->arguments[0], step_duration(step, 2, NS_PER_US), false);
    for (int64_t left = step_number(step, 1, 1); left > 0; left--)
        launch(function, 128);
}

STEP(bad_launch, "=SYMBOL: a launch that is refused")
{
    launch(load(step->arguments[0], NS_PER_US, false), 4096);
}

STEP(trap, "=SYMBOL: launches a kernel that faults")
{
    launch(load(step->arguments[0], NS_PER_US, true), 128);
}

STEP(copy, "=HtoD|DtoH|DtoD,SIZE: asynchronous, except to or from the host on the default stream")
{
    size_t bytes = step_size(step, 1, 4096);
    bool in = text_equals(step->arguments[0], "HtoD"), out = text_equals(step->arguments[0], "DtoH");
    enum cudaMemcpyKind kind = in    ? cudaMemcpyHostToDevice
                               : out ? cudaMemcpyDeviceToHost
                                     : cudaMemcpyDeviceToDevice;
    if (!stream && (in || out))
        RUNTIME(cudaMemcpy, v3020, in ? cuMemcpyHtoD(0, NULL, bytes) : cuMemcpyDtoH(NULL, 0, bytes), NULL,
                NULL, bytes, kind);
    else
        RUNTIME(cudaMemcpyAsync, v3020,
                in    ? cuMemcpyHtoDAsync(0, NULL, bytes, stream)
                : out ? cuMemcpyDtoHAsync(NULL, 0, bytes, stream)
                      : cuMemcpyDtoDAsync(0, 0, bytes, stream),
                NULL, NULL, bytes, kind, stream);
}

STEP(memset, "=SIZE")
{
    size_t bytes = step_size(step, 0, 4096);
    RUNTIME(cudaMemsetAsync, v3020, cuMemsetD8Async(0, 7, bytes, stream), NULL, 7, bytes, stream);
}

STEP(alloc, "=SIZE: 4 GiB and more is refused")
{
    CUdeviceptr address = 0;
    size_t bytes = step_size(step, 0, 4096);
    RUNTIME(cudaMalloc, v3020, cuMemAlloc(&address, bytes), (void **)&address, bytes);
    allocation = address;
}

STEP(free, ": the last allocation")
{
    RUNTIME(cudaFree, v3020, cuMemFree(allocation), (void *)allocation);
}

STEP(sync, "")
{
    RUNTIME_CALL(cudaDeviceSynchronize, v3020, NULL, NULL, cuCtxSynchronize());
}

STEP(stream_sync, "")
{
    RUNTIME(cudaStreamSynchronize, v3020, cuStreamSynchronize(stream), stream);
}

STEP(event_record, ": there is one event")
{
    RUNTIME(cudaEventRecord, v3020, cuEventRecord(&event, stream), &event, stream);
}

STEP(event_wait, ": makes the stream wait for it")
{
    RUNTIME(cudaStreamWaitEvent, v3020, cuStreamWaitEvent(stream, &event, 0), stream, &event, 0);
}

STEP(event_sync, "")
{
    RUNTIME(cudaEventSynchronize, v3020, cuEventSynchronize(&event), &event);
}

STEP(query, ": cudaGetDevice, which does no work")
{
    RUNTIME(cudaGetDevice, v3020, cuCtxGetDevice(&device), &device);
}

STEP(replay, "[=COUNT]: launches this thread's last graph")
{
    for (int64_t left = step_number(step, 0, 1); left > 0; left--)
        RUNTIME(cudaGraphLaunch, v10000, cuGraphLaunch(ready, stream), ready, stream);
}

STEP(graph, "[=COUNT] { STEPS }: captures them into a graph, and launches that so many times")
{
    CUgraph graph;
    CUstream launching = stream;
    if (!stream)
        RUNTIME(cudaStreamCreateWithFlags, v5000, cuStreamCreate(&stream, 1), &stream, 1);
    RUNTIME(cudaStreamBeginCapture, v10000, cuStreamBeginCapture(stream, 0), stream);
    script_run(step->block);
    RUNTIME(cudaStreamEndCapture, v10000, cuStreamEndCapture(stream, &graph), stream, &graph);
    RUNTIME(cudaGraphInstantiate, v12000, cuGraphInstantiateWithFlags(&ready, graph, 0), &ready, graph);
    RUNTIME(cudaGraphDestroy, v10000, cuGraphDestroy(graph), graph);
    stream = launching;
    step_replay(step);
}

STEP(swap, "=SYMBOL: gives the first node of this thread's last graph that kernel")
{
    CUDA_KERNEL_NODE_PARAMS params = {load(step->arguments[0], NS_PER_US, false)};
    cuGraphExecKernelNodeSetParams(ready, ready->graph.first, &params);
}

STEP(conditional, ": makes a handle for a conditional node")
{
    RUNTIME_CALL(cudaGraphConditionalHandleCreate, v12030, NULL, NULL, CUDA_SUCCESS);
}

STEP(destroy, ": this thread's last graph")
{
    RUNTIME(cudaGraphExecDestroy, v10000, cuGraphExecDestroy(ready), ready);
}

STEP(keep, ": sets this thread's last graph aside")
{
    kept[kept_count++] = ready;
}

STEP(unkeep, ": makes the graph that was set aside last this thread's last")
{
    ready = kept[--kept_count];
}

STEP(start, ": cudaProfilerStart")
{
    RUNTIME_CALL(cudaProfilerStart, v4000, NULL, NULL, cuProfilerStart());
}

STEP(stop, ": cudaProfilerStop")
{
    RUNTIME_CALL(cudaProfilerStop, v4000, NULL, NULL, cuProfilerStop());
}

STEP(migrate, "=SIZE: a unified-memory fault, and its transfer to the device")
{
    script_stream();
    TELL_TOOL(migration, step_size(step, 0, 4096));
}

STEP(drop, "=COUNT: CUPTI drops so many records")
{
    script_stream();
    TELL_TOOL(drop, step_number(step, 0, 1));
}
