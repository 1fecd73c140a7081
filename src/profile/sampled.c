#include "profile/sampled.h"

#include "base/parallel.h"
#include "profile/cursor.h"
#include "profile/store.h"

#include <math.h>

#define CHUNKS_PER_PART 8
#define PARTS_AT_ONCE 8
#define MOST_FOLDS 65536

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

/* Some counted chunks, for one thread. */
struct part {
    size_t chunks[CHUNKS_PER_PART], count;
    struct fold_table folds;
};

struct folding {
    const struct profile *profile;
    struct process *process;
    struct part parts[PARTS_AT_ONCE];
    size_t count;
};

static void fold_part(void *context, size_t worker, size_t number)
{
    (void)worker;
    struct folding *folding = context;
    struct part *part = &folding->parts[number];
    struct cursor *cursor = cursor_open(folding->profile, folding->process);
    struct fold_table folds = {0};
    for (size_t i = 0; i < part->count; i++) {
        if (!cursor_begin(cursor, part->chunks[i],
                          ALL_COLUMNS & ~(COLUMN_BIT(kernel, correlation) | COLUMN_BIT(kernel, flags))))
            continue;
        for (struct batch batch; cursor_next_counted(cursor, &batch);)
            for (const struct counted_row *row = batch.rows, *end = row + batch.count; row < end; row++)
                fold_table_add(&folds, row, 1, row->time);
    }
    part->folds = folds;
    cursor_close(cursor);
}

static void keep_fold(struct process *process, struct fold fold)
{
    struct process_store *store = process->store;
    strata_count(&process->strata, &fold.first, process_context_device(process, fold.first.context),
                 fold.count);
    fold.first.time -= fold.first.time == UNKNOWN ? 0 : process->clock_shift;
    store->has_too_many_folds |= store->folds.all.count == MOST_FOLDS;
    if (!store->has_too_many_folds)
        fold_table_add(&store->folds, &fold.first, fold.count, fold.last_time - process->clock_shift);
}

/* They are joined in order, so that strata are numbered alike each time. */
static void fold_parts(struct folding *folding)
{
    parallel_for(folding->count, parallel_cores(), fold_part, folding);
    for (struct part *part = folding->parts; part < folding->parts + folding->count; part++) {
        vec_each (fold, &part->folds.all)
            keep_fold(folding->process, *fold);
        fold_table_free(&part->folds);
        part->count = 0;
    }
    folding->count = 0;
    if (folding->process->store->has_too_many_folds)
        fold_table_free(&folding->process->store->folds);
}

static void see_counted(struct folding *folding, size_t chunk)
{
    if (folding->count == PARTS_AT_ONCE && folding->parts[PARTS_AT_ONCE - 1].count == CHUNKS_PER_PART)
        fold_parts(folding);
    if (!folding->count || folding->parts[folding->count - 1].count == CHUNKS_PER_PART)
        folding->count++;
    struct part *part = &folding->parts[folding->count - 1];
    part->chunks[part->count++] = chunk;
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
        struct chunk_head *head = &store->node_chunks.at[*open].head;
        uint32_t taken = (uint32_t)min64((int64_t)(nodes - place.node), CHUNK_MAX_ROWS - head->rows);
        head->rows += taken;
        head->first_time = min64(head->first_time, place.head.first_time);
        head->last_time = max64(head->last_time, place.head.last_time);
        place.node += taken;
    }
}

static void lay_chunk(const struct updating *updating, size_t chunk, enum row_kind kind)
{
    struct node_chunk place = {*process_chunk(updating->process, chunk), chunk};
    size_t open = SIZE_MAX;
    place.head.kind = (uint16_t)kind;
    place.head.rows = 0;
    if (!cursor_begin(updating->cursor, chunk,
                      COLUMN_BIT(replay, start) | COLUMN_BIT(replay, graph) | COLUMN_BIT(replay, issued)))
        return;
    for (struct batch batch; cursor_next(updating->cursor, &batch) && has_room(updating);) {
        const struct replay_row *replays = batch.rows;
        for (size_t i = 0; i < batch.count; i++, place.replay++) {
            place.head.first_time = place.head.last_time = work_moment(ROW_REPLAY, &replays[i]);
            lay_nodes(updating, place, graphs_nodes(&updating->store->graphs, replays[i].graph, kind)->count,
                      &open);
        }
    }
}

/* Events can tell of a replay before CUPTI has told of its graph's nodes. Then all is laid anew. */
static void lay_chunks(const struct updating *updating, size_t first, size_t end)
{
    struct process_store *store = updating->store;
    if (store->graphs.outgrown) {
        vec_each (laid, &store->node_chunks)
            updating->process->rows[laid->head.kind] -= laid->head.rows;
        first = store->node_chunks.count = 0;
    }
    for (size_t chunk = first; chunk < end && has_room(updating); chunk++)
        for (size_t list = 0; list < NODE_KIND_COUNT; list++)
            if (process_chunk(updating->process, chunk)->kind == ROW_REPLAY)
                lay_chunk(updating, chunk, graphs_row_kinds[list]);
    store->graphs.outgrown = false;
    vec_each (graph, &store->graphs.all)
        graph->is_laid = graph->replays > 0;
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
    struct folding folding = {profile, process};
    size_t first = store->sampled_chunks, end = store->sampled_chunks = store->counted.count;
    for (size_t chunk = first; chunk < end && has_room(&updating); chunk++)
        if (store->counted.at[chunk])
            see_counted(&folding, chunk);
        else if (KIND_BIT(process_chunk(process, chunk)->kind) & (GPU_TIME_KINDS | KIND_BIT(ROW_NODE)))
            see_chunk(&updating, chunk);
    fold_parts(&folding);
    lay_chunks(&updating, first, end);
    cursor_close(updating.cursor);
    fit(process);
    return has_room(&updating);
}

void sampled_free(struct process *process)
{
    strata_free(&process->strata);
    fold_table_free(&process->store->folds);
    graphs_free(&process->store->graphs);
    vec_free(&process->store->counted);
    vec_free(&process->store->node_chunks);
}
