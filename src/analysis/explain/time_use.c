#include "analysis/explain/time_use.h"

#include "analysis/explain/blames.h"
#include "analysis/explain/host_samples.h"
#include "base/text.h"
#include "profile/filter.h"
#include "profile/stacks.h"

/* Analysing a process costs as much as this much more work. */
#define PROCESS_WORK 10000

bool time_use_is_hidden(const struct profile *profile)
{
    const struct filter *filter = filter_of(profile);
    return filter && (filter->kernel_names.count || filter->streams.count || filter->ranges.count);
}

static const char *timeline_flaw(const struct flow *flow)
{
    const char *starts = process_fact(flow->profile, flow->process, "start_times");
    if (time_use_is_hidden(flow->profile))
        return "the filter hides some of the GPU's work. To narrow all findings, use --from and --to";
    if (flow->process->info.origin == ORIGIN_NCU)
        return "Nsight Compute gives launches no start. Record with warpspy for the other findings";
    if (flow->disturbed)
        return "collecting counters changed the times. Record again without counters for the other findings";
    if (starts && text_equals(starts, "estimated"))
        return "the log has no GPU timestamps. List gpustarttimestamp in its configuration";
    return flow->works.count ? NULL : "no GPU work was timed";
}

static void find_idle_frames(struct time_use *use, const int64_t *by_site)
{
    const struct flow *flow = &use->flow;
    for (enum idle_cause cause = 0; cause < IDLE_CAUSE_COUNT; cause++) {
        struct blames blames = {0};
        for (uint32_t site = 0; site < flow->sites.count; site++)
            if (by_site[site * IDLE_CAUSE_COUNT + cause])
                blames_add(&blames, flow, flow->sites.at[site].a_call, 0,
                           by_site[site * IDLE_CAUSE_COUNT + cause]);
        use->idle_frames[cause] = blames.count ? blames_worst(&blames)->frame : 0;
        blames_free(&blames);
    }
}

/* The call after a gap only stands in for what ran in it. */
static void find_sampled_frame(struct time_use *use)
{
    const struct flow *flow = &use->flow;
    struct blames blames = {0};
    for (uint32_t i = use->steps.window.first_call + 1; i < use->steps.window.end_call; i++)
        if (idle_gap_cause(flow, flow_call(flow, i)) == IDLE_HOST)
            blames_add_gap(&blames, flow, i);
    if (blames.count && blames_worst(&blames)->sampled && use->idle_frames[IDLE_HOST])
        use->idle_frames[IDLE_HOST] = blames_worst(&blames)->frame;
    blames_free(&blames);
}

static void split_periods(struct time_use *use)
{
    const struct flow *flow = &use->flow;
    struct window *window = &use->steps.window;
    int64_t *by_site = must_calloc(flow->sites.count + 1, IDLE_CAUSE_COUNT * sizeof *by_site);
    vec_each (device, &flow->devices) {
        vec_push(&use->idle, (struct idle_split){flow_work(flow, 0).start, window->from});
        vec_push(&use->idle, (struct idle_split){window->from, window->to,
                                                 .by_site = device == flow->devices.at ? by_site : NULL});
        vec_push(&use->idle, (struct idle_split){window->to, flow_work(flow, flow->last).end});
        idle_measure(flow, *device, use->idle.at + use->idle.count - TIME_USE_PERIODS, TIME_USE_PERIODS);
        int64_t unrecorded = use->idle.at[use->idle.count - TIME_USE_PERIODS + IN_WINDOW].unrecorded_ns;
        window->unrecorded_ns =
            device == flow->devices.at ? unrecorded : min64(window->unrecorded_ns, unrecorded);
    }
    find_idle_frames(use, by_site);
    if (flow->samples.count)
        find_sampled_frame(use);
    use->idle.at[IN_WINDOW].by_site = NULL;
    free(by_site);
}

static void split_slow_steps(struct time_use *use)
{
    const struct flow *flow = &use->flow;
    const struct steps *steps = &use->steps;
    int64_t device = flow_shape(flow, flow_work(flow, steps->window.first_work))->device;
    for (size_t i = steps->warm_up; i < steps_count(steps); i++)
        if (steps_is_slow(steps, i))
            vec_push(&use->slow, (struct idle_split){steps_at(steps, i).start, steps_at(steps, i + 1).start});
    idle_measure(flow, device, use->slow.at, use->slow.count);
    use->usual = (struct idle_split){steps->window.from, steps_at(steps, steps_count(steps)).start};
    idle_measure(flow, device, &use->usual, 1);
    for (size_t part = 0; part < COUNT_OF(use->usual.ns); part++)
        use->usual.ns[part] /= (int64_t)steps_steady(steps);
}

void time_use_measure(struct time_use *use, const struct profile *profile, const struct process *process,
                      int64_t most_work)
{
    *use = (struct time_use){0};
    flow_load(&use->flow, profile, process, most_work);
    if ((use->no_timeline = timeline_flaw(&use->flow)))
        return;
    host_samples_load(&use->flow);
    steps_find(&use->steps, &use->flow);
    if (steps_count(&use->steps)) /* Each gap between short steps is short too. */
        use->flow.long_gap_ns =
            min64(use->flow.long_gap_ns, max64(use->steps.median_ns / 4, LONG_GAP_LEAST_NS));
    split_periods(use);
    if (use->steps.slow)
        split_slow_steps(use);
}

void time_use_free(struct time_use *use)
{
    flow_free(&use->flow);
    steps_free(&use->steps);
    vec_free(&use->idle);
    vec_free(&use->slow);
}

static int64_t work_of(const struct process *process)
{
    return process->rows[ROW_KERNEL] + process->rows[ROW_COPY] + process->rows[ROW_MEMSET] +
           process->rows[ROW_REPLAY];
}

bool time_use_applies(const struct profile *profile, const struct process *process)
{
    return filter_keeps_process(filter_of(profile), process) && work_of(process);
}

static int most_work_first(const void *a, const void *b)
{
    const struct process *x = *(const struct process *const *)a, *y = *(const struct process *const *)b;
    return work_of(x) != work_of(y) ? compare64(work_of(y), work_of(x))
                                    : compare64((int64_t)x->number, (int64_t)y->number);
}

static bool hides_nodes(const struct profile *profile)
{
    vec_each (process, &profile->processes)
        if ((*process)->rows[ROW_REPLAY] && process_is_light(profile, *process))
            return true;
    return false;
}

bool time_use_some(const struct profile *profile, int64_t most_work, const struct process *first,
                   struct report *report, void (*visit)(void *context, const struct time_use *use),
                   void *context)
{
    VEC(const struct process *) chosen = {0};
    size_t kept_first = first && time_use_applies(profile, first);
    if (kept_first)
        vec_push(&chosen, first);
    vec_each (each, &profile->processes)
        if (*each != first && time_use_applies(profile, *each))
            vec_push(&chosen, *each);
    if (chosen.count > kept_first)
        qsort(chosen.at + kept_first, chosen.count - kept_first, sizeof *chosen.at, most_work_first);
    const char *flaw = NULL;
    size_t done = 0;
    for (int64_t left = most_work; done < chosen.count && (!done || work_of(chosen.at[done]) <= left);
         done++) {
        struct time_use use;
        time_use_measure(&use, profile, chosen.at[done], most_work);
        if (use.no_timeline && use.no_timeline != flaw)
            report_note(report, NOTE_INFO, "Idle time and steps are not analysed, because %s.",
                        flaw = use.no_timeline);
        flow_note_loss(&use.flow, report);
        visit(context, &use);
        time_use_free(&use);
        left -= min64(left, work_of(chosen.at[done]) + PROCESS_WORK);
    }
    if (done && profile->sampled)
        report_note(report, NOTE_INFO,
                    "Only a sample was timed, and the rest is fitted in between. Step times are nearly "
                    "exact; idle time and savings are estimates.%s",
                    hides_nodes(profile) ? " What goes on within graphs shows only without --light." : "");
    if (!chosen.count)
        report_note(report, NOTE_INFO, "No GPU work was recorded%s, so there is nothing to analyse.",
                    filter_of(profile) ? " that the filter keeps" : "");
    bool all = done == chosen.count;
    vec_free(&chosen);
    return all;
}

void time_use_each(const struct profile *profile, struct report *report,
                   void (*visit)(void *context, const struct time_use *use), void *context)
{
    time_use_some(profile, EXCERPT_WHOLE, NULL, report, visit, context);
}
