/* The collectives that were captured into graph nodes, kept until those graphs are made executable.
 *
 * An engine knows a node by a key of its choice. The newest 65,536 collectives are kept. */
#pragma once

#include "format/schema.h"

/* Adds one to those of the node. A node's come one after another, with `member` counting from 0. */
void graph_members_add(uint64_t key, const struct collective_node_row *row);
/* The node has become one of an executable graph, whose replays will have this id for it. */
void graph_members_record(uint64_t key, int64_t node);
/* The same for a clone, which is also a node that can be cloned again. */
void graph_members_clone(uint64_t key, uint64_t clone);
