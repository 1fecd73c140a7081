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
    bool is_laid; /* Some replays have been given the nodes that were known then. */
    struct node_list nodes[NODE_KIND_COUNT];
};

/* Zero-initialise it. */
struct graphs {
    struct idmap numbers;
    struct idmap known_nodes; /* Twice the place in its list, plus 1 if it has been seen. */
    VEC(struct graph) all;
    int64_t bytes;
    bool outgrown; /* A graph that is laid has gained a node. */
};

/* The kind of row that each kind of node gives. */
extern const enum row_kind graphs_row_kinds[NODE_KIND_COUNT];

/* New if need be. It stays in place until the next is added. */
struct graph *graphs_get(struct graphs *graphs, int64_t id);
/* Each adds a node, unless it is known: as listed, or as seen in a replay whose nodes were timed. That tells
 * more, and so takes the place of a listing. */
void graphs_add_listed(struct graphs *graphs, const struct node_row *node);
void graphs_add_seen(struct graphs *graphs, enum row_kind kind, const void *row);
/* Adds the nodes that `from` has for the graphs that are known here. */
void graphs_add_from(struct graphs *graphs, const struct graphs *from);
/* Empty if the graph's nodes are not known. */
const struct node_list *graphs_nodes(const struct graphs *graphs, int64_t id, enum row_kind kind);
void graphs_free(struct graphs *graphs);
