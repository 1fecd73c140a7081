#include "agent/light/nodes.h"

#include "agent/events/api.h"
#include "agent/light/functions.h"
#include "agent/light/transfer.h"

#include <stdlib.h>

#define DEEPEST_CHILD 16

bool nodes_describe(CUgraphNodeType type, const void *parameters, struct node_row *row)
{
    row_clear(row);
    row->name = row->capture_range = row->stack = 0;
    if (type == CU_GRAPH_NODE_TYPE_KERNEL) {
        const CUDA_KERNEL_NODE_PARAMS *kernel = parameters;
        row->kind = NODE_KERNEL;
        row->name = functions_name(kernel->func ? kernel->func : (CUfunction)kernel->kern);
        row->grid = counted_grid(kernel->gridDimX, kernel->gridDimY, kernel->gridDimZ);
        row->block =
            counted_block(kernel->blockDimX, kernel->blockDimY, kernel->blockDimZ, kernel->sharedMemBytes);
    } else if (type == CU_GRAPH_NODE_TYPE_MEMCPY) {
        struct transfer transfer = transfer_of_3d(parameters);
        row->kind = NODE_COPY;
        row->bytes = transfer.bytes;
        row->copy_kind = transfer_kind(&transfer);
    } else if (type == CU_GRAPH_NODE_TYPE_MEMSET) {
        const CUDA_MEMSET_NODE_PARAMS *set = parameters;
        row->kind = NODE_MEMSET;
        row->bytes = (int64_t)(set->width * set->elementSize) * max64((int64_t)set->height, 1);
    }
    return row->kind != UNKNOWN;
}

struct walk {
    void (*visit)(void *context, CUgraphNode node, struct node_row *row);
    void *context;
};

static bool walk_graph(const struct walk *walk, CUgraph graph, int depth);

static bool walk_node(const struct walk *walk, CUgraphNode node, int depth)
{
    union {
        CUDA_KERNEL_NODE_PARAMS kernel;
        CUDA_MEMCPY3D copy;
        CUDA_MEMSET_NODE_PARAMS set;
    } parameters;
    CUgraphNodeType type;
    CUgraph child;
    struct node_row row;
    if (api.cuGraphNodeGetType(node, &type) != CUDA_SUCCESS || type == CU_GRAPH_NODE_TYPE_CONDITIONAL)
        return false;
    if (type == CU_GRAPH_NODE_TYPE_GRAPH)
        return depth < DEEPEST_CHILD && api.cuGraphChildGraphNodeGetGraph &&
               api.cuGraphChildGraphNodeGetGraph(node, &child) == CUDA_SUCCESS &&
               walk_graph(walk, child, depth + 1);
    CUresult result =
        type == CU_GRAPH_NODE_TYPE_KERNEL   ? api.cuGraphKernelNodeGetParams(node, &parameters.kernel)
        : type == CU_GRAPH_NODE_TYPE_MEMCPY ? api.cuGraphMemcpyNodeGetParams(node, &parameters.copy)
        : type == CU_GRAPH_NODE_TYPE_MEMSET ? api.cuGraphMemsetNodeGetParams(node, &parameters.set)
                                            : CUDA_SUCCESS;
    if (result == CUDA_SUCCESS && nodes_describe(type, &parameters, &row))
        walk->visit(walk->context, node, &row);
    return result == CUDA_SUCCESS;
}

static bool walk_graph(const struct walk *walk, CUgraph graph, int depth)
{
    size_t count = 0;
    if (api.cuGraphGetNodes(graph, NULL, &count) != CUDA_SUCCESS)
        return false;
    CUgraphNode *nodes = calloc(count + 1, sizeof(CUgraphNode));
    bool known = nodes && (!count || api.cuGraphGetNodes(graph, nodes, &count) == CUDA_SUCCESS);
    for (size_t i = 0; known && i < count; i++)
        known = walk_node(walk, nodes[i], depth);
    free(nodes);
    return known;
}

bool nodes_each(CUgraph graph, void (*visit)(void *context, CUgraphNode node, struct node_row *row),
                void *context)
{
    struct manners manners = api_begin();
    bool known = walk_graph(&(struct walk){visit, context}, graph, 0);
    api_end(manners);
    return known;
}
