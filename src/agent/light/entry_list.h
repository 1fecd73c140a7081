/* The entry points that the light engine follows. Those that a driver lacks are left out.
 *
 * E(function, suffix, flags, follow, members...) is one; see struct entry. PTSZ and PTDS give a function's
 * plain form and the one for per-thread streams. Names lack their "cu", or cuda.h would rename them. */
#pragma once

/* clang-format off */
#define BOTH(E, name, version, ending, flags, ...) \
    E(name, version, flags, __VA_ARGS__) E(name, version##ending, (flags) | ENTRY_PER_THREAD, __VA_ARGS__)
#define PTSZ(E, name, version, ...) BOTH(E, name, version, _ptsz, __VA_ARGS__)
#define PTDS(E, name, version, ...) BOTH(E, name, version, _ptds, __VA_ARGS__)

#define LAUNCH_ENTRIES(E) \
    PTSZ(E, LaunchKernel, , 0, launches_follow) \
    PTSZ(E, LaunchKernelEx, , 0, launches_follow, .form = LAUNCH_CONFIGURED) \
    PTSZ(E, LaunchCooperativeKernel, , 0, launches_follow) \
    E(LaunchCooperativeKernelMultiDevice, , 0, launches_follow_many_devices) \
    E(Launch, , 0, launches_follow_old) \
    E(LaunchGrid, , 0, launches_follow_old, .form = 2) \
    E(LaunchGridAsync, , 0, launches_follow_old, .stream = 4, .form = 2)

#define SILENT (ENTRY_ALWAYS | ENTRY_UNLISTED)
#define GRAPH_ENTRIES(E) \
    PTSZ(E, GraphLaunch, , 0, graphs_follow_launch, .stream = 2) \
    E(GraphInstantiate, , ENTRY_ALWAYS, graphs_follow_instantiate) \
    E(GraphInstantiate, _v2, ENTRY_ALWAYS, graphs_follow_instantiate) \
    E(GraphInstantiateWithFlags, , ENTRY_ALWAYS, graphs_follow_instantiate) \
    PTSZ(E, GraphInstantiateWithParams, , ENTRY_ALWAYS, graphs_follow_instantiate) \
    E(GraphExecUpdate, , ENTRY_ALWAYS, graphs_follow_update) \
    E(GraphExecUpdate, _v2, ENTRY_ALWAYS, graphs_follow_update) \
    E(GraphExecKernelNodeSetParams, , SILENT, graphs_follow_change, .form = CU_GRAPH_NODE_TYPE_KERNEL) \
    E(GraphExecKernelNodeSetParams, _v2, SILENT, graphs_follow_change, .form = CU_GRAPH_NODE_TYPE_KERNEL) \
    E(GraphExecMemcpyNodeSetParams, , SILENT, graphs_follow_change, .form = CU_GRAPH_NODE_TYPE_MEMCPY) \
    E(GraphExecMemsetNodeSetParams, , SILENT, graphs_follow_change, .form = CU_GRAPH_NODE_TYPE_MEMSET) \
    E(GraphExecChildGraphNodeSetParams, , SILENT, graphs_follow_change, .form = GRAPHS_ANY_CHANGE) \
    E(GraphExecNodeSetParams, , SILENT, graphs_follow_change, .form = GRAPHS_ANY_CHANGE) \
    E(GraphNodeSetEnabled, , SILENT, graphs_follow_change, .form = GRAPHS_ANY_CHANGE) \
    E(GraphExecDestroy, , SILENT, graphs_follow_destroy)

#define COPY(E, name, source, target, bytes) \
    PTDS(E, name, _v2, 0, copies_follow, .form = COPY_FORM(source, target), .size = (bytes))
#define COPY_TWICE(E, name, source, target, bytes) \
    COPY(E, name, source, target, bytes) \
    PTSZ(E, name##Async, _v2, 0, copies_follow, .stream = (bytes) + 1, .form = COPY_FORM(source, target), .size = (bytes))
#define SET(E, bits) \
    PTDS(E, MemsetD##bits, _v2, 0, copies_follow_set, .form = (bits) / 8) \
    PTSZ(E, MemsetD##bits##Async, , 0, copies_follow_set, .stream = 4, .form = (bits) / 8) \
    PTDS(E, MemsetD2D##bits, _v2, 0, copies_follow_set_2d, .form = (bits) / 8) \
    PTSZ(E, MemsetD2D##bits##Async, , 0, copies_follow_set_2d, .stream = 6, .form = (bits) / 8)
#define COPY_ENTRIES(E) \
    PTDS(E, Memcpy, , 0, copies_follow, .form = COPY_FORM(UNIFIED, UNIFIED), .size = 3) \
    PTSZ(E, MemcpyAsync, , 0, copies_follow, .stream = 4, .form = COPY_FORM(UNIFIED, UNIFIED), .size = 3) \
    PTSZ(E, MemcpyWithAttributesAsync, , 0, copies_follow, .stream = 5, .form = COPY_FORM(UNIFIED, UNIFIED), .size = 3) \
    COPY_TWICE(E, MemcpyHtoD, HOST, DEVICE, 3) COPY_TWICE(E, MemcpyDtoH, DEVICE, HOST, 3) \
    COPY_TWICE(E, MemcpyDtoD, DEVICE, DEVICE, 3) \
    COPY_TWICE(E, MemcpyHtoA, HOST, ARRAY, 4) COPY_TWICE(E, MemcpyAtoH, ARRAY, HOST, 4) \
    COPY(E, MemcpyDtoA, DEVICE, ARRAY, 4) COPY(E, MemcpyAtoD, ARRAY, DEVICE, 4) COPY(E, MemcpyAtoA, ARRAY, ARRAY, 5) \
    PTDS(E, MemcpyPeer, , 0, copies_follow_peers, .size = 5) \
    PTSZ(E, MemcpyPeerAsync, , 0, copies_follow_peers, .stream = 6, .size = 5) \
    PTDS(E, Memcpy2D, _v2, 0, copies_follow_2d) PTDS(E, Memcpy2DUnaligned, _v2, 0, copies_follow_2d) \
    PTSZ(E, Memcpy2DAsync, _v2, 0, copies_follow_2d, .stream = 2) \
    PTDS(E, Memcpy3D, _v2, 0, copies_follow_3d) PTSZ(E, Memcpy3DAsync, _v2, 0, copies_follow_3d, .stream = 2) \
    PTDS(E, Memcpy3DPeer, , 0, copies_follow_3d) PTSZ(E, Memcpy3DPeerAsync, , 0, copies_follow_3d, .stream = 2) \
    PTSZ(E, MemcpyBatchAsync, , 0, copies_follow_batch, .stream = 9) \
    PTSZ(E, MemcpyBatchAsync, _v2, 0, copies_follow_batch, .stream = 8) \
    PTSZ(E, Memcpy3DBatchAsync, , 0, copies_follow_operations, .stream = 5, .form = 1) \
    PTSZ(E, Memcpy3DBatchAsync, _v2, 0, copies_follow_operations, .stream = 4, .form = 1) \
    PTSZ(E, Memcpy3DWithAttributesAsync, , 0, copies_follow_operations, .stream = 3) \
    SET(E, 8) SET(E, 16) SET(E, 32)

#define SYNC_ENTRIES(E) \
    E(CtxSynchronize, , 0, syncs_follow, .form = SYNC_CONTEXT) \
    E(CtxSynchronize, _v2, 0, syncs_follow, .form = SYNC_CONTEXT, .size = 1) \
    PTSZ(E, StreamSynchronize, , 0, syncs_follow, .stream = 1, .form = SYNC_STREAM) \
    E(EventSynchronize, , 0, syncs_follow, .form = SYNC_EVENT, .size = 1) \
    PTSZ(E, StreamWaitEvent, , 0, syncs_follow, .stream = 1, .form = SYNC_STREAM_WAIT, .size = 2) \
    PTSZ(E, EventRecord, , 0, syncs_follow, .stream = 2, .form = SYNC_EVENT_RECORD, .size = 1) \
    PTSZ(E, EventRecordWithFlags, , 0, syncs_follow, .stream = 2, .form = SYNC_EVENT_RECORD, .size = 1)

#define MEMORY_ENTRIES(E) \
    E(MemAlloc, _v2, ENTRY_ALWAYS, memory_follow_allocation, .form = MEMORY_DEVICE) \
    E(MemAllocPitch, _v2, ENTRY_ALWAYS, memory_follow_pitched, .form = MEMORY_DEVICE) \
    E(MemAllocManaged, , ENTRY_ALWAYS, memory_follow_allocation, .form = MEMORY_MANAGED) \
    E(MemAllocHost, _v2, ENTRY_ALWAYS, memory_follow_allocation, .form = MEMORY_PINNED) \
    E(MemHostAlloc, , ENTRY_ALWAYS, memory_follow_allocation, .form = MEMORY_PINNED) \
    E(MemCreate, , ENTRY_ALWAYS, memory_follow_physical, .form = MEMORY_DEVICE) \
    PTSZ(E, MemAllocAsync, , ENTRY_ALWAYS, memory_follow_allocation, .stream = 3, .form = MEMORY_DEVICE) \
    PTSZ(E, MemAllocFromPoolAsync, , ENTRY_ALWAYS, memory_follow_allocation, .stream = 4, .form = MEMORY_DEVICE) \
    E(MemFree, _v2, ENTRY_ALWAYS, memory_follow_release, .form = MEMORY_DEVICE) \
    E(MemFreeHost, , ENTRY_ALWAYS, memory_follow_release, .form = MEMORY_PINNED) \
    E(MemRelease, , ENTRY_ALWAYS, memory_follow_release, .form = MEMORY_DEVICE) \
    PTSZ(E, MemFreeAsync, , ENTRY_ALWAYS, memory_follow_release, .stream = 2, .form = MEMORY_DEVICE)

#define GUARD (ENTRY_ALWAYS | ENTRY_GUARD)
#define CONTEXT_END(E, name, flags, doomed) \
    E(name, , flags, lifetimes_follow_context, .form = (doomed)) E(name, _v2, flags, lifetimes_follow_context, .form = (doomed))
#define LIFETIME_ENTRIES(E) \
    CONTEXT_END(E, CtxDestroy, GUARD, DOOMED_CONTEXT) \
    CONTEXT_END(E, DevicePrimaryCtxReset, GUARD, DOOMED_DEVICE) \
    CONTEXT_END(E, DevicePrimaryCtxRelease, GUARD | ENTRY_UNLISTED, DOOMED_DEVICE) \
    E(CtxDetach, , GUARD | ENTRY_UNLISTED, lifetimes_follow_context, .form = DOOMED_CONTEXT) \
    E(GreenCtxDestroy, , GUARD | ENTRY_UNLISTED, lifetimes_follow_context, .form = DOOMED_OTHER) \
    E(ModuleUnload, , SILENT, lifetimes_follow_unload) E(LibraryUnload, , SILENT, lifetimes_follow_unload) \
    E(StreamCreate, , SILENT, lifetimes_follow_new_stream) E(StreamCreateWithPriority, , SILENT, lifetimes_follow_new_stream) \
    E(GreenCtxStreamCreate, , SILENT, lifetimes_follow_new_stream) \
    E(StreamDestroy, , SILENT, lifetimes_follow_stream) E(StreamDestroy, _v2, SILENT, lifetimes_follow_stream) \
    PTSZ(E, StreamBeginCapture, , ENTRY_ALWAYS, lifetimes_follow_stream) \
    PTSZ(E, StreamBeginCapture, _v2, ENTRY_ALWAYS, lifetimes_follow_stream) \
    PTSZ(E, StreamBeginCaptureToGraph, , ENTRY_ALWAYS, lifetimes_follow_stream) \
    PTSZ(E, StreamBeginCaptureToCig, , ENTRY_ALWAYS, lifetimes_follow_stream) \
    E(ProfilerStart, , ENTRY_ALWAYS, lifetimes_follow_profiler, .form = 1) \
    E(ProfilerStop, , ENTRY_ALWAYS, lifetimes_follow_profiler)

/* Calls that can take long, or make a stream wait, and have no row but their own. */
#define OTHER_ENTRIES(E) \
    PTSZ(E, LaunchHostFunc, , 0, call_follow) PTSZ(E, LaunchHostFunc, _v2, 0, call_follow) \
    PTSZ(E, StreamAddCallback, , 0, call_follow) PTSZ(E, StreamEndCapture, , 0, call_follow) \
    PTSZ(E, StreamWaitValue32, _v2, 0, call_follow) PTSZ(E, StreamWaitValue64, _v2, 0, call_follow) \
    PTSZ(E, StreamWriteValue32, _v2, 0, call_follow) PTSZ(E, StreamWriteValue64, _v2, 0, call_follow) \
    PTSZ(E, StreamBatchMemOp, _v2, 0, call_follow) PTSZ(E, GraphUpload, , 0, call_follow) \
    PTSZ(E, WaitExternalSemaphoresAsync, , 0, call_follow) PTSZ(E, SignalExternalSemaphoresAsync, , 0, call_follow) \
    PTSZ(E, MemPrefetchAsync, , 0, call_follow) PTSZ(E, MemPrefetchAsync, _v2, 0, call_follow) \
    E(MemHostRegister, _v2, 0, call_follow) E(MemHostUnregister, , 0, call_follow) \
    E(MemMap, , 0, call_follow) E(MemUnmap, , 0, call_follow) E(MemSetAccess, , 0, call_follow) \
    E(ArrayCreate, _v2, 0, call_follow) E(Array3DCreate, _v2, 0, call_follow) E(ArrayDestroy, , 0, call_follow) \
    E(ModuleLoad, , 0, call_follow) E(ModuleLoadData, , 0, call_follow) E(ModuleLoadDataEx, , 0, call_follow) \
    E(ModuleLoadFatBinary, , 0, call_follow) E(LibraryLoadData, , 0, call_follow) E(LibraryLoadFromFile, , 0, call_follow) \
    E(CtxCreate, _v2, 0, call_follow) E(CtxCreate, _v3, 0, call_follow) E(CtxCreate, _v4, 0, call_follow)

#define ENTRIES(E) \
    LAUNCH_ENTRIES(E) GRAPH_ENTRIES(E) COPY_ENTRIES(E) SYNC_ENTRIES(E) MEMORY_ENTRIES(E) LIFETIME_ENTRIES(E) OTHER_ENTRIES(E)
/* clang-format on */
