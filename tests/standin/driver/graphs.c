/* Graphs: captured from a stream, cloned when instantiated, and run node after node. */
#include "standin.h"

#include <stdlib.h>

static _Atomic uint32_t graph_count;

static void tell(CUpti_CallbackIdResource event, CUpti_GraphData data)
{
    TELL_TOOL(resource, event, &(CUpti_ResourceData){standin_context(), .resourceDescriptor = &data});
}

void standin_add_node(CUgraph graph, const struct work *work, CUgraphNode original)
{
    CUgraphNode node = calloc(1, sizeof *node);
    node->work = *work;
    node->work.node = (uint64_t)graph->id << 32 | graph->node_count++;
    *(graph->last ? &graph->last->next : &graph->first) = node;
    graph->last = node;

    CUpti_GraphData data = {.graph = graph, .node = node, .originalNode = original};
    cuGraphNodeGetType(node, &data.nodeType);
    tell(CUPTI_CBID_RESOURCE_GRAPHNODE_CREATED, data);
    if (original)
        tell(CUPTI_CBID_RESOURCE_GRAPHNODE_CLONED, data);
}

static CUgraph new_graph(void)
{
    CUgraphExec room = calloc(1, sizeof *room);
    room->graph.id = ++graph_count;
    tell(CUPTI_CBID_RESOURCE_GRAPH_CREATED, (CUpti_GraphData){&room->graph});
    return &room->graph;
}

static CUresult begin_capture(CUstream handle, CUstreamCaptureMode mode)
{
    static _Atomic uint64_t captures;
    CUstream stream = standin_stream(standin_context(), handle);
    stream->capture = new_graph();
    stream->capture_id = ++captures;
    standin.global_captures += stream->captures_globally = mode == CU_STREAM_CAPTURE_MODE_GLOBAL;
    if (stream->context->captures)
        ++*stream->context->captures;
    return CUDA_SUCCESS;
}

ENTRY(cuStreamBeginCapture_v2, CUstream stream, CUstreamCaptureMode mode)
{
    DRIVER(cuStreamBeginCapture_v2, begin_capture(stream, mode), stream, mode);
}

static CUresult end_capture(CUstream handle, CUgraph *graph)
{
    CUstream stream = standin_stream(standin_context(), handle);
    *graph = stream->capture;
    stream->capture = NULL;
    standin.global_captures -= stream->captures_globally;
    if (stream->context->captures)
        --*stream->context->captures;
    return CUDA_SUCCESS;
}

ENTRY(cuStreamEndCapture, CUstream stream, CUgraph *graph)
{
    DRIVER(cuStreamEndCapture, end_capture(stream, graph), stream, graph);
}

CUresult cuStreamIsCapturing(CUstream stream, CUstreamCaptureStatus *status)
{
    if (!standin_context() && (uintptr_t)stream <= (uintptr_t)CU_STREAM_PER_THREAD)
        return CUDA_ERROR_INVALID_CONTEXT;
    bool capturing = standin_stream(standin_context(), stream)->capture;
    *status = capturing ? CU_STREAM_CAPTURE_STATUS_ACTIVE : CU_STREAM_CAPTURE_STATUS_NONE;
    DRIVER(cuStreamIsCapturing, CUDA_SUCCESS, stream, status);
}

static CUresult instantiate(CUgraphExec *ready, CUgraph graph)
{
    CUgraph clone = new_graph();
    for (CUgraphNode node = graph->first; node; node = node->next)
        standin_add_node(clone, &node->work, node);
    *ready = (CUgraphExec)clone;
    tell(CUPTI_CBID_RESOURCE_GRAPH_CLONED, (CUpti_GraphData){clone, graph});
    tell(CUPTI_CBID_RESOURCE_GRAPHEXEC_CREATED, (CUpti_GraphData){graph, .graphExec = *ready});
    return CUDA_SUCCESS;
}

ENTRY(cuGraphInstantiateWithFlags, CUgraphExec *ready, CUgraph graph, unsigned long long flags)
{
    DRIVER(cuGraphInstantiateWithFlags, instantiate(ready, graph), ready, graph, flags);
}

static CUresult launch(CUgraphExec ready, CUstream stream)
{
    CUresult result = CUDA_SUCCESS;
    for (CUgraphNode node = ready->graph.first; node && result == CUDA_SUCCESS; node = node->next)
        result = standin_issue(stream, node->work);
    return result;
}

ENTRY(cuGraphLaunch, CUgraphExec ready, CUstream stream)
{
    DRIVER(cuGraphLaunch, launch(ready, stream), ready, stream);
}

ENTRY(cuGraphExecKernelNodeSetParams_v2, CUgraphExec ready, CUgraphNode node,
      const CUDA_KERNEL_NODE_PARAMS *params)
{
    DRIVER(cuGraphExecKernelNodeSetParams_v2, (node->work.function = params->func, CUDA_SUCCESS), ready, node,
           params);
}

/* An executable graph is destroyed as the clone inside it. */
static CUresult destroy(CUgraph graph)
{
    tell(CUPTI_CBID_RESOURCE_GRAPH_DESTROY_STARTING, (CUpti_GraphData){graph});
    for (CUgraphNode node = graph->first, next; node; node = next) {
        tell(CUPTI_CBID_RESOURCE_GRAPHNODE_DESTROY_STARTING, (CUpti_GraphData){.graph = graph, .node = node});
        next = node->next;
        free(node);
    }
    free(graph);
    return CUDA_SUCCESS;
}

CUresult cuGraphDestroy(CUgraph graph)
{
    DRIVER(cuGraphDestroy, destroy(graph), graph);
}

ENTRY(cuGraphExecDestroy, CUgraphExec ready)
{
    DRIVER(cuGraphExecDestroy, destroy(&ready->graph), ready);
}
