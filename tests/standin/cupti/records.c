/* Which activity kinds are on, and their records, in the layouts of the CUPTI version being played. */
#include "cupti/inside.h"

#include <stdio.h>
#include <unistd.h>

#define KIND(name) CUPTI_ACTIVITY_KIND_##name
#define CUPTI_12_8 26
#define CUPTI_13_0 130000
#define CUPTI_13_2 130200

static _Atomic bool enabled[256];
static _Atomic bool unified_configured, latency;

size_t records_size(CUpti_ActivityKind kind)
{
    uint32_t version = cupti_version();
    switch (kind) {
    case KIND(KERNEL):
    case KIND(CONCURRENT_KERNEL):
        return version < CUPTI_13_0 ? sizeof(CUpti_ActivityKernel9) : sizeof(CUpti_ActivityKernel10);
    case KIND(MEMCPY):
        return version < CUPTI_12_8 ? sizeof(CUpti_ActivityMemcpy5) : sizeof(CUpti_ActivityMemcpy6);
    case KIND(UNIFIED_MEMORY_COUNTER):
        return version < CUPTI_12_8 ? sizeof(CUpti_ActivityUnifiedMemoryCounter2)
                                    : sizeof(CUpti_ActivityUnifiedMemoryCounter3);
    case KIND(MEMSET):
        return sizeof(CUpti_ActivityMemset4);
    case KIND(DRIVER):
    case KIND(RUNTIME):
        return sizeof(CUpti_ActivityAPI);
    case KIND(DEVICE):
        return sizeof(CUpti_ActivityDevice5);
    case KIND(CONTEXT):
        return sizeof(CUpti_ActivityContext3);
    case KIND(STREAM):
        return sizeof(CUpti_ActivityStream);
    case KIND(MEMORY2):
        return sizeof(CUpti_ActivityMemory4);
    case KIND(OVERHEAD):
        return sizeof(CUpti_ActivityOverhead3);
    case KIND(NVLINK):
        return version < CUPTI_13_2 ? sizeof(CUpti_ActivityNvLink4)
                                    : offsetof(CUpti_ActivityNvLink4, portDev1);
    default:
        return 0;
    }
}

static void add(const void *record)
{
    if (enabled[((const CUpti_Activity *)record)->kind])
        buffers_add(record, NULL, 0);
}

static void add_devices(void)
{
    for (int id = 0; id < standin_setting("STANDIN_DEVICES", 1); id++) {
        CUpti_ActivityDevice5 record = {
            KIND(DEVICE),
            .globalMemoryBandwidth = 3352320000,
            .globalMemorySize = UINT64_C(80) << 30,
            .l2CacheSize = 50 << 20,
            .numThreadsPerWarp = 32,
            .coreClockRate = 1980000,
            .numMemcpyEngines = 3,
            .numMultiprocessors = 132,
            .maxWarpsPerMultiprocessor = 64,
            .maxBlocksPerMultiprocessor = 32,
            .maxSharedMemoryPerMultiprocessor = 228 << 10,
            .maxRegistersPerMultiprocessor = 65536,
            .maxRegistersPerBlock = 65536,
            .maxSharedMemoryPerBlock = 48 << 10,
            .maxThreadsPerBlock = 1024,
            .computeCapabilityMajor = 9,
            .id = id,
            .name = "Stand-in GPU",
            .isCudaVisible = 1,
        };
        cuDeviceGetUuid(&record.uuid, id);
        add(&record);
    }
}

static uintptr_t allocated_ports(const int8_t *ports)
{
    uint32_t wide[] = {(uint8_t)ports[0], (uint8_t)ports[1]};
    return (uintptr_t)memcpy(malloc(sizeof wide), wide, sizeof wide);
}

/* Two links between the first two GPUs. From 13.2 the ports are allocated, and the bandwidth follows at once.
 */
static void add_nvlink(void)
{
    CUpti_ActivityNvLink4 record = {KIND(NVLINK),
                                    .typeDev0 = CUPTI_DEV_TYPE_GPU,
                                    .typeDev1 = CUPTI_DEV_TYPE_GPU,
                                    .physicalNvLinkCount = 2,
                                    .portDev0 = {0, 1},
                                    .portDev1 = {4, 5},
                                    .bandwidth = 100000000};
    cuDeviceGetUuid(&record.idDev0.uuidDev, 0);
    cuDeviceGetUuid(&record.idDev1.uuidDev, 1);
    if (cupti_version() >= CUPTI_13_2) {
        uint64_t tail[] = {allocated_ports(record.portDev0), allocated_ports(record.portDev1),
                           record.bandwidth};
        memcpy(record.portDev0, tail, sizeof tail);
    }
    add(&record);
}

static void add_context(CUcontext context)
{
    add(&(CUpti_ActivityContext3){KIND(CONTEXT), context->id, context->device,
                                  CUPTI_ACTIVITY_COMPUTE_API_CUDA, context->null_stream->id,
                                  .isGreenContext = context->green_sms > 0,
                                  .numMultiprocessors = context->green_sms});
}

static void add_stream(CUstream stream)
{
    CUpti_ActivityStreamFlag flag = stream == stream->context->null_stream
                                        ? CUPTI_ACTIVITY_STREAM_CREATE_FLAG_NULL
                                        : CUPTI_ACTIVITY_STREAM_CREATE_FLAG_NON_BLOCKING;
    add(&(CUpti_ActivityStream){KIND(STREAM), stream->context->id, stream->id, .flag = flag});
}

void records_resource(CUpti_CallbackIdResource event, const CUpti_ResourceData *data)
{
    if (event == CUPTI_CBID_RESOURCE_CU_INIT_FINISHED)
        add_devices();
    if (event == CUPTI_CBID_RESOURCE_STREAM_CREATED)
        add_stream(data->resourceHandle.stream);
    if (event == CUPTI_CBID_RESOURCE_CONTEXT_CREATED) {
        uint64_t now = clock_wall() + cupti_clock_lead();
        add_context(data->context);
        add_stream(data->context->null_stream);
        add(&(CUpti_ActivityOverhead3){KIND(OVERHEAD),
                                       CUPTI_ACTIVITY_OVERHEAD_CUPTI_RESOURCE,
                                       CUPTI_ACTIVITY_OBJECT_THREAD,
                                       {.pt = {getpid(), gettid()}},
                                       now - NS_PER_US,
                                       now,
                                       standin_correlation()});
    }
}

void records_call(const struct call *call)
{
    CUpti_ActivityKind kind = call->domain == CUPTI_CB_DOMAIN_RUNTIME_API ? KIND(RUNTIME) : KIND(DRIVER);
    if (enabled[kind])
        add(&(CUpti_ActivityAPI){kind, call->id, call->start, clock_wall(), getpid(), gettid(),
                                 call->correlation, call->result});
}

#define PLACE(work) \
    .deviceId = (work)->stream->context->device, .contextId = (work)->stream->context->id, \
    .streamId = (work)->stream->id, .correlationId = (work)->correlation, .graphNodeId = (work)->node, \
    .graphId = (work)->node >> 32

static void add_kernel(const struct work *work)
{
    CUpti_ActivityKernel10 record = {
        enabled[KIND(KERNEL)] ? KIND(KERNEL) : KIND(CONCURRENT_KERNEL),
        PLACE(work),
        .name = work->function->name,
        .registersPerThread = 32,
        .dynamicSharedMemory = work->shared_bytes + work->traits.shared_bytes,
        .isSharedMemoryCarveoutRequested = work->traits.carveout > 0,
        .sharedMemoryCarveoutRequested = work->traits.carveout,
        .clusterX = work->traits.cluster_blocks,
        .clusterY = work->traits.cluster_blocks > 0,
        .clusterZ = work->traits.cluster_blocks > 0,
        .maxActiveClusters = work->traits.active_clusters,
        .gridX = work->grid[0],
        .gridY = work->grid[1],
        .gridZ = work->grid[2],
        .blockX = work->block[0],
        .blockY = work->block[1],
        .blockZ = work->block[2],
    };
    if (latency)
        record.queued = record.submitted = min64(clock_wall(), work->start);
    enum measuring measuring = counters_kernel(work, enabled[KIND(CONCURRENT_KERNEL)]);
    sampling_kernel(work);
    instructions_kernel(work, enabled[KIND(CONCURRENT_KERNEL)]);
    if (enabled[record.kind])
        buffers_add(&record, measuring == REPLAYED ? NULL : work, offsetof(CUpti_ActivityKernel10, start));
    record.name = "WaitNs";
    if (enabled[record.kind] && measuring == MEASURED)
        buffers_add(&record, work, offsetof(CUpti_ActivityKernel10, start));
}

static void add_copy(const struct work *work)
{
    uint8_t host = work->async ? CUPTI_ACTIVITY_MEMORY_KIND_PINNED : CUPTI_ACTIVITY_MEMORY_KIND_PAGEABLE;
    CUpti_ActivityMemcpy6 record = {
        KIND(MEMCPY),
        PLACE(work),
        .copyKind = work->copy_kind,
        .bytes = work->bytes,
        .copyCount = max64(work->traits.copies, 1),
        .srcKind =
            work->copy_kind == CUPTI_ACTIVITY_MEMCPY_KIND_HTOD ? host : CUPTI_ACTIVITY_MEMORY_KIND_DEVICE,
        .dstKind =
            work->copy_kind == CUPTI_ACTIVITY_MEMCPY_KIND_DTOH ? host : CUPTI_ACTIVITY_MEMORY_KIND_DEVICE,
        .flags = work->async ? CUPTI_ACTIVITY_FLAG_MEMCPY_ASYNC : 0,
    };
    buffers_add(&record, work, offsetof(CUpti_ActivityMemcpy6, start));
}

static void add_memset(const struct work *work)
{
    CUpti_ActivityMemset4 record = {
        KIND(MEMSET),
        PLACE(work),
        .value = work->value,
        .bytes = work->bytes,
        .flags = CUPTI_ACTIVITY_FLAG_MEMSET_ASYNC,
        .memoryKind = CUPTI_ACTIVITY_MEMORY_KIND_DEVICE,
    };
    buffers_add(&record, work, offsetof(CUpti_ActivityMemset4, start));
}

static void take_time(const char *setting)
{
    int64_t us = standin_setting(setting, 0);
    if (us)
        clock_sleep(us * NS_PER_US);
}

void records_work(const struct work *work)
{
    if (work->node)
        take_time(enabled[work->kind] ? "STANDIN_TRACED_NODE_US" : "STANDIN_UNTRACED_NODE_US");
    if (work->node && work->function && !enabled[work->kind] && !enabled[KIND(KERNEL)])
        buffers_replay_untraced(work, enabled[KIND(MEMSET)]);
    if (work->function)
        add_kernel(work);
    else if (enabled[work->kind])
        (work->kind == KIND(MEMCPY) ? add_copy : add_memset)(work);
}

void records_memory(CUpti_ActivityMemoryOperationType action, uint64_t address, uint64_t bytes)
{
    CUcontext context = standin_context();
    add(&(CUpti_ActivityMemory4){KIND(MEMORY2), action, CUPTI_ACTIVITY_MEMORY_KIND_DEVICE,
                                 standin_correlation(), address, bytes, clock_wall(), .processId = getpid(),
                                 .deviceId = context->device, .contextId = context->id,
                                 .streamId = CUPTI_INVALID_STREAM_ID});
}

/* A GPU page fault, and the transfer that serves it. */
void records_migration(uint64_t bytes)
{
    uint64_t now = clock_wall();
    CUpti_ActivityUnifiedMemoryCounter3 record = {
        KIND(UNIFIED_MEMORY_COUNTER),
        CUPTI_ACTIVITY_UNIFIED_MEMORY_COUNTER_KIND_GPU_PAGE_FAULT,
        .value = 1,
        .start = now - 20 * NS_PER_US,
        .end = now,
        .address = 0x7f0000000000,
        .processId = getpid(),
    };
    add(&record);
    record.counterKind = CUPTI_ACTIVITY_UNIFIED_MEMORY_COUNTER_KIND_BYTES_TRANSFER_HTOD;
    record.value = bytes;
    add(&record);
}

void records_finalize(void)
{
    for (size_t kind = 0; kind < COUNT_OF(enabled); kind++)
        enabled[kind] = false;
    unified_configured = latency = false;
}

/* STANDIN_REFUSE=kind49 refuses the kind with that number. */
CUptiResult cuptiActivityEnable(CUpti_ActivityKind kind)
{
    char word[16];
    snprintf(word, sizeof word, "kind%d", kind);
    if (standin_refuses(word))
        return CUPTI_ERROR_NOT_COMPATIBLE;
    if (kind == KIND(UNIFIED_MEMORY_COUNTER) && !unified_configured)
        return CUPTI_ERROR_NOT_READY;
    cupti_attach();
    if (!atomic_exchange(&enabled[kind], true) && kind == KIND(DEVICE) && standin.started)
        add_devices();
    if (kind == KIND(NVLINK) && standin_setting("STANDIN_DEVICES", 1) > 1)
        add_nvlink();
    return CUPTI_SUCCESS;
}

CUptiResult cuptiActivityEnableAndDump(CUpti_ActivityKind kind)
{
    CUptiResult result = cuptiActivityEnable(kind);
    for (int i = 0; kind == KIND(CONTEXT) && i < standin.context_count; i++)
        add_context(&standin.contexts[i]);
    for (int i = 0; kind == KIND(STREAM) && i < standin.stream_count; i++)
        add_stream(&standin.streams[i]);
    return result;
}

CUptiResult cuptiActivityDisable(CUpti_ActivityKind kind)
{
    enabled[kind] = false;
    take_time("STANDIN_SWITCH_US");
    return CUPTI_SUCCESS;
}

CUptiResult cuptiActivityConfigureUnifiedMemoryCounter(CUpti_ActivityUnifiedMemoryCounterConfig *config,
                                                       uint32_t count)
{
    (void)config, (void)count;
    REFUSABLE(CUPTI_ERROR_UM_PROFILING_NOT_SUPPORTED);
    unified_configured = standin.started;
    return standin.started ? CUPTI_SUCCESS : CUPTI_ERROR_NOT_INITIALIZED;
}

CUptiResult cuptiActivityEnableLatencyTimestamps(uint8_t enable)
{
    latency = enable;
    return CUPTI_SUCCESS;
}
