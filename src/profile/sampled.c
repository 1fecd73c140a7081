#include "profile/sampled.h"

#include "profile/cursor.h"
#include "profile/store.h"

#include <math.h>

struct updating {
    struct process *process;
    struct process_store *store;
    struct cursor *cursor;
    int64_t most_bytes;
};

static bool has_room(const struct updating *updating)
{
    size_t bytes = updating->process->strata.all.count * sizeof(struct stratum) +
                   updating->store->node_chunks.count * sizeof(struct node_chunk);
    return (int64_t)bytes + updating->store->graphs.bytes <= updating->most_bytes;
}

static void see_work(const struct updating *updating, enum row_kind kind, const void *row)
{
    const struct work_row *work = row;
    if (kind == ROW_REPLAY)
        graphs_get(&updating->store->graphs, work->graph)->replays++;
    else if (work->graph != UNKNOWN)
        graphs_add_seen(&updating->store->graphs, kind, row);
    struct stratum *stratum = strata_add(&updating->process->strata, kind, row);
    if (stratum && work_has_flag(work, WORK_COUNTED))
        stratum->counted++;
    else if (stratum && !work_has_flag(work, WORK_DISTURBED))
        stratum_add_sample(stratum, kind, row);
}

static void see_counted(const struct updating *updating, size_t chunk)
{
    if (!cursor_begin(updating->cursor, chunk, COLUMN_BIT(kernel, stratum)))
        return;
    for (struct batch batch; cursor_next_counted(updating->cursor, &batch);) {
        const struct counted_row *launches = batch.rows;
        int64_t device = UNKNOWN;
        for (size_t i = 0; i < batch.count; i++) {
            if (!i || launches[i].context != launches[i - 1].context)
                device = process_context_device(updating->process, launches[i].context);
            strata_count(&updating->process->strata, &launches[i], device);
        }
    }
}

static void see_chunk(const struct updating *updating, size_t chunk)
{
    enum row_kind kind = process_chunk(updating->process, chunk)->kind;
    uint64_t columns = kind == ROW_NODE ? ALL_COLUMNS : (ALL_COLUMNS >> 1) & ~SAMPLING_BIT(kind, stratum);
    if (!cursor_begin(updating->cursor, chunk, columns))
        return;
    for (struct batch batch; cursor_next(updating->cursor, &batch);)
        for (size_t i = 0; i < batch.count; i++)
            if (kind == ROW_NODE)
                graphs_add_listed(&updating->store->graphs, batch_row(&batch, i));
            else
                see_work(updating, kind, batch_row(&batch, i));
}

/* Lays one replay's nodes of one kind into chunks. `open` is the number of the chunk that is being filled. */
static void lay_nodes(const struct updating *updating, struct node_chunk place, size_t nodes, size_t *open)
{
    struct process_store *store = updating->store;
    updating->process->rows[place.head.kind] += (int64_t)nodes;
    while (place.node < nodes) {
        if (*open == SIZE_MAX || store->node_chunks.at[*open].head.rows == CHUNK_MAX_ROWS) {
            *open = store->node_chunks.count;
            vec_push(&store->node_chunks, place);
        }
        uint32_t *rows = &store->node_chunks.at[*open].head.rows;
        uint32_t taken = (uint32_t)min64((int64_t)(nodes - place.node), CHUNK_MAX_ROWS - *rows);
        *rows += taken;
        place.node += taken;
    }
}

static void lay_chunk(const struct updating *updating, size_t chunk, enum row_kind kind)
{
    struct node_chunk place = {*process_chunk(updating->process, chunk), chunk};
    size_t open = SIZE_MAX;
    place.head.kind = (uint16_t)kind;
    place.head.rows = 0;
    if (!cursor_begin(updating->cursor, chunk, COLUMN_BIT(work, graph)))
        return;
    for (struct batch batch; cursor_next(updating->cursor, &batch) && has_room(updating);)
        for (size_t i = 0; i < batch.count; i++, place.replay++)
            lay_nodes(
                updating, place,
                graphs_nodes(&updating->store->graphs, AS_WORK(batch_row(&batch, i))->graph, kind)->count,
                &open);
}

struct node_sums {
    int64_t nodes, fewest_samples, most_samples;
    double ns; /* Of one replay, as last fitted. */
};

/* Tells each node's stratum how often it ran untimed. */
static struct node_sums count_nodes(struct strata *strata, const struct graph *graph)
{
    struct node_sums sums = {.fewest_samples = INT64_MAX};
    for (size_t list = 0; list < NODE_KIND_COUNT; list++) {
        enum row_kind kind = graphs_row_kinds[list];
        for (size_t i = 0; i < graph->nodes[list].count; i++, sums.nodes++) {
            struct stratum *stratum =
                strata_add(strata, kind, graph->nodes[list].values.at + i * row_schemas[kind].field_count);
            stratum->counted = graph->replays;
            sums.fewest_samples = min64(sums.fewest_samples, stratum->sums.samples);
            sums.most_samples = max64(sums.most_samples, stratum->sums.samples);
            sums.ns += stratum->sums.samples ? stratum->mean_ns : 0;
        }
    }
    return sums;
}

static void fit(struct process *process)
{
    vec_each (graph, &process->store->graphs.all)
        count_nodes(&process->strata, graph);
    strata_fit(&process->strata);
    process->uneven_graphs = 0;
    vec_each (graph, &process->store->graphs.all) {
        struct node_sums sums = count_nodes(&process->strata, graph);
        if (!graph->replays || !sums.nodes)
            continue;
        struct stratum *replays = strata_add(&process->strata, ROW_REPLAY,
                                             &(struct replay_row){.graph = graph->id, .flags = WORK_COUNTED});
        replays->has_nodes = true;
        replays->nodes_ns = sums.most_samples ? sums.ns : NAN;
        /* The recording may end within a replay. */
        process->uneven_graphs += sums.most_samples > sums.fewest_samples + 1;
    }
}

bool sampled_update(const struct profile *profile, struct process *process, int64_t most_bytes)
{
    struct process_store *store = process->store;
    if (!process->sampled)
        return true;
    struct updating updating = {process, store, cursor_open(profile, process), most_bytes};
    size_t first = store->sampled_chunks, end = store->sampled_chunks = store->counted.count;
    for (size_t chunk = first; chunk < end && has_room(&updating); chunk++)
        if (KIND_BIT(process_chunk(process, chunk)->kind) & (GPU_TIME_KINDS | KIND_BIT(ROW_NODE)))
            (store->counted.at[chunk] ? see_counted : see_chunk)(&updating, chunk);
    for (size_t chunk = first; chunk < end && has_room(&updating); chunk++)
        for (size_t list = 0; list < NODE_KIND_COUNT; list++)
            if (process_chunk(process, chunk)->kind == ROW_REPLAY)
                lay_chunk(&updating, chunk, graphs_row_kinds[list]);
    cursor_close(updating.cursor);
    fit(process);
    return has_room(&updating);
}

void sampled_free(struct process *process)
{
    strata_free(&process->strata);
    graphs_free(&process->store->graphs);
    vec_free(&process->store->counted);
    vec_free(&process->store->node_chunks);
}
