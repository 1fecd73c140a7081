#include "import/assembly/join.h"

#include "base/hash.h"

#define MOST_NODES (1 << 18)
#define FIRST_MADE_UP_GRAPH 1

struct join {
    struct assembly *assembly;
    struct sorted_item call;
    VEC(struct sorted_item) nodes; /* Of that call, if it launched a graph. */
    struct idmap graphs;
};

static bool is_of_call(const struct join *join, const struct sorted_item *item)
{
    return item->key[0] == join->call.key[0] && item->key[1] == join->call.key[1];
}

static void write_work(const struct join *join, const struct sorted_item *item, int64_t graph)
{
    int64_t row[ROW_MAX_COLUMNS];
    struct work_row *work = (struct work_row *)row;
    pattern_unpack(join->assembly, item, item->key[2], row);
    work->range = is_of_call(join, item) ? join->call.values[0] : 0;
    work->stack = is_of_call(join, item) ? join->call.values[1] : 0;
    work->graph = work->graph == UNKNOWN ? graph : work->graph;
    pattern_write(join->assembly, pattern_of(join->assembly, item), row);
}

/* Where the file does not name graphs, replays that ran the same work are taken for one graph's. */
static void write_nodes(struct join *join)
{
    uint64_t content = 0;
    vec_each (node, &join->nodes) {
        const struct pattern *pattern = pattern_of(join->assembly, node);
        int64_t name = pattern->kind == ROW_KERNEL ? ((const struct kernel_row *)pattern->words)->name : 0;
        content += hash_bytes(&name, sizeof name, (uint64_t)pattern->part);
    }
    vec_each (node, &join->nodes)
        write_work(join, node, FIRST_MADE_UP_GRAPH + (int64_t)idmap_number(&join->graphs, (int64_t)content));
    join->nodes.count = 0;
}

static bool take(void *context, const struct sorted_item *item)
{
    struct join *join = context;
    if (join->nodes.count == MOST_NODES || !is_of_call(join, item))
        write_nodes(join);
    if (item->key[2] == CALL_KEY)
        join->call = *item;
    else if (is_of_call(join, item) && join->call.values[2])
        vec_push(&join->nodes, *item);
    else
        write_work(join, item, UNKNOWN);
    return true;
}

bool join_run(struct assembly *assembly)
{
    struct join join = {assembly, .call.key = {UNKNOWN}};
    bool sound = sorter_drain(&assembly->by_correlation, take, &join, assembly->err);
    write_nodes(&join);
    vec_free(&join.nodes);
    idmap_free(&join.graphs);
    return sound;
}
