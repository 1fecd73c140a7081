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

void graphs_add_seen(struct graphs *graphs, enum row_kind kind, const void *row)
{
    int64_t key[] = {AS_WORK(row)->graph, AS_WORK(row)->node};
    size_t known = graphs->known_nodes.count, width = row_schemas[kind].field_count;
    if (key[0] == UNKNOWN ||
        idmap_number(&graphs->known_nodes, (int64_t)hash_bytes(key, sizeof key, kind)) < known)
        return;
    struct node_list *list = &graphs_get(graphs, key[0])->nodes[node_kind_of(kind)];
    int64_t *kept = vec_reserve(&list->values, (list->count + 1) * width) + list->count * width;
    list->count++;
    graphs->bytes += (int64_t)(width * sizeof *kept);
    memcpy(kept, row, width * sizeof *kept);
    struct work_row *work = (struct work_row *)kept;
    work->start = work->end = UNKNOWN;
    work->flags = WORK_COUNTED | (work_has_flag(work, WORK_ASYNC) ? WORK_ASYNC : 0);
    row_clear((struct sampling_row *)work_sampling(kind, kept));
    struct kernel_row *kernel = (struct kernel_row *)kept;
    if (kind == ROW_KERNEL)
        kernel->queued = kernel->submitted = kernel->overlap_ns = UNKNOWN;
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
    graphs_add_seen(graphs, graphs_row_kinds[node->kind], &row);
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
