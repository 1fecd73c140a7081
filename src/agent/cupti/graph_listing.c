#include "agent/cupti/graph_listing.h"

#include "agent/cupti/origins.h"
#include "agent/session/record.h"

static void describe_kernel(struct node_row *node, const struct kernel_row *kernel)
{
    node->kind = NODE_KERNEL;
    node->name = kernel->name;
    node->grid = counted_grid((uint32_t)kernel->grid_x, (uint32_t)kernel->grid_y, (uint32_t)kernel->grid_z);
    node->block = counted_block((uint32_t)kernel->block_x, (uint32_t)kernel->block_y,
                                (uint32_t)kernel->block_z, (uint32_t)kernel->dynamic_shared);
}

void graph_listing_see(enum row_kind kind, const void *row)
{
    const struct work_row *work = row;
    const struct copy_row *copy = row;
    struct node_row node;
    if (!origins_lists_nodes(work))
        return;
    row_clear(&node);
    node.graph = work->graph;
    node.node = work->node;
    node.name = 0;
    node.capture_range = work->capture_range;
    node.stack = work->stack;
    if (kind == ROW_KERNEL) {
        describe_kernel(&node, row);
    } else if (kind == ROW_COPY) {
        node.kind = NODE_COPY;
        node.bytes = copy->bytes;
        node.copy_kind = copy->kind;
    } else {
        node.kind = NODE_MEMSET;
        node.bytes = ((const struct memset_row *)row)->bytes;
    }
    record_row_patiently(ROW_NODE, &node);
}
