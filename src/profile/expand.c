#include "profile/expand.h"

#include "profile/progress.h"
#include "profile/store.h"

void expand_prepare(struct kernel_row *kernels, size_t count)
{
    for (struct kernel_row *kernel = kernels; kernel < kernels + count; kernel++) {
        row_clear(kernel);
        kernel->capture_range = 0;
    }
}

void expand_counted(const struct process *process, const struct counted_row *launches, size_t count,
                    struct kernel_row *kernels)
{
    const struct context_row *context = NULL;
    for (const struct counted_row *launch = launches; launch < launches + count; launch++) {
        struct kernel_row *kernel = kernels++;
        if (launch == launches || launch->context != launch[-1].context)
            context = process_context(process, launch->context);
        kernel->correlation = launch->correlation;
        kernel->device = context ? context->device : UNKNOWN;
        kernel->context = launch->context;
        kernel->stream = launch->stream;
        kernel->range = launch->range;
        kernel->stack = launch->stack;
        kernel->flags = WORK_COUNTED;
        kernel->name = launch->name;
        kernel_set_shape(kernel, launch->grid, launch->block);
        kernel->issued = launch->time;
    }
}

uint64_t expand_columns(uint64_t kernel_columns)
{
    uint64_t slow = COLUMN_BIT(counted, time) | COLUMN_BIT(counted, correlation);
    return ~slow | (kernel_columns & COLUMN_BIT(kernel, issued) ? COLUMN_BIT(counted, time) : 0) |
           (kernel_columns & COLUMN_BIT(kernel, correlation) ? COLUMN_BIT(counted, correlation) : 0);
}

static void place_node(enum row_kind kind, struct work_row *node, const struct replay_row *replay)
{
    node->correlation = replay->correlation;
    node->device = replay->device;
    node->context = replay->context;
    node->stream = replay->stream;
    node->range = replay->range;
    node->stack = node->stack ? node->stack : replay->stack;
    ((struct sampling_row *)work_sampling(kind, node))->issued =
        work_is_timed(AS_WORK(replay)) ? replay->start : replay->issued;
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

/* A stream's last launches have no mark behind them. That alone is no sign of trouble. */
static int64_t first_in_doubt(const struct process *process, const struct work_row *work)
{
    const struct ending_row *ending = &process->ending;
    bool well = ending->how == ENDED_RUNNING || ending->how == ENDED_DETACHED ||
                (ending->how == ENDED_EXIT && ending->status <= 0);
    return well && !progress_is_behind(process->progress, work) ? INT64_MAX
                                                                : progress_front(process->progress, work);
}

void expand_flag_unfinished(const struct process *process, enum row_kind kind, int64_t *rows, size_t count)
{
    struct work_row last = {0};
    int64_t front = 0;
    for (size_t i = 0; i < count; i++, rows += row_schemas[kind].field_count) {
        struct work_row *work = (struct work_row *)rows;
        if (!i || work->stream != last.stream || work->context != last.context) {
            last = *work;
            front = first_in_doubt(process, work);
        }
        if (work_has_flag(work, WORK_COUNTED))
            work->flags =
                work->correlation >= front ? work->flags | WORK_UNFINISHED : work->flags & ~WORK_UNFINISHED;
    }
}
