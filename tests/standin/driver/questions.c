/* What a tool may ask about streams, functions, pointers and graphs. */
#include "standin.h"

static _Thread_local CUcontext pushed[8];
static _Thread_local int depth;

CUresult cuCtxPushCurrent(CUcontext context)
{
    pushed[depth++] = standin_context();
    return cuCtxSetCurrent(context);
}

CUresult cuCtxPopCurrent(CUcontext *context)
{
    *context = standin_context();
    return cuCtxSetCurrent(pushed[--depth]);
}

static CUstream asked(CUstream handle)
{
    CUstream stream = standin_stream(standin_context(), handle);
    if (stream->capture)
        standin_misuse("a question spoilt a capture");
    return stream;
}

CUresult cuStreamGetId(CUstream stream, unsigned long long *id)
{
    *id = asked(stream)->id;
    return CUDA_SUCCESS;
}

CUresult cuStreamGetCtx(CUstream stream, CUcontext *context)
{
    *context = asked(stream)->context;
    return CUDA_SUCCESS;
}

CUresult cuStreamGetFlags(CUstream stream, unsigned *flags)
{
    *flags = asked(stream) == stream ? CU_STREAM_NON_BLOCKING : 0;
    return CUDA_SUCCESS;
}

CUresult cuStreamGetPriority(CUstream stream, int *priority)
{
    *priority = !asked(stream);
    return CUDA_SUCCESS;
}

CUresult cuStreamGetCaptureInfo(CUstream handle, CUstreamCaptureStatus *status, cuuint64_t *id,
                                CUgraph *graph, const CUgraphNode **last, const CUgraphEdgeData **edges,
                                size_t *count)
{
    (void)id, (void)graph, (void)edges;
    CUresult result = cuStreamIsCapturing(handle, status);
    if (result == CUDA_SUCCESS && *status == CU_STREAM_CAPTURE_STATUS_ACTIVE) {
        *last = &standin_stream(standin_context(), handle)->capture->last;
        *count = **last != NULL;
    }
    return result;
}

CUresult cuFuncGetName(const char **name, CUfunction function)
{
    *name = function->name;
    return function->is_kernel ? CUDA_ERROR_INVALID_HANDLE : CUDA_SUCCESS;
}

CUresult cuKernelGetName(const char **name, CUkernel kernel)
{
    *name = ((CUfunction)kernel)->name;
    return ((CUfunction)kernel)->is_kernel ? CUDA_SUCCESS : CUDA_ERROR_INVALID_HANDLE;
}

/* All memory is pageable, or on the device if the call says so. */
CUresult cuPointerGetAttributes(unsigned count, CUpointer_attribute *attributes, void **values,
                                CUdeviceptr address)
{
    (void)count, (void)attributes, (void)values, (void)address;
    return CUDA_SUCCESS;
}

CUresult cuGraphGetNodes(CUgraph graph, CUgraphNode *nodes, size_t *count)
{
    *count = graph->node_count;
    for (CUgraphNode node = graph->first; nodes && node; node = node->next)
        *nodes++ = node;
    return CUDA_SUCCESS;
}

CUresult cuGraphNodeGetType(CUgraphNode node, CUgraphNodeType *type)
{
    *type = node->work.function                             ? CU_GRAPH_NODE_TYPE_KERNEL
            : node->work.kind == CUPTI_ACTIVITY_KIND_MEMCPY ? CU_GRAPH_NODE_TYPE_MEMCPY
                                                            : CU_GRAPH_NODE_TYPE_MEMSET;
    return CUDA_SUCCESS;
}

CUresult cuGraphKernelNodeGetParams(CUgraphNode node, CUDA_KERNEL_NODE_PARAMS *kernel)
{
    const struct work *work = &node->work;
    *kernel = (CUDA_KERNEL_NODE_PARAMS){work->function, work->grid[0],  work->grid[1],  work->grid[2],
                                        work->block[0], work->block[1], work->block[2], work->shared_bytes};
    return CUDA_SUCCESS;
}

CUresult cuGraphMemcpyNodeGetParams(CUgraphNode node, CUDA_MEMCPY3D *copy)
{
    uint8_t kind = node->work.copy_kind;
    *copy = (CUDA_MEMCPY3D){
        .srcMemoryType = kind == CUPTI_ACTIVITY_MEMCPY_KIND_HTOD ? CU_MEMORYTYPE_HOST : CU_MEMORYTYPE_DEVICE,
        .dstMemoryType = kind == CUPTI_ACTIVITY_MEMCPY_KIND_DTOH ? CU_MEMORYTYPE_HOST : CU_MEMORYTYPE_DEVICE,
        .WidthInBytes = node->work.bytes,
        .Height = 1,
        .Depth = 1};
    return CUDA_SUCCESS;
}

CUresult cuGraphMemsetNodeGetParams(CUgraphNode node, CUDA_MEMSET_NODE_PARAMS *set)
{
    *set = (CUDA_MEMSET_NODE_PARAMS){.elementSize = 1, .width = node->work.bytes, .height = 1};
    return CUDA_SUCCESS;
}
