#include "agent/cupti/convert.h"

#include "agent/cupti/graph_listing.h"
#include "agent/cupti/loaded.h"
#include "agent/cupti/origins.h"
#include "agent/cupti/topology.h"
#include "agent/events/stopwatch.h"
#include "agent/feature.h"
#include "agent/session/record.h"
#include "agent/session/timebase.h"
#include "agent/session/window.h"
#include "base/clock.h"

#define CLOCKS_DIFFER_NS (100 * NS_PER_MS) /* Far more than the GPU's times ever lag the host's. */

/* On a cache line of their own, or each record would take it from the threads that launch. */
static struct {
    _Alignas(64) _Atomic int64_t single_kernels;
    _Atomic int64_t records, contexts, last_timed;
} counts;
static _Atomic bool said_serial;

static int64_t known_time(uint64_t time)
{
    return time && time != UINT64_MAX ? timebase_of_cupti(time) : UNKNOWN;
}

static int64_t known_id(uint32_t id)
{
    return id == UINT32_MAX ? UNKNOWN : id;
}

/* Kernel, copy and memset records name these members alike. */
#define WORK_OF(record) \
    work_of((record)->start, (record)->end, (record)->correlationId, (record)->deviceId, \
            (record)->contextId, (record)->streamId, (record)->graphId, (record)->graphNodeId)

static struct work_row work_of(uint64_t start, uint64_t end, uint32_t correlation, uint32_t device,
                               uint32_t context, uint32_t stream, uint32_t graph, uint64_t node)
{
    bool timed = start && end >= start;
    int64_t ended = timed ? timebase_of_cupti(end) : UNKNOWN;
    return (struct work_row){.start = timed ? ended - (int64_t)(end - start) : UNKNOWN,
                             .end = ended,
                             .correlation = origins_widen(correlation),
                             .device = device,
                             .context = context,
                             .stream = stream,
                             .graph = graph ? graph : UNKNOWN,
                             .node = graph ? (int64_t)node : UNKNOWN,
                             .flags = timed ? 0 : WORK_UNFINISHED};
}

/* Very rarely a kernel comes with a true end and a start from when its context was new. One such kernel can
 * outweigh all the others. */
static bool starts_before_its_call(const struct work_row *work)
{
    if (work->end - work->start <= CLOCKS_DIFFER_NS)
        return false;
    int64_t called = origins_time(work);
    return work->start < called - CLOCKS_DIFFER_NS && work->end > called - CLOCKS_DIFFER_NS;
}

/* Starts a row with the shared columns; false if the work lies outside the window. */
static bool begin_row(enum row_kind kind, void *row, struct work_row work)
{
    if (work.end != UNKNOWN)
        atomic_store_explicit(&counts.last_timed, work.correlation, memory_order_relaxed);
    if (!origins_apply(&work, true))
        return false;
    if (starts_before_its_call(&work))
        work.start = work.end = UNKNOWN;
    memset(row, 0xff, row_schemas[kind].field_count * sizeof(int64_t));
    memcpy(row, &work, sizeof work);
    int64_t weight = origins_weight(&work);
    if (weight)
        stopwatch_sampling_of(kind, row)->weight = (double)weight;
    return true;
}

/* While it times kernels one at a time, CUPTI gives a graph's whole time to its first. */
static void withdraw_serial_times(struct kernel_row *row)
{
    row->start = row->end = UNKNOWN;
    row->flags = (row->flags & ~WORK_UNFINISHED) | WORK_DISTURBED;
    if (!atomic_exchange(&said_serial, true))
        record_notice(SEVERITY_WARNING, "kernels in CUDA graphs have no times while counters are collected: "
                                        "that needs CUPTI 13.0 Update 1 or later");
}

static void convert_kernel(const CUpti_ActivityKernel10 *record)
{
    struct kernel_row row;
    if (!begin_row(ROW_KERNEL, &row, WORK_OF(record)))
        return;
    row.flags |= record->kind == CUPTI_ACTIVITY_KIND_KERNEL ? WORK_SERIALISED : 0;
    row.name = record_string(record->name);
    row.grid_x = record->gridX;
    row.grid_y = record->gridY;
    row.grid_z = record->gridZ;
    row.block_x = record->blockX;
    row.block_y = record->blockY;
    row.block_z = record->blockZ;
    row.registers = record->registersPerThread;
    row.static_shared = record->staticSharedMemory;
    row.dynamic_shared = record->dynamicSharedMemory;
    row.shared_executed = record->sharedMemoryExecuted;
    row.local_memory = record->localMemoryPerThread;
    row.cache_config = record->cacheConfig.both;
    row.queued = known_time(record->queued);
    row.submitted = known_time(record->submitted);
    if (record->isSharedMemoryCarveoutRequested && record->sharedMemoryCarveoutRequested <= 100)
        row.carveout = record->sharedMemoryCarveoutRequested;
    int64_t cluster_blocks = (int64_t)record->clusterX * record->clusterY * record->clusterZ;
    if (cluster_blocks > 0) {
        row.cluster_blocks = cluster_blocks;
        row.active_clusters = record->maxActiveClusters ? record->maxActiveClusters : UNKNOWN;
    }
    if (!features_keep_kernel(&row))
        return;
    if (row.graph != UNKNOWN && record->kind == CUPTI_ACTIVITY_KIND_KERNEL)
        withdraw_serial_times(&row);
    if (row.graph == UNKNOWN && !(row.flags & WORK_UNFINISHED))
        atomic_fetch_add_explicit(&counts.single_kernels, 1, memory_order_relaxed);
    graph_listing_see(ROW_KERNEL, &row);
    record_row_patiently(ROW_KERNEL, &row);
}

/* Plain and peer copies begin alike. */
static void finish_copy(struct copy_row *row, const CUpti_ActivityMemcpy6 *record)
{
    row->flags |= record->flags & CUPTI_ACTIVITY_FLAG_MEMCPY_ASYNC ? WORK_ASYNC : 0;
    row->bytes = (int64_t)record->bytes;
    row->kind = record->copyKind;
    row->source_kind = record->srcKind;
    row->target_kind = record->dstKind;
    graph_listing_see(ROW_COPY, row);
    record_row_patiently(ROW_COPY, row);
}

static void convert_copy(const CUpti_ActivityMemcpy6 *record)
{
    struct copy_row row;
    if (!begin_row(ROW_COPY, &row, WORK_OF(record)))
        return;
    if (cupti.can.counts_batches && record->copyCount > 1)
        row.copies = (int64_t)record->copyCount;
    finish_copy(&row, record);
}

static void convert_peer_copy(const CUpti_ActivityMemcpyPtoP4 *record)
{
    struct copy_row row;
    if (!begin_row(ROW_COPY, &row, WORK_OF(record)))
        return;
    row.source_device = record->srcDeviceId;
    row.source_context = record->srcContextId;
    row.target_device = record->dstDeviceId;
    row.target_context = record->dstContextId;
    finish_copy(&row, (const void *)record);
}

static void convert_memset(const CUpti_ActivityMemset4 *record)
{
    struct memset_row row;
    if (!begin_row(ROW_MEMSET, &row, WORK_OF(record)))
        return;
    row.flags |= record->flags & CUPTI_ACTIVITY_FLAG_MEMSET_ASYNC ? WORK_ASYNC : 0;
    row.bytes = (int64_t)record->bytes;
    row.value = record->value;
    row.memory_kind = record->memoryKind;
    graph_listing_see(ROW_MEMSET, &row);
    record_row_patiently(ROW_MEMSET, &row);
}

/* Kept outside the window too, so that what is held at any time adds up. */
static void convert_memory(const CUpti_ActivityMemory4 *record)
{
    bool released = record->memoryOperationType == CUPTI_ACTIVITY_MEMORY_OPERATION_TYPE_RELEASE;
    struct memory_row row = {.time = known_time(record->timestamp),
                             .correlation = origins_widen(record->correlationId),
                             .action = released ? MEMORY_RELEASE : MEMORY_ALLOCATE,
                             .memory_kind = record->memoryKind,
                             .address = (int64_t)record->address,
                             .bytes = (int64_t)record->bytes,
                             .device = known_id(record->deviceId),
                             .context = known_id(record->contextId),
                             .stream = record->isAsync ? known_id(record->streamId) : UNKNOWN};
    record_row_patiently(ROW_MEMORY, &row);
}

static void convert_unified(const CUpti_ActivityUnifiedMemoryCounter3 *record)
{
    bool names_processors = record->counterKind == CUPTI_ACTIVITY_UNIFIED_MEMORY_COUNTER_KIND_THRASHING &&
                            cupti.can.names_processors;
    struct unified_row row = {.start = known_time(record->start),
                              .end = known_time(record->end),
                              .kind = record->counterKind,
                              .value = (int64_t)record->value,
                              .address = (int64_t)record->address,
                              .source = known_id(record->srcId),
                              .target = known_id(record->dstId),
                              .stream = known_id(record->streamId),
                              .flags = record->flags,
                              .processors = names_processors ? (int64_t)record->processors[0] : UNKNOWN};
    if (row.start < atomic_load(&window_closed_at))
        record_row_patiently(ROW_UNIFIED, &row);
}

static void convert_overhead(const CUpti_ActivityOverhead3 *record)
{
    uint32_t number = record->overheadKind >> 16; /* CUPTI counts its later kinds in the upper half. */
    int64_t kind = number ? OVERHEAD_COMPILER + number : record->overheadKind;
    struct overhead_row row = {
        .start = known_time(record->start),
        .end = known_time(record->end),
        .correlation = record->correlationId ? origins_widen(record->correlationId) : UNKNOWN,
        .kind = kind <= OVERHEAD_UNIFIED_SETUP ? kind : OVERHEAD_OTHER,
        .thread =
            record->objectKind == CUPTI_ACTIVITY_OBJECT_THREAD ? record->objectId.pt.threadId : UNKNOWN};
    /* Flushes on our own threads delay nothing, and each would cause the next. */
    if (row.kind != OVERHEAD_FLUSH && row.kind != OVERHEAD_BUFFER_REQUEST &&
        row.start < atomic_load(&window_closed_at))
        record_row_patiently(ROW_OVERHEAD, &row);
}

static void convert_device(const CUpti_ActivityDevice5 *record)
{
    if (!record->isCudaVisible)
        return;
    struct device_row row;
    row_clear(&row);
    row.id = record->id;
    row.name = record_string(record->name);
    row.uuid = topology_uuid(&record->uuid);
    row.major = record->computeCapabilityMajor;
    row.minor = record->computeCapabilityMinor;
    row.sms = record->numMultiprocessors;
    row.clock_khz = record->coreClockRate;
    row.memory_bytes = (int64_t)record->globalMemorySize;
    row.memory_bytes_per_s = (int64_t)record->globalMemoryBandwidth * 1000;
    row.l2_bytes = record->l2CacheSize;
    row.copy_engines = record->numMemcpyEngines;
    row.warps_per_sm = record->maxWarpsPerMultiprocessor;
    row.blocks_per_sm = record->maxBlocksPerMultiprocessor;
    row.registers_per_sm = record->maxRegistersPerMultiprocessor;
    row.shared_per_sm = record->maxSharedMemoryPerMultiprocessor;
    row.registers_per_block = record->maxRegistersPerBlock;
    row.shared_per_block = record->maxSharedMemoryPerBlock;
    row.threads_per_block = record->maxThreadsPerBlock;
    record_row_patiently(ROW_DEVICE, &row);
}

static void convert_context(const CUpti_ActivityContext3 *record)
{
    struct context_row row = {UNKNOWN, record->contextId, record->deviceId, record->nullStreamId,
                              record->isGreenContext ? record->numMultiprocessors : UNKNOWN};
    record_row_patiently(ROW_CONTEXT, &row);
}

static void convert_stream(const CUpti_ActivityStream *record)
{
    if (agent.origin == ORIGIN_ATTACH && window_has_ended()) /* It may be one of ours, and has no work. */
        return;
    struct stream_row row = {record->streamId, record->contextId, -(int32_t)record->priority,
                             record->flag & CUPTI_ACTIVITY_STREAM_CREATE_MASK};
    record_row_patiently(ROW_STREAM, &row);
}

void convert_record(const CUpti_Activity *record)
{
    const void *any = record;
    /* A dormant CUPTI may still deliver while the light engine records. */
    if (!atomic_load_explicit(&record_ring, memory_order_relaxed) || agent.settings.light)
        return;
    switch (record->kind) {
    case CUPTI_ACTIVITY_KIND_KERNEL:
    case CUPTI_ACTIVITY_KIND_CONCURRENT_KERNEL:
        convert_kernel(any);
        break;
    case CUPTI_ACTIVITY_KIND_MEMCPY:
        convert_copy(any);
        break;
    case CUPTI_ACTIVITY_KIND_MEMCPY2:
        convert_peer_copy(any);
        break;
    case CUPTI_ACTIVITY_KIND_MEMSET:
        convert_memset(any);
        break;
    case CUPTI_ACTIVITY_KIND_MEMORY2:
        convert_memory(any);
        return;
    case CUPTI_ACTIVITY_KIND_UNIFIED_MEMORY_COUNTER:
        convert_unified(any);
        return;
    case CUPTI_ACTIVITY_KIND_OVERHEAD:
        convert_overhead(any);
        return;
    case CUPTI_ACTIVITY_KIND_DEVICE:
        convert_device(any);
        return;
    case CUPTI_ACTIVITY_KIND_CONTEXT:
        convert_context(any);
        atomic_fetch_add(&counts.contexts, 1);
        return;
    case CUPTI_ACTIVITY_KIND_STREAM:
        convert_stream(any);
        return;
    case CUPTI_ACTIVITY_KIND_NVLINK:
        topology_record_nvlink(any);
        return;
    default:
        return;
    }
    atomic_fetch_add_explicit(&counts.records, 1, memory_order_relaxed);
}

bool convert_is_timed_work(const CUpti_Activity *record)
{
    const void *any = record;
    switch (record->kind) {
    case CUPTI_ACTIVITY_KIND_KERNEL:
    case CUPTI_ACTIVITY_KIND_CONCURRENT_KERNEL:
        return ((const CUpti_ActivityKernel10 *)any)->end;
    case CUPTI_ACTIVITY_KIND_MEMCPY:
    case CUPTI_ACTIVITY_KIND_MEMCPY2:
        return ((const CUpti_ActivityMemcpy6 *)any)->end;
    case CUPTI_ACTIVITY_KIND_MEMSET:
        return ((const CUpti_ActivityMemset4 *)any)->end;
    default:
        return false;
    }
}

void convert_pending(const CUpti_Activity *record, CUpti_ActivityKind kind)
{
    const CUpti_ActivityKernel10 *kernel = (const void *)record;
    if (kind != CUPTI_ACTIVITY_KIND_CONCURRENT_KERNEL || !kernel->graphId)
        return;
    struct work_row work = WORK_OF(kernel);
    if (!origins_apply(&work, false))
        return;
    struct launch_row row = {work.correlation, LAUNCH_NODE, record_string(kernel->name),
                             work.context,     work.stream, work.node,
                             work.range,       work.stack};
    record_row_patiently(ROW_LAUNCH, &row);
}

struct convert_counts convert_counts(void)
{
    return (struct convert_counts){atomic_load(&counts.single_kernels), atomic_load(&counts.records),
                                   atomic_load(&counts.contexts), atomic_load(&counts.last_timed)};
}

void convert_reset(void)
{
    atomic_store(&counts.single_kernels, 0);
    atomic_store(&counts.records, 0);
    atomic_store(&counts.contexts, 0);
    atomic_store(&counts.last_timed, 0);
    atomic_store(&said_serial, false);
}
