#include "profile/unmatched.h"

#include "base/hash.h"
#include "base/text.h"
#include "profile/progress.h"
#include "profile/scan.h"
#include "profile/store.h"

/* A launch row always precedes its work, so only launches in flight are held. */
struct matching {
    VEC(struct launch_row) launches;
    VEC(int64_t) free_slots;
    struct idmap waiting_calls, waiting_nodes; /* To slots in `launches`. */
    struct progress *progress;                 /* The process's. */
    size_t chunks_seen, most_launches;
};

static int64_t node_key(int64_t correlation, int64_t node)
{
    return (int64_t)hash_bytes(&node, sizeof node, (uint64_t)correlation);
}

static void settle(struct matching *matching, struct idmap *waiting, int64_t key)
{
    int64_t slot = idmap_remove(waiting, key);
    if (slot == UNKNOWN)
        return;
    matching->launches.at[slot].kind = LAUNCH_WITHDRAWN;
    vec_push(&matching->free_slots, slot);
}

static void see_launch(struct matching *matching, const struct launch_row *launch)
{
    if (launch->kind == LAUNCH_AWAITED) {
        progress_see_wait(matching->progress, launch->stream, launch->correlation);
        return;
    }
    if (launch->kind == LAUNCH_WITHDRAWN || launch->kind == LAUNCH_NODE)
        settle(matching, &matching->waiting_calls, launch->correlation);
    if (launch->kind == LAUNCH_WITHDRAWN)
        return;
    int64_t slot = (int64_t)matching->launches.count;
    if (matching->free_slots.count)
        slot = matching->free_slots.at[--matching->free_slots.count];
    else
        (void)vec_add(&matching->launches);
    matching->launches.at[slot] = *launch;
    if (launch->kind == LAUNCH_NODE)
        idmap_put(&matching->waiting_nodes, node_key(launch->correlation, launch->node), slot);
    else
        idmap_put(&matching->waiting_calls, launch->correlation, slot);
}

static void see_work(struct matching *matching, const struct work_row *work)
{
    settle(matching, &matching->waiting_calls, work->correlation);
    if (matching->waiting_nodes.count)
        settle(matching, &matching->waiting_nodes, node_key(work->correlation, work->node));
    progress_see_work(matching->progress, work);
}

static bool visit(void *context, const struct batch *batch)
{
    struct matching *matching = context;
    for (size_t i = 0; i < batch->count; i++) {
        if (batch->kind == ROW_LAUNCH)
            see_launch(matching, batch_row(batch, i));
        else if (batch->kind == ROW_SYNC)
            progress_see_sync(matching->progress, batch_row(batch, i));
        else if (batch->kind == ROW_PROGRESS)
            progress_see_mark(matching->progress, batch_row(batch, i));
        else
            see_work(matching, batch_row(batch, i));
    }
    return matching->launches.count <= matching->most_launches;
}

static struct kernel_row as_kernel(struct profile *profile, const struct process *process,
                                   const struct launch_row *launch)
{
    const struct context_row *context = process_context(process, launch->context);
    struct kernel_row kernel;
    row_clear(&kernel);
    kernel.correlation = launch->correlation;
    kernel.device = context ? context->device : UNKNOWN;
    kernel.context = launch->context;
    kernel.stream = launch->stream;
    kernel.node = launch->kind == LAUNCH_NODE ? launch->node : UNKNOWN;
    kernel.range = launch->range;
    kernel.capture_range = 0;
    kernel.stack = launch->stack;
    kernel.flags = progress_passed(process->progress, AS_WORK(&kernel)) ? 0 : WORK_UNFINISHED;
    kernel.name = launch->kind == LAUNCH_GRAPH ? profile_intern(profile, UNMATCHED_GRAPH_NAME) : launch->name;
    return kernel;
}

static void add_transfer(struct process *process, const struct launch_row *launch,
                         const struct work_row *work)
{
    struct work_row *added;
    int64_t bytes = launch->node < 0 ? UNKNOWN : launch->node >> 4;
    if (launch->kind == LAUNCH_COPY) {
        struct copy_row *copy = row_clear(vec_add(&process->unmatched_copies));
        copy->bytes = bytes;
        copy->kind = launch->node < 0 ? COPY_UNKNOWN : launch->node & 15;
        added = (struct work_row *)copy;
    } else {
        struct memset_row *fill = row_clear(vec_add(&process->unmatched_memsets));
        fill->bytes = bytes;
        added = (struct work_row *)fill;
    }
    *added = *work;
}

static int by_issue_order(const void *a, const void *b)
{
    const struct kernel_row *first = a, *second = b;
    int order = compare64(first->correlation, second->correlation);
    return order ? order : compare64(first->node, second->node);
}

bool unmatched_find(struct profile *profile, struct process *process, int64_t most_bytes)
{
    process->unmatched.count = process->unmatched_copies.count = process->unmatched_memsets.count = 0;
    if (process->ending.settled == 1 || (!process->rows[ROW_LAUNCH] && !process->sampled))
        return true;
    if (!process->store->matching) {
        progress_free(process->progress);
        process->store->matching = must_calloc(1, sizeof *process->store->matching);
        process->store->matching->progress = process->progress = progress_new();
    }
    struct matching *matching = process->store->matching;
    struct scan scan = {.kinds = GPU_TIME_KINDS | KIND_BIT(ROW_LAUNCH) | KIND_BIT(ROW_SYNC) |
                                 KIND_BIT(ROW_PROGRESS),
                        .skips_counted = true,
                        .unfiltered = true,
                        .visit = visit,
                        .context = matching};
    scan_set_work_columns(&scan, COLUMN_BIT(work, start) | COLUMN_BIT(work, correlation) |
                                     COLUMN_BIT(work, stream) | COLUMN_BIT(work, node));
    scan.first_chunk = matching->chunks_seen;
    scan.end_chunk = matching->chunks_seen = process->store->files.index.chunks.count;
    matching->most_launches = (size_t)most_bytes / sizeof(struct launch_row);
    if (!scan_process(profile, process, &scan))
        return false;
    progress_conclude(process->progress);
    /* A graph with no kernels, copies or memsets leaves no record, so an overtaken graph proves no loss. */
    vec_each (launch, &matching->launches) {
        if (launch->kind == LAUNCH_WITHDRAWN)
            continue;
        struct kernel_row kernel = as_kernel(profile, process, launch);
        if (launch->kind == LAUNCH_COPY || launch->kind == LAUNCH_MEMSET)
            add_transfer(process, launch, AS_WORK(&kernel));
        else if (launch->kind != LAUNCH_GRAPH || !progress_overtook(process->progress, AS_WORK(&kernel)))
            vec_push(&process->unmatched, kernel);
    }
    vec_sort(&process->unmatched, by_issue_order);
    if (process->ending.how != ENDED_RUNNING && process->ending.how != ENDED_UNKNOWN)
        unmatched_forget(process);
    return true;
}

/* A recording that does not say was made by a warpspy that could peek into these versions alone. */
bool unmatched_are_exact(const struct profile *profile, const struct process *process)
{
    const char *peeks = process_fact(profile, process, PEEKS_FACT);
    const char *version = process_fact(profile, process, "cupti_version");
    if (process_fact(profile, process, PINNED_FACT))
        return false;
    if (!process->unmatched.count || !version)
        return true;
    return peeks ? text_equals(peeks, "yes") : text_starts(version, "12.9") || text_starts(version, "13.0");
}

void unmatched_forget(struct process *process)
{
    struct matching *matching = process->store->matching;
    if (!matching)
        return;
    vec_free(&matching->launches);
    vec_free(&matching->free_slots);
    idmap_free(&matching->waiting_calls);
    idmap_free(&matching->waiting_nodes);
    free(matching);
    process->store->matching = NULL;
}
