#include "agent/light/graphs.h"

#include "agent/light/issue.h"
#include "agent/light/nodes.h"
#include "agent/nccl/graph_members.h"
#include "base/hash.h"

#define SLOTS 32768
#define WAYS 16

/* A graph that is not here gets a new id at its next launch, and shows only as a whole. */
static struct known_graph {
    CUgraphExec handle;
    int64_t id;
    uint64_t contents; /* A hash of its node rows; 0 if it has none. */
} graphs[SLOTS];
static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static int64_t last_id;

void graphs_reset(void)
{
    pthread_mutex_lock(&lock);
    for (size_t i = 0; last_id && i < SLOTS; i++)
        if (graphs[i].handle)
            graphs[i].handle = NULL;
    last_id = 0;
    pthread_mutex_unlock(&lock);
}

/* Its own slot, or else a free one, or else the oldest graph's. */
static struct known_graph *slot_for(CUgraphExec handle)
{
    uint64_t home = ((uintptr_t)handle * UINT64_C(0x9e3779b97f4a7c15) >> 32) % SLOTS;
    struct known_graph *best = &graphs[home];
    for (uint64_t way = 0; way < WAYS; way++) {
        struct known_graph *slot = &graphs[home ^ way];
        if (slot->handle == handle)
            return slot;
        if (best->handle && (!slot->handle || slot->id < best->id))
            best = slot;
    }
    return best;
}

/* A graph whose contents differ from what they were takes a new id. With NULL, they are as they were. */
static struct known_graph look_up(CUgraphExec handle, const uint64_t *contents, bool *is_new)
{
    pthread_mutex_lock(&lock);
    struct known_graph *slot = slot_for(handle);
    *is_new = slot->handle != handle || (contents && slot->contents != *contents);
    if (*is_new)
        *slot = (struct known_graph){handle, ++last_id, contents ? *contents : 0};
    struct known_graph graph = *slot;
    pthread_mutex_unlock(&lock);
    return graph;
}

static void forget(CUgraphExec handle)
{
    pthread_mutex_lock(&lock);
    struct known_graph *slot = slot_for(handle);
    if (slot->handle == handle)
        slot->handle = NULL;
    pthread_mutex_unlock(&lock);
}

static uint64_t hash_of(const struct node_row *row, uint64_t seed)
{
    return hash_bytes(&row->kind, offsetof(struct node_row, capture_range) - offsetof(struct node_row, kind),
                      seed) |
           1;
}

static uint64_t node_key(int64_t graph, const void *node)
{
    return hash_bytes(&node, sizeof node, (uint64_t)graph << 8 | ROW_NODE);
}

static void add_to_hash(void *contents, UNUSED CUgraphNode node, struct node_row *row)
{
    *(uint64_t *)contents = hash_of(row, *(uint64_t *)contents);
}

static void record_node(void *previous, CUgraphNode node, struct node_row *row)
{
    struct node_row *ids = previous;
    record_remember(node_key(ids->graph, node), (int64_t)hash_of(row, 0));
    issue_recall_origin(node, row);
    row->graph = ids->graph;
    row->node = ++ids->node;
    record_row(ROW_NODE, row);
    graph_members_record(issue_node_key(node, row->name), row->node);
}

static void list(CUgraphExec handle, CUgraph source)
{
    uint64_t contents = 0;
    bool is_new, known = nodes_each(source, add_to_hash, &contents);
    int64_t id = look_up(handle, known ? &contents : &(uint64_t){0}, &is_new).id;
    if (known && is_new)
        nodes_each(source, record_node, &(struct node_row){.graph = id, .node = (id << 32) - 1});
}

void graphs_follow_instantiate(struct call *call)
{
    if (!call_make(call) || !call_is_current(call))
        return;
    CUgraphExec handle = *(CUgraphExec *)call_pointer(call, 1);
    forget(handle);
    list(handle, call_pointer(call, 2));
}

void graphs_follow_update(struct call *call)
{
    if (call_make(call) && call_is_current(call))
        list(call_pointer(call, 1), call_pointer(call, 2));
}

/* New arguments or addresses leave the list as it is. After any other change it is unknown. */
void graphs_follow_change(struct call *call)
{
    if (!call_make(call) || !call_is_current(call))
        return;
    CUgraphExec handle = call_pointer(call, 1);
    CUgraphNodeType type = call->entry->form;
    const void *parameters = call_pointer(call, 3);
    struct node_row row;
    bool is_new;
    struct known_graph graph = look_up(handle, NULL, &is_new);
    if (graph.contents &&
        (!nodes_describe(type, parameters, &row) ||
         record_recall(node_key(graph.id, call_pointer(call, 2))) != (int64_t)hash_of(&row, 0)))
        forget(handle);
}

void graphs_follow_destroy(struct call *call)
{
    forget(call_pointer(call, 1));
    call_make(call);
}

void graphs_follow_launch(struct call *call)
{
    struct known_stream *stream = call->in_window ? streams_find(call->thread, call_own_stream(call)) : NULL;
    if (!stream) {
        call_make(call);
        return;
    }
    agent_note_launch();
    issue_note_stream(call, stream);
    struct replay_row row;
    struct launch_row launch = issue_launch_row(call, stream, LAUNCH_GRAPH);
    issue_fill(call, stream, ROW_REPLAY, &row);
    launch.node = row.graph = look_up(call_pointer(call, 1), NULL, &(bool){0}).id;
    if (issue_timed(call, stream, (struct pick){1}, ROW_REPLAY, &row, launch) || !call_make(call) ||
        !call->in_window)
        return;
    row.flags = WORK_COUNTED;
    record_row(ROW_REPLAY, &row);
}
