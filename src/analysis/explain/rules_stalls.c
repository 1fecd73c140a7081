/* Rules about what interrupts the GPU's work. */
#include "analysis/explain/rule.h"

#include "table/units.h"

/* Any thread loses the CPU for a time slice now and then: only a longer loss is a finding. */
#define HICCUP_NS (5 * NS_PER_MS)

static const struct rule allocation = {
    "allocation",
    "Memory is allocated and freed while the GPU waits",
    "calls that allocate, free or pin memory" LEAST_SAVING,
    "Allocate once and reuse the buffers, or use a pool such as cudaMallocAsync.",
    {[FRAMEWORK_PYTORCH] = "Do not call empty_cache() in the loop. If sizes vary, set "
                           "PYTORCH_ALLOC_CONF=expandable_segments:True.",
     [FRAMEWORK_CUPY] = "Keep CuPy's memory pool on, and do not call free_all_blocks() in the loop."}};

static const struct rule slow_steps = {
    "slow_steps", "A few steps take far longer than the rest",
    "one step, or at most 1 in 8, exceeds the median by half, by 6 median deviations and by 200 us; by 5 ms "
    "in all" LEAST_SAVING,
    "Look at what happens only now and then before or in this call: logging, checkpoints, garbage "
    "collection, a new epoch or a new shape. Move it to another thread, or do it less often."};

static const struct rule gpu_unavailable = {
    "gpu_unavailable", "Issued work waits for something outside this recording",
    "work that begins more than 100 us after it could have" LEAST_SAVING,
    "Check with nvidia-smi whether other processes use this GPU: they take turns with this one, and lengthen "
    "its kernels too. If none does, look for host callbacks in the stream, and for waits on other "
    "processes."};

static void without_allocation(const void *unused, const struct flow *flow, uint32_t call,
                               struct call_cost *cost)
{
    (void)unused;
    if (flow_role(flow, call) == CALL_ALLOCATE)
        *cost = (struct call_cost){cost->gap};
}

static void judge_allocation(struct inquiry *inquiry)
{
    const struct flow *flow = inquiry->flow;
    struct blames blames = {0};
    for (uint32_t i = inquiry->window.first_call; i < inquiry->window.end_call; i++)
        if (flow_role(flow, i) == CALL_ALLOCATE && flow_call(flow, i).start < inquiry->window.to)
            blames_add(&blames, flow, i, flow_call(flow, i).start, flow_call(flow, i).end);
    if (blames.count)
        inquiry_report(inquiry, &allocation,
                       inquiry_host_saving(inquiry, &(struct change){without_allocation}), &blames,
                       "%s call%s took %s.", units_count(blames.count).text, units_plural(blames.count),
                       units_ns(blames.ns).text);
    blames_free(&blames);
}

/* Steps that compile have a finding of their own, and those with other work are another phase. */
static bool stalls(const struct inquiry *inquiry, size_t step)
{
    return !(steps_flags(&inquiry->use->steps, step) & STEP_MIXED) &&
           !(inquiry->compiling.count && inquiry->compiling.at[step]);
}

static void judge_slow_steps(struct inquiry *inquiry)
{
    const struct time_use *use = inquiry->use;
    const struct steps *steps = &use->steps;
    struct blames blames = {0};
    struct idle_split mean = {0};
    int64_t excess = 0, count = 0;
    vec_each (split, &use->slow) {
        if (!stalls(inquiry, steps_find_at(steps, split->from)))
            continue;
        count++;
        excess += idle_span_ns(split) - steps->median_ns;
        for (size_t part = 0; part < COUNT_OF(mean.ns); part++)
            mean.ns[part] += split->ns[part];
    }
    if (excess < HICCUP_NS || (double)excess < LEAST_SHARE * (double)window_span_ns(&steps->window))
        return;
    for (size_t part = 0; part < COUNT_OF(mean.ns); part++)
        mean.ns[part] /= count;
    enum idle_cause cause = idle_main_cause(&mean, &use->usual);
    /* Steps with more GPU work are another phase, such as validation. The other two are not the program's
     * doing. */
    if (cause == NOT_IDLE || cause == IDLE_PROFILER || cause == IDLE_QUEUE)
        return;
    for (size_t step = 0; step < steps_count(steps); step++)
        if (steps_is_slow(steps, step) && stalls(inquiry, step))
            blames_add_step(&blames, steps, step);
    struct finding *finding = inquiry_add(
        inquiry, &slow_steps, &blames,
        must_asprintf(
            "%s of %s steps took %s on average, against a median of %s. In most of the extra time, %s.",
            units_count(count).text, units_count((int64_t)steps_steady(steps)).text,
            units_ns(steps->median_ns + excess / count).text, units_ns(steps->median_ns).text,
            idle_labels[cause].meaning));
    finding->saving_ns = excess;
    finding->span_ns = window_span_ns(&steps->window);
    blames_free(&blames);
}

static void without_delay(const void *unused, const struct flow *flow, uint32_t work, struct work_cost *cost)
{
    (void)unused;
    (void)flow;
    (void)work;
    cost->delay = 0;
}

static void judge_delays(struct inquiry *inquiry)
{
    const struct flow *flow = inquiry->flow;
    struct blames blames = {0};
    for (uint32_t i = inquiry->window.first_work + 1; i < inquiry->window.end_work; i++) {
        struct work work = flow_work(flow, i);
        int64_t delay = work.delay_ns;
        if (delay)
            blames_add(&blames, flow, work.call, work.start - delay, work.start);
    }
    if (inquiry_matters(inquiry, blames.ns))
        inquiry_report(inquiry, &gpu_unavailable,
                       inquiry_saving(inquiry, &(struct change){.work = without_delay}), &blames,
                       "that happened %s time%s, for %s.", units_count(blames.count).text,
                       units_plural(blames.count), units_ns(blames.ns).text);
    blames_free(&blames);
}

void rules_of_stalls(struct inquiry *inquiry)
{
    if (flow_has_role(inquiry->flow, CALL_ALLOCATE))
        judge_allocation(inquiry);
    if (inquiry->flow->has_delays)
        judge_delays(inquiry);
    if (steps_slow_are_rare(&inquiry->use->steps))
        judge_slow_steps(inquiry);
}
