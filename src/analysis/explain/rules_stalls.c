/* Rules about what interrupts the GPU's work. */
#include "analysis/explain/rule.h"

#include "table/units.h"

/* Any thread loses the CPU for a time slice now and then: only a longer loss is a finding. */
#define HICCUP_NS (5 * NS_PER_MS)

static const struct rule allocation = {
    "allocation", "Memory is allocated and freed while the GPU waits",
    "calls that allocate, free or pin memory" LEAST_SAVING,
    "Allocate once and reuse the buffers, or use a pool such as cudaMallocAsync. In PyTorch, do not call "
    "empty_cache() in the loop; if sizes vary, set PYTORCH_ALLOC_CONF=expandable_segments:True."};

static const struct rule loading = {"loading", "Code is compiled or loaded while the GPU waits",
                                    "loading of modules and kernels, and building of graphs" LEAST_SAVING,
                                    "Compile and instantiate once, before the work that is timed. If it "
                                    "recurs, look for changing shapes that "
                                    "cause recompilation (TORCH_LOGS=recompiles). Build for this GPU's "
                                    "architecture, so that no PTX is compiled."};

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
    struct tally tally = {0};
    for (uint32_t i = inquiry->window->first_call; i < inquiry->window->end_call; i++)
        if (flow_role(flow, i) == CALL_ALLOCATE && flow_call(flow, i).start < inquiry->window->to)
            tally_add(&tally, flow, i, flow_call(flow, i).start, flow_call(flow, i).end);
    if (tally.count)
        inquiry_report(inquiry, &allocation, inquiry_saving(inquiry, &(struct change){without_allocation}),
                       &tally, "%s call%s took %s in all.", units_count(tally.count).text,
                       units_plural(tally.count), units_ns(tally.ns).text);
    tally_free(&tally);
}

static void judge_loading(struct inquiry *inquiry)
{
    const struct flow *flow = inquiry->flow;
    int64_t idle_ns = time_use_idle(inquiry->use, 0, IN_WINDOW)->ns[IDLE_LOADING];
    struct tally tally = {0};
    for (uint32_t i = inquiry->window->first_call;
         inquiry_matters(inquiry, idle_ns) && i < inquiry->window->end_call; i++) {
        struct call call = flow_call(flow, i);
        if (flow_role(flow, i) == CALL_LOAD ||
            (flow_role(flow, i) == CALL_LAUNCH && call.awaited == NO_INDEX &&
             call.end - call.start > LOADING_LAUNCH_NS))
            tally_add(&tally, flow, i,
                      call.start - (flow_role(flow, i) == CALL_LOAD ? flow_gap_ns(flow, call) : 0), call.end);
    }
    inquiry_report(inquiry, &loading, idle_ns, &tally, "The GPU was idle for %s during it.",
                   units_ns(idle_ns).text);
    tally_free(&tally);
}

/* Charges a step to the call that took longest, with the host time before it. */
static void blame_step(struct tally *tally, const struct flow *flow, struct step step, struct step next)
{
    uint32_t worst = NO_INDEX;
    int64_t most = 0;
    for (uint32_t i = step.call + 1; i <= next.call && i < flow->calls.count; i++) {
        struct call call = flow_call(flow, i);
        int64_t ns = flow_gap_ns(flow, call) + call.end - call.start - flow_blocked_ns(flow, call);
        if (ns > most) {
            most = ns;
            worst = i;
        }
    }
    if (worst != NO_INDEX)
        tally_add(tally, flow, worst, step.start, next.start);
}

static void judge_slow_steps(struct inquiry *inquiry)
{
    const struct time_use *use = inquiry->use;
    const struct steps *steps = &use->steps;
    struct tally tally = {0};
    struct idle_split mean = {0};
    int64_t excess = 0, count = (int64_t)steps->slow;
    vec_each (split, &use->slow) {
        excess += idle_span_ns(split) - steps->median_ns;
        for (size_t part = 0; part < COUNT_OF(mean.ns); part++)
            mean.ns[part] += split->ns[part] / count;
    }
    if (excess < HICCUP_NS)
        return;
    enum idle_cause cause = idle_main_cause(&mean, &use->usual);
    /* Steps with more GPU work are another phase, such as validation. The other two are not the program's
     * doing. */
    if (cause == NOT_IDLE || cause == IDLE_PROFILER || cause == IDLE_QUEUE)
        return;
    for (size_t step = 0; step < steps_count(steps); step++)
        if (steps_is_slow(steps, step))
            blame_step(&tally, inquiry->flow, steps_at(steps, step), steps_at(steps, step + 1));
    inquiry_report(
        inquiry, &slow_steps, excess, &tally,
        "%s of %s steps took %s on average, against a median of %s. In most of the extra time, %s.",
        units_count(count).text, units_count((int64_t)steps_steady(steps)).text,
        units_ns(steps->median_ns + excess / count).text, units_ns(steps->median_ns).text,
        idle_labels[cause].meaning);
    tally_free(&tally);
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
    struct tally tally = {0};
    for (uint32_t i = inquiry->window->first_work + 1; i < inquiry->window->end_work; i++) {
        struct work work = flow_work(flow, i);
        int64_t delay = work.delay_ns;
        if (delay)
            tally_add(&tally, flow, work.call, work.start - delay, work.start);
    }
    if (inquiry_matters(inquiry, tally.ns))
        inquiry_report(inquiry, &gpu_unavailable,
                       inquiry_saving(inquiry, &(struct change){.work = without_delay}), &tally,
                       "That happened %s time%s, for %s in all.", units_count(tally.count).text,
                       units_plural(tally.count), units_ns(tally.ns).text);
    tally_free(&tally);
}

void rules_of_stalls(struct inquiry *inquiry)
{
    if (flow_has_role(inquiry->flow, CALL_ALLOCATE))
        judge_allocation(inquiry);
    judge_loading(inquiry);
    if (inquiry->flow->has_delays)
        judge_delays(inquiry);
    if (steps_slow_are_rare(&inquiry->use->steps))
        judge_slow_steps(inquiry);
}
