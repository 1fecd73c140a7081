#include "analysis/explain/step_kernels.h"

void step_kernels_add(struct step_kernels *steady, const struct steps *steps)
{
    const struct flow *flow = steps->flow;
    int64_t before = steady->ns, all_ns = 0;
    if (!steps_count(steps))
        return;
    for (size_t step = steps->warm_up; step < steps_count(steps); step++) {
        unsigned flags = steps_flags(steps, step);
        if (flags & STEP_TORN || (flags & STEP_LOADS && steps_is_slow(steps, step)))
            continue;
        steady->steps++;
        for (uint32_t i = steps_at(steps, step).work; i < steps_at(steps, step + 1).work; i++) {
            struct work work = flow_work(flow, i);
            const struct shape *shape = flow_shape(flow, work);
            steady->ns += shape->kind == ROW_KERNEL ? work.end - work.start : 0;
            if (shape->kind == ROW_KERNEL && shape->name)
                tally_add(tallies_get(&steady->kernels, shape->name), work.end - work.start);
        }
    }
    for (uint32_t i = 0; i < flow->works.count; i++) {
        struct work work = flow_work(flow, i);
        all_ns += flow_shape(flow, work)->kind == ROW_KERNEL ? work.end - work.start : 0;
    }
    steady->other_ns += (double)(all_ns - (steady->ns - before)) / steps_scale(steps);
    tallies_sort(&steady->kernels);
}
