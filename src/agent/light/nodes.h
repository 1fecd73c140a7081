/* The kernels, copies and memsets of a graph, as node rows. */
#pragma once

#include "format/schema.h"

#include <cuda.h>

/* What a node with these parameters does, apart from its ids and origin. False for one that is no such work.
 */
bool nodes_describe(CUgraphNodeType type, const void *parameters, struct node_row *row);
/* Visits each, in child graphs too. False if they cannot be known, as with a conditional node. */
bool nodes_each(CUgraph graph, void (*visit)(void *context, CUgraphNode node, struct node_row *row),
                void *context);
