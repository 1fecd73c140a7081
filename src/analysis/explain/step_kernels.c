#include "analysis/explain/step_kernels.h"

struct sampling {
    const struct steps *steps;
    struct tallies kernels;
    struct estimate replays;
    bool by_call; /* Launches without times are known by their calls. */
};

static int64_t bound_of(const struct steps *steps, size_t step, bool by_call)
{
    const struct flow *flow = steps->flow;
    struct step bound = steps_at(steps, step);
    return !by_call                         ? bound.start
           : bound.call < flow->calls.count ? flow_call(flow, bound.call).start
                                            : INT64_MAX;
}

static bool is_in_counted_step(const struct steps *steps, int64_t time, bool by_call)
{
    size_t low = 0, high = steps_count(steps) + 1;
    while (low < high) {
        size_t middle = (low + high) / 2;
        if (bound_of(steps, middle, by_call) <= time)
            low = middle + 1;
        else
            high = middle;
    }
    return low && low <= steps_count(steps) && steps_is_typical(steps, low - 1);
}

static bool take_sampled(void *context, const struct batch *batch)
{
    struct sampling *sampling = context;
    for (size_t i = 0; i < batch->count; i++) {
        const struct work_row *work = batch_row(batch, i);
        bool by_call = sampling->by_call && work->graph == UNKNOWN;
        int64_t time = by_call ? work_sampling(batch->kind, work)->issued : work_moment(batch->kind, work);
        if (!is_in_counted_step(sampling->steps, time, by_call))
            continue;
        if (batch->kind == ROW_REPLAY)
            estimate_add(&sampling->replays, batch->process, ROW_REPLAY, work);
        else
            tally_add_work(tallies_get(&sampling->kernels, ((const struct kernel_row *)work)->name),
                           batch->process, ROW_KERNEL, work);
    }
    return true;
}

/* A rebuilt timeline's times are fitted, and have no errors. So the rows are read again. */
static void add_sampled(struct step_kernels *steady, const struct steps *steps)
{
    const struct flow *flow = steps->flow;
    struct sampling sampling = {steps, .by_call = process_is_light(flow->profile, flow->process) &&
                                                  flow->calls.count};
    struct scan scan = {KIND_BIT(ROW_KERNEL) | KIND_BIT(ROW_REPLAY),
                        .own_time = true,
                        .order = ORDER_ALL_BY_ISSUE,
                        .quiet = true,
                        .visit = take_sampled,
                        .context = &sampling};
    scan.columns[ROW_KERNEL] =
        COLUMN_BIT(kernel, name) | COLUMN_BIT(kernel, graph) | COLUMN_BIT(kernel, issued);
    excerpt_scan(&flow->excerpt, flow->profile, flow->process, &scan, scan_process);
    steady->ns += tallies_total_ns(&sampling.kernels) + estimate_ns(&sampling.replays);
    tallies_merge(&steady->kernels, &sampling.kernels);
}

void step_kernels_add(struct step_kernels *steady, const struct steps *steps)
{
    const struct flow *flow = steps->flow;
    int64_t before = steady->ns, all_ns = 0;
    if (!steps_count(steps))
        return;
    for (size_t step = steps->warm_up; step < steps_count(steps); step++) {
        if (!steps_is_typical(steps, step))
            continue;
        steady->steps++;
        for (uint32_t i = steps_at(steps, step).work;
             !flow->process->sampled && i < steps_at(steps, step + 1).work; i++) {
            struct work work = flow_work(flow, i);
            const struct shape *shape = flow_shape(flow, work);
            steady->ns += shape->kind == ROW_KERNEL ? work.end - work.start : 0;
            if (shape->kind == ROW_KERNEL && shape->name)
                tally_add(tallies_get(&steady->kernels, shape->name), work.end - work.start);
        }
    }
    if (flow->process->sampled)
        add_sampled(steady, steps);
    for (uint32_t i = 0; i < flow->works.count; i++) {
        struct work work = flow_work(flow, i);
        all_ns += flow_shape(flow, work)->kind == ROW_KERNEL ? work.end - work.start : 0;
    }
    steady->other_ns += (double)(all_ns - (steady->ns - before)) / steps_scale(steps);
    tallies_sort(&steady->kernels);
}
