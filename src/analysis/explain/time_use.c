#include "analysis/explain/time_use.h"

#include "base/text.h"
#include "profile/filter.h"

static const char *timeline_flaw(const struct flow *flow)
{
    const struct filter *filter = filter_of(flow->profile);
    const char *starts = process_fact(flow->profile, flow->process, "start_times");
    if (filter && (filter->kernel_names.count || filter->streams.count || filter->ranges.count))
        return "the filter hides some of the GPU's work. To narrow all findings, use --from and --to";
    if (flow->disturbed)
        return "collecting counters changed the times. Record again without counters for the other findings";
    if (starts && text_equals(starts, "estimated"))
        return "the log has no GPU timestamps. List gpustarttimestamp in its configuration";
    return flow->works.count ? NULL : "no GPU work was timed";
}

static void split_periods(struct time_use *use)
{
    const struct flow *flow = &use->flow;
    struct window *window = &use->steps.window;
    vec_each (device, &flow->devices) {
        vec_push(&use->idle, (struct idle_split){flow_work(flow, 0).start, window->from});
        vec_push(&use->idle, (struct idle_split){window->from, window->to});
        vec_push(&use->idle, (struct idle_split){window->to, flow_work(flow, flow->last).end});
        idle_measure(flow, *device, use->idle.at + use->idle.count - TIME_USE_PERIODS, TIME_USE_PERIODS);
        int64_t unrecorded = use->idle.at[use->idle.count - TIME_USE_PERIODS + IN_WINDOW].unrecorded_ns;
        window->unrecorded_ns =
            device == flow->devices.at ? unrecorded : min64(window->unrecorded_ns, unrecorded);
    }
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
    steps_find(&use->steps, &use->flow);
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

bool time_use_applies(const struct profile *profile, const struct process *process)
{
    return filter_keeps_process(filter_of(profile), process) &&
           process->rows[ROW_KERNEL] + process->rows[ROW_COPY] + process->rows[ROW_MEMSET] +
               process->rows[ROW_REPLAY];
}

void time_use_each(const struct profile *profile, struct report *report,
                   void (*visit)(void *context, const struct time_use *use), void *context)
{
    const char *flaw = NULL;
    bool any = false;
    vec_each (each, &profile->processes) {
        const struct process *process = *each;
        if (!time_use_applies(profile, process))
            continue;
        struct time_use use;
        time_use_measure(&use, profile, process, EXCERPT_WHOLE);
        if (use.no_timeline && use.no_timeline != flaw)
            report_note(report, NOTE_INFO, "Idle time and steps are not analysed, because %s.",
                        flaw = use.no_timeline);
        flow_note_loss(&use.flow, report);
        visit(context, &use);
        time_use_free(&use);
        any = true;
    }
    if (!any)
        report_note(report, NOTE_INFO, "No GPU work was recorded%s, so there is nothing to analyse.",
                    filter_of(profile) ? " that the filter keeps" : "");
}
