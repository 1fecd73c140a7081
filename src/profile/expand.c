#include "profile/expand.h"

#include "profile/progress.h"
#include "profile/store.h"

#define KERNEL_RESOURCE_BITS \
    (COLUMN_BIT(kernel, registers) | COLUMN_BIT(kernel, static_shared) | COLUMN_BIT(kernel, local_memory) | \
     COLUMN_BIT(kernel, carveout) | COLUMN_BIT(kernel, cluster_blocks) | \
     COLUMN_BIT(kernel, active_clusters))
#define STREAMS_AT_HAND 16

void expand_prepare(struct kernel_row *kernels, size_t count)
{
    for (struct kernel_row *kernel = kernels; kernel < kernels + count; kernel++) {
        row_clear(kernel);
        kernel->capture_range = 0;
    }
}

void expand_counted(const struct process *process, const struct counted_row *launches, size_t count,
                    uint64_t columns, struct kernel_row *kernels)
{
    const struct strata *strata = &process->strata;
    int64_t device = UNKNOWN;
    for (const struct counted_row *launch = launches; launch < launches + count; launch++) {
        struct kernel_row *kernel = kernels++;
        if (launch == launches || launch->context != launch[-1].context)
            device = process_context_device(process, launch->context);
        kernel->correlation = launch->correlation;
        kernel->device = device;
        kernel->context = launch->context;
        kernel->stream = launch->stream;
        kernel->range = launch->range;
        kernel->stack = launch->stack;
        kernel->flags = WORK_COUNTED;
        kernel->name = launch->name;
        kernel->issued = launch->time;
        if (columns & KERNEL_SHAPE_BITS)
            kernel_set_shape(kernel, launch->grid, launch->block);
        if (columns & COLUMN_BIT(kernel, stratum))
            kernel->stratum = idmap_get(&strata->numbers, strata_key_of_counted(launch, device));
        if (columns & COLUMN_BIT(kernel, stratum) && columns & KERNEL_RESOURCE_BITS)
            strata_give_resources(strata, kernel);
    }
}

uint64_t expand_columns(uint64_t kernel_columns)
{
    const uint64_t shape = KERNEL_SHAPE_BITS | COLUMN_BIT(kernel, stratum);
    const uint64_t gives[] = {[COLUMN_INDEX(counted, time)] = COLUMN_BIT(kernel, issued),
                              [COLUMN_INDEX(counted, correlation)] = COLUMN_BIT(kernel, correlation),
                              [COLUMN_INDEX(counted, name)] =
                                  COLUMN_BIT(kernel, name) | COLUMN_BIT(kernel, stratum),
                              [COLUMN_INDEX(counted, context)] = ALL_COLUMNS,
                              [COLUMN_INDEX(counted, stream)] = COLUMN_BIT(kernel, stream),
                              [COLUMN_INDEX(counted, range)] = COLUMN_BIT(kernel, range),
                              [COLUMN_INDEX(counted, stack)] = COLUMN_BIT(kernel, stack),
                              [COLUMN_INDEX(counted, grid)] = shape,
                              [COLUMN_INDEX(counted, block)] = shape};
    uint64_t columns = 0;
    for (size_t i = 0; i < COUNT_OF(gives); i++)
        columns |= (uint64_t)((gives[i] & kernel_columns) != 0) << i;
    return columns;
}

static void place_node(enum row_kind kind, struct work_row *node, const struct replay_row *replay)
{
    node->correlation = replay->correlation;
    node->device = replay->device;
    node->context = replay->context;
    node->stream = replay->stream;
    node->range = replay->range;
    node->stack = node->stack ? node->stack : replay->stack;
    ((struct sampling_row *)work_sampling(kind, node))->issued = work_moment(ROW_REPLAY, replay);
}

size_t expand_nodes(const struct process *process, struct node_source *source, enum row_kind kind,
                    int64_t *rows, size_t capacity)
{
    size_t count = 0, width = row_schemas[kind].field_count;
    capacity = capacity < source->left ? capacity : source->left;
    while (count < capacity && source->replay < source->replays.count) {
        const struct replay_row *replay = &source->replays.at[source->replay];
        const struct node_list *list = graphs_nodes(&process->store->graphs, replay->graph, kind);
        for (; count < capacity && source->node < list->count; count++, rows += width) {
            memcpy(rows, list->values.at + source->node++ * width, width * sizeof *rows);
            place_node(kind, (struct work_row *)rows, replay);
        }
        if (source->node >= list->count) {
            source->replay++;
            source->node = 0;
        }
    }
    source->left -= count;
    return count;
}

static bool ended_well(const struct ending_row *ending)
{
    return ending->how == ENDED_RUNNING || ending->how == ENDED_DETACHED ||
           (ending->how == ENDED_EXIT && ending->status <= 0);
}

/* A stream's last launches have no mark behind them. That alone is no sign of trouble. */
bool expand_has_doubts(const struct process *process)
{
    return process->progress && process->ending.settled != 1 &&
           (!ended_well(&process->ending) || progress_has_stalls(process->progress));
}

void expand_flag_unfinished(const struct process *process, enum row_kind kind, int64_t *rows, size_t count)
{
    struct doubt {
        bool known;
        int64_t context, stream, from;
    } doubts[STREAMS_AT_HAND] = {0};
    for (; count--; rows += row_schemas[kind].field_count) {
        struct work_row *work = (struct work_row *)rows;
        struct doubt *doubt = &doubts[(uint64_t)work->stream % STREAMS_AT_HAND];
        if (!doubt->known || work->stream != doubt->stream || work->context != doubt->context)
            *doubt =
                (struct doubt){true, work->context, work->stream,
                               ended_well(&process->ending) && !progress_is_behind(process->progress, work)
                                   ? INT64_MAX
                                   : progress_front(process->progress, work)};
        if (work_has_flag(work, WORK_COUNTED) && work->correlation >= doubt->from)
            work->flags |= WORK_UNFINISHED;
    }
}
