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
    VEC(int64_t) starts; /* Of those replays, as stored and in order. Only where CUPTI times nodes. */
    int64_t shortest_ns;
    struct node_list nodes[NODE_KIND_COUNT];
};

/* Zero-initialise it. */
struct graphs {
    struct idmap numbers, known_nodes;
    VEC(struct graph) all;
    int64_t bytes;
    bool has_starts;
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
/* A replay that is not traced can still write its nodes' ends over those of one that was. A graph never
 * overlaps itself, so such nodes outlast a whole replay, and end within a later one. This turns them into
 * nodes that were only counted. */
void graphs_drop_late_ends(const struct graphs *graphs, int64_t clock_shift, enum row_kind kind,
                           int64_t *rows, size_t count);
void graphs_free(struct graphs *graphs);
