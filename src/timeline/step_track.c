#include "timeline/step_track.h"

#include "timeline/step_name.h"

#include <math.h>
#include <stdio.h>

/* Of all processes, and of each: so much takes less time than the index's own walk beside it. */
#define MOST_WORK 2000000
#define LEAST_WORK 400000
#define SHOWN_STEPS 3
#define SHOWN_INNER_STEPS 30 /* More have no room for their names. */

struct placing_steps {
    const struct steps *steps;
    void (*put)(void *context, const struct placing *step);
    void *context;
    struct loop loop;
    struct step_view recent[SHOWN_STEPS]; /* Of the main loop, newest last. */
    size_t shown;
    double least_oddness;
};

void step_track_find(struct time_use *use, const struct profile *profile, const struct process *process)
{
    if (time_use_applies(profile, process))
        time_use_measure(use, profile, process,
                         max64(MOST_WORK / (int64_t)profile->processes.count, LEAST_WORK));
}

static size_t kind_number(struct loop *loop, const char *kind)
{
    size_t number = 0;
    while (number + 1 < LOOP_KINDS && *loop->kinds[number] &&
           strncmp(loop->kinds[number], kind, sizeof *loop->kinds - 1) != 0)
        number++;
    if (!*loop->kinds[number])
        snprintf(loop->kinds[number], sizeof *loop->kinds, "%s", kind);
    return number;
}

static double off_by(int64_t ns, double usual_ns)
{
    return fmin(fabs((double)ns - usual_ns) / fmax(usual_ns, 1), 1);
}

/* A host that runs far ahead has stopped calling while the GPU is at its last steps. */
static bool has_calls_beside(const struct steps *steps, const struct step_view *step)
{
    const struct flow *flow = steps->flow;
    uint32_t last = steps_at(steps, steps_count(steps) - 1).call;
    return last < flow->calls.count && step->start < flow_call(flow, last).start - flow->profile->first_time;
}

/* How badly these steps stand for the rest. Where slow ones are frequent, they must have their share. */
static double oddness(const struct steps *steps, const struct step_view *run, size_t count)
{
    bool uneven = steps->slow && !steps_slow_are_rare(steps);
    int64_t steady_ns = steps_at(steps, steps_count(steps)).start - steps_at(steps, steps->warm_up).start;
    double mean_ns = (double)steady_ns / fmax((double)steps_steady(steps), 1);
    double odd = uneven ? off_by(run[count - 1].end - run->start, (double)count * mean_ns) : 0;
    odd += has_calls_beside(steps, run + count - 1) ? 0 : 0.2;
    for (const struct step_view *step = run; step < run + count; step++) {
        if (!step->kind || (step > run && step->start != step[-1].end))
            return INFINITY;
        odd += (step->number == UNKNOWN) + 20 * (step->state == STEP_WARM_UP);
        if (!uneven)
            odd += off_by(step->end - step->start, (double)steps->median_ns) +
                   2 * (step->mixed || step->state == STEP_SLOW);
    }
    return odd;
}

static void consider(struct placing_steps *all, const struct step_view *step)
{
    memmove(all->recent, all->recent + 1, (SHOWN_STEPS - 1) * sizeof *all->recent);
    all->recent[SHOWN_STEPS - 1] = *step;
    const struct step_view *run = all->recent + SHOWN_STEPS - all->shown;
    double odd = oddness(all->steps, run, all->shown);
    if (odd < all->least_oddness) {
        all->least_oddness = odd;
        all->loop.typical = (struct stretch){run->start, step->end};
    }
    if (step->state != STEP_WARM_UP)
        all->loop.steady =
            (struct stretch){all->loop.steady.to ? all->loop.steady.from : step->start, step->end};
}

static void place(void *context, const struct step_view *given)
{
    struct placing_steps *all = context;
    const struct flow *flow = all->steps->flow;
    struct step_view step = *given;
    step.start = max64(step.start - flow->profile->first_time, 0);
    step.end = max64(step.end - flow->profile->first_time, step.start);
    if (!step.depth)
        consider(all, &step);
    union step_name name = {0};
    name.number = (uint32_t)max64(step.number, 0);
    name.state = step.state;
    name.mixed = step.mixed;
    name.kind = kind_number(&all->loop, step.kind);
    name.process = flow->process->number;
    all->loop.in_parts |= step.number == UNKNOWN;
    all->put(all->context,
             &(struct placing){flow->profile, flow->process, STEP_EVENT, .start = step.start, .end = step.end,
                               .timed = true, .name = name.value, .depth = (size_t)step.depth,
                               .track_count = 1, .tracks = {{STEPS_TRACK_KIND}}});
}

struct loop step_track_place(const struct time_use *use,
                             void (*put)(void *context, const struct placing *step), void *context)
{
    const struct steps *steps = &use->steps;
    if (!steps_count(steps))
        return (struct loop){0};
    size_t inner = steps->inner.bounds / steps_count(steps);
    int64_t shown =
        min64(min64(SHOWN_STEPS, (int64_t)steps_steady(steps)), SHOWN_INNER_STEPS / max64((int64_t)inner, 1));
    struct placing_steps all = {steps, put, context, .shown = (size_t)max64(shown, 1),
                                .least_oddness = INFINITY};
    steps_each(steps, place, &all);
    return all.loop;
}
