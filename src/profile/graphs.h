/* What the graphs hold that were replayed without a row for each node. For this folder's own use. */
#pragma once

#include "base/alloc.h"
#include "base/idmap.h"
#include "format/schema.h"

/* The rows that a replay would have for its nodes of one kind, but for what the replay itself says. */
struct node_list {
    VEC(int64_t) values;
    size_t count;
};

struct graph {
    int64_t id, replays;
    struct node_list nodes[NODE_KIND_COUNT];
};

/* Zero-initialise it. */
struct graphs {
    struct idmap numbers, known_nodes;
    VEC(struct graph) all;
    int64_t bytes;
};

/* The kind of row that each kind of node gives. */
extern const enum row_kind graphs_row_kinds[NODE_KIND_COUNT];

/* New if need be. It stays in place until the next is added. */
struct graph *graphs_get(struct graphs *graphs, int64_t id);
/* Each adds a node, unless it is known: as listed, or as seen in a replay whose nodes were timed. */
void graphs_add_listed(struct graphs *graphs, const struct node_row *node);
void graphs_add_seen(struct graphs *graphs, enum row_kind kind, const void *row);
/* Empty if the graph's nodes are not known. */
const struct node_list *graphs_nodes(const struct graphs *graphs, int64_t id, enum row_kind kind);
void graphs_free(struct graphs *graphs);
