#include "profile/graphs.h"

#include "base/hash.h"

const enum row_kind graphs_row_kinds[NODE_KIND_COUNT] = {ROW_KERNEL, ROW_COPY, ROW_MEMSET};

static enum node_kind node_kind_of(enum row_kind kind)
{
    return kind == ROW_KERNEL ? NODE_KERNEL : kind == ROW_COPY ? NODE_COPY : NODE_MEMSET;
}

struct graph *graphs_get(struct graphs *graphs, int64_t id)
{
    size_t number = idmap_number(&graphs->numbers, id);
    if (number == graphs->all.count) {
        vec_push(&graphs->all, (struct graph){id});
        graphs->bytes += (int64_t)sizeof(struct graph);
    }
    return &graphs->all.at[number];
}

/* Where a node's row is to be kept; NULL if as much is known of it already. */
static int64_t *place_of(struct graphs *graphs, enum row_kind kind, const struct work_row *work, bool seen)
{
    int64_t ids[] = {work->graph, work->node}, key = (int64_t)hash_bytes(ids, sizeof ids, kind);
    int64_t known = idmap_get(&graphs->known_nodes, key);
    if (work->graph == UNKNOWN || (known != UNKNOWN && known % 2 >= seen))
        return NULL;
    struct graph *graph = graphs_get(graphs, work->graph);
    struct node_list *list = &graph->nodes[node_kind_of(kind)];
    size_t width = row_schemas[kind].field_count, number = (size_t)known / 2;
    if (known == UNKNOWN || number >= list->count) { /* The latter if two keys collide. */
        number = list->count++;
        graphs->bytes += (int64_t)(width * sizeof(int64_t));
        graphs->outgrown |= graph->is_laid;
    }
    idmap_put(&graphs->known_nodes, key, 2 * (int64_t)number + seen);
    return vec_reserve(&list->values, list->count * width) + number * width;
}

static void add_node(struct graphs *graphs, enum row_kind kind, const void *row, bool seen)
{
    int64_t *kept = place_of(graphs, kind, row, seen);
    if (!kept)
        return;
    memcpy(kept, row, row_schemas[kind].field_count * sizeof *kept);
    struct work_row *work = (struct work_row *)kept;
    work->start = work->end = UNKNOWN;
    work->flags = WORK_COUNTED | (work_has_flag(work, WORK_ASYNC) ? WORK_ASYNC : 0);
    row_clear((struct sampling_row *)work_sampling(kind, kept));
    struct kernel_row *kernel = (struct kernel_row *)kept;
    if (kind == ROW_KERNEL)
        kernel->queued = kernel->submitted = kernel->overlap_ns = UNKNOWN;
}

void graphs_add_seen(struct graphs *graphs, enum row_kind kind, const void *row)
{
    add_node(graphs, kind, row, true);
}

void graphs_add_listed(struct graphs *graphs, const struct node_row *node)
{
    union {
        struct work_row work;
        struct kernel_row kernel;
        struct copy_row copy;
        struct memset_row fill;
    } row;
    if ((uint64_t)node->kind >= NODE_KIND_COUNT)
        return;
    row_clear(&row);
    row.work.graph = node->graph;
    row.work.node = node->node;
    row.work.capture_range = node->capture_range;
    row.work.stack = node->stack;
    if (node->kind == NODE_KERNEL) {
        row.kernel.name = node->name;
        kernel_set_shape(&row.kernel, node->grid, node->block);
    } else if (node->kind == NODE_COPY) {
        row.copy.bytes = node->bytes;
        row.copy.kind = node->copy_kind;
    } else {
        row.fill.bytes = node->bytes;
    }
    add_node(graphs, graphs_row_kinds[node->kind], &row, false);
}

void graphs_add_from(struct graphs *graphs, const struct graphs *from)
{
    vec_each (graph, &graphs->all) {
        for (size_t list = 0; list < NODE_KIND_COUNT; list++) {
            enum row_kind kind = graphs_row_kinds[list];
            const struct node_list *nodes = graphs_nodes(from, graph->id, kind);
            for (size_t i = 0; i < nodes->count; i++)
                add_node(graphs, kind, nodes->values.at + i * row_schemas[kind].field_count, false);
        }
    }
}

const struct node_list *graphs_nodes(const struct graphs *graphs, int64_t id, enum row_kind kind)
{
    static const struct node_list none;
    int64_t number = idmap_get(&graphs->numbers, id);
    return number == UNKNOWN ? &none : &graphs->all.at[number].nodes[node_kind_of(kind)];
}

void graphs_free(struct graphs *graphs)
{
    vec_each (graph, &graphs->all)
        for (size_t kind = 0; kind < NODE_KIND_COUNT; kind++)
            vec_free(&graph->nodes[kind].values);
    vec_free(&graphs->all);
    idmap_free(&graphs->numbers);
    idmap_free(&graphs->known_nodes);
}
