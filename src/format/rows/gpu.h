/* Rows for work on a GPU, and for the objects that it runs on. See schema.h for the notation. */
#pragma once

/* Values that CUPTI also has keep CUPTI's numbers. */
enum copy_kind {
    COPY_UNKNOWN,
    COPY_HTOD,
    COPY_DTOH,
    COPY_HTOA,
    COPY_ATOH,
    COPY_ATOA,
    COPY_ATOD,
    COPY_DTOA,
    COPY_DTOD,
    COPY_HTOH,
    COPY_PTOP,
    COPY_KIND_COUNT
};
#define COPY_KIND_LABELS \
    "unknown", "HtoD", "DtoH", "HtoA", "AtoH", "AtoA", "AtoD", "DtoA", "DtoD", "HtoH", "PtoP"

enum memory_kind {
    MEMORY_UNKNOWN,
    MEMORY_PAGEABLE,
    MEMORY_PINNED,
    MEMORY_DEVICE,
    MEMORY_ARRAY,
    MEMORY_MANAGED,
    MEMORY_DEVICE_STATIC,
    MEMORY_MANAGED_STATIC
};
#define MEMORY_KIND_LABELS \
    "unknown", "pageable", "pinned", "device", "array", "managed", "device_static", "managed_static"

enum unified_kind {
    UNIFIED_UNKNOWN,
    UNIFIED_HTOD,
    UNIFIED_DTOH,
    UNIFIED_CPU_FAULT,
    UNIFIED_GPU_FAULT,
    UNIFIED_THRASHING,
    UNIFIED_THROTTLING,
    UNIFIED_REMOTE_MAP,
    UNIFIED_DTOD
};
#define UNIFIED_KIND_LABELS \
    "unknown", "HtoD", "DtoH", "cpu_fault", "gpu_fault", "thrashing", "throttling", "remote_map", "DtoD"

enum work_flag {
    WORK_ASYNC = 1,        /* A copy or memset that the host did not wait for. */
    WORK_SERIALISED = 2,   /* The profiler kept other kernels from running beside it. */
    WORK_DISTURBED = 4,    /* Counter collection changed its time: leave it out of timing statistics. */
    WORK_UNFINISHED = 8,   /* Issued, and not known to have finished. It has no times. */
    WORK_FROM_DEVICE = 16, /* A kernel that another kernel launched. */
    WORK_COUNTED = 32,     /* Left out of the timed sample on purpose. It has no times. */
};

/* Kernels, copies and memsets begin with these columns, so that one loop serves all: see work_row. */
/* clang-format off */
#define WORK_COLUMNS(C, E) \
    C(start, TIME, "when it began on the GPU; unknown if it was not timed") \
    C(end, END, "when it ended") \
    C(correlation, SERIAL, "the API call that issued it; all nodes of a graph launch share one", .role = HOLDS_CORRELATION) \
    C(device, INT, "device id", .role = HOLDS_DEVICE) \
    C(context, INT, "context id") \
    C(stream, INT, "stream id", .role = HOLDS_STREAM) \
    C(graph, INT, "graph id; unknown outside a graph") \
    C(node, SERIAL, "graph node id; unknown outside a graph") \
    C(range, FRAME, "innermost NVTX range around the issuing call", .role = HOLDS_RANGE) \
    C(capture_range, FRAME, "innermost NVTX range around the call that made a graph node", .role = HOLDS_CAPTURE_RANGE) \
    C(stack, FRAME, "innermost stack frame of the issuing call, or of a graph node's capture") \
    C(flags, INT, "sum of 1 asynchronous, 2 serialised, 4 disturbed by counter collection, 8 unfinished, 16 launched by a kernel, 32 counted and not timed on purpose", .role = HOLDS_DETAIL)

#define KERNEL_COLUMNS(C, E) \
    WORK_COLUMNS(C, E) \
    C(name, STRING, "symbol, as mangled", .role = HOLDS_KERNEL) \
    C(grid_x, INT, "blocks along x", .role = HOLDS_DETAIL) \
    C(grid_y, INT, "blocks along y", .role = HOLDS_DETAIL) \
    C(grid_z, INT, "blocks along z", .role = HOLDS_DETAIL) \
    C(block_x, INT, "threads of a block along x", .role = HOLDS_DETAIL) \
    C(block_y, INT, "threads of a block along y", .role = HOLDS_DETAIL) \
    C(block_z, INT, "threads of a block along z", .role = HOLDS_DETAIL) \
    C(registers, INT, "registers per thread") \
    C(static_shared, INT, "static shared memory per block, bytes", .unit = VALUE_BYTES) \
    C(dynamic_shared, INT, "dynamic shared memory per block, bytes", .unit = VALUE_BYTES) \
    C(shared_executed, INT, "shared memory that the driver set aside per SM, bytes", .unit = VALUE_BYTES, .role = HOLDS_DETAIL) \
    C(local_memory, INT, "local memory per thread, bytes", .unit = VALUE_BYTES) \
    C(cache_config, INT, "cache preference: requested + 16 * executed", .role = HOLDS_DETAIL) \
    C(queued, TIME, "when it entered the command buffer, if latency timestamps were on") \
    C(submitted, END, "when that buffer went to the GPU") \
    C(occupancy, REAL, "theoretical occupancy, where an imported file states it", .role = HOLDS_DETAIL) \
    C(carveout, INT, "the share of an SM's shared memory that the kernel asked for, in percent, if it asked") \
    C(cluster_blocks, INT, "blocks of a cluster, if it was launched in clusters") \
    C(active_clusters, INT, "most of those clusters that the GPU holds at once") \
    C(overlap_ns, INT, "how much of its time the kernel before it on its stream was still running; readers work it out", .unit = VALUE_NS, .role = HOLDS_DETAIL) \
    SAMPLING_COLUMNS(C, E)

#define COPY_COLUMNS(C, E) \
    WORK_COLUMNS(C, E) \
    C(bytes, INT, "bytes copied", .unit = VALUE_BYTES) \
    E(kind, COPY_KIND, "direction") \
    E(source_kind, MEMORY_KIND, "memory read") \
    E(target_kind, MEMORY_KIND, "memory written") \
    C(source_device, INT, "device read, for a peer copy") \
    C(source_context, INT, "context read, for a peer copy") \
    C(target_device, INT, "device written, for a peer copy") \
    C(target_context, INT, "context written, for a peer copy") \
    C(copies, INT, "how many copies it stands for, if it is a batch of several") \
    SAMPLING_COLUMNS(C, E)

#define MEMSET_COLUMNS(C, E) \
    WORK_COLUMNS(C, E) \
    C(bytes, INT, "bytes set", .unit = VALUE_BYTES) \
    C(value, INT, "value written") \
    E(memory_kind, MEMORY_KIND, "memory written") \
    SAMPLING_COLUMNS(C, E)

#define UNIFIED_COLUMNS(C, E) \
    C(start, TIME, "when it began") \
    C(end, END, "when it ended; unknown for an instant") \
    E(kind, UNIFIED_KIND, "what happened") \
    C(value, INT, "bytes moved, fault groups, or the faulting instruction's address") \
    C(address, ADDRESS, "address of the page") \
    C(source, INT, "source device; for a fault, the kind of access") \
    C(target, INT, "target device") \
    C(stream, INT, "stream id", .role = HOLDS_STREAM) \
    C(flags, INT, "CUPTI's cause or flags for this kind", .role = HOLDS_DETAIL) \
    C(processors, INT, "for thrashing, a bit for each device involved")

#define DEVICE_COLUMNS(C, E) \
    C(id, INT, "device id") \
    C(name, STRING, "product name") \
    C(uuid, STRING, "UUID, as 32 hexadecimal digits") \
    C(major, INT, "compute capability, major") \
    C(minor, INT, "compute capability, minor") \
    C(sms, INT, "multiprocessors") \
    C(clock_khz, INT, "SM clock") \
    C(memory_bytes, INT, "global memory", .unit = VALUE_BYTES) \
    C(memory_bytes_per_s, INT, "peak bandwidth of global memory", .unit = VALUE_BYTES_PER_S) \
    C(l2_bytes, INT, "L2 cache", .unit = VALUE_BYTES) \
    C(copy_engines, INT, "copy engines") \
    C(warps_per_sm, INT, "most resident warps on an SM") \
    C(blocks_per_sm, INT, "most resident blocks on an SM") \
    C(registers_per_sm, INT, "registers of an SM") \
    C(shared_per_sm, INT, "shared memory of an SM, bytes", .unit = VALUE_BYTES) \
    C(registers_per_block, INT, "most registers of a block") \
    C(shared_per_block, INT, "most shared memory of a block without opting in, bytes", .unit = VALUE_BYTES) \
    C(threads_per_block, INT, "most threads of a block")

#define CONTEXT_COLUMNS(C, E) \
    C(time, TIME, "when it was first seen") \
    C(id, INT, "context id") \
    C(device, INT, "device id", .role = HOLDS_DEVICE) \
    C(null_stream, INT, "id of its default stream") \
    C(sms, INT, "the multiprocessors of a green context")

#define STREAM_COLUMNS(C, E) \
    C(id, INT, "stream id") \
    C(context, INT, "context id") \
    C(urgency, INT, "CUDA's priority, negated: 0 is the default and higher runs first") \
    C(flags, INT, "1 blocking, 2 non-blocking, 3 the default stream")

#define GRID_COLUMNS(C, E) \
    C(kernel, SERIAL, "the kernel row that it describes, counted from 0 as stored") \
    C(id, SERIAL, "grid id; negative for a kernel that another launched") \
    C(parent, SERIAL, "the launching kernel's grid id") \
    C(parent_x, INT, "the launching block, along x") \
    C(parent_y, INT, "the launching block, along y") \
    C(parent_z, INT, "the launching block, along z")

#define NVLINK_COLUMNS(C, E) \
    C(uuid, STRING, "UUID of the GPU at one end; none for a CPU") \
    C(peer_uuid, STRING, "the same for the other end") \
    C(ports, STRING, "ports at the first end, as a list") \
    C(peer_ports, STRING, "ports at the other end") \
    C(links, INT, "physical links") \
    C(bytes_per_s, INT, "bandwidth", .unit = VALUE_BYTES_PER_S) \
    C(flags, INT, "sum of 2 peer access, 4 system memory access, 8 peer atomics, 16 system memory atomics")

#define PCIE_COLUMNS(C, E) \
    C(device, INT, "device id of a GPU; unknown for a bridge", .role = HOLDS_DEVICE) \
    C(domain, INT, "PCI domain") \
    C(upstream_bus, INT, "the bus towards the host") \
    C(secondary_bus, INT, "the bus behind a bridge")
/* clang-format on */
