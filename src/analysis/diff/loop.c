#include "analysis/diff/loop.h"

#include "analysis/explain/time_use.h"
#include "profile/gaps.h"
#include "profile/lifetime.h"

#define LEAST_STEPS 3
#define LOADS_ARE_RARE 8 /* If no more than one step in so many has them. */
#define EARLY_PARTS 4    /* A program may still set itself up in the first of so many parts of its steps. */
#define BACK_TO_BACK_NS (100 * NS_PER_US) /* Launching alone leaves the GPU idle for less. */

struct counting {
    const struct lap *lap;
    int64_t work;
};

static bool count_rows(void *context, const struct batch *batch)
{
    struct counting *counting = context;
    for (size_t i = 0; i < batch->count; i++) {
        int64_t time = work_moment(batch->kind, batch_row(batch, i));
        counting->work += time >= counting->lap->start && time < counting->lap->end;
    }
    return true;
}

static int64_t count_work(const struct flow *flow, const struct lap *lap)
{
    struct counting counting = {lap};
    struct scan scan = {WORK_KINDS,    .from = lap->start,  .to = lap->end,
                        .quiet = true, .visit = count_rows, .context = &counting};
    for (enum row_kind kind = ROW_KERNEL; kind <= ROW_MEMSET; kind++)
        scan.columns[kind] = COLUMN_BIT(work, start) | SAMPLING_BIT(kind, issued);
    scan_process(flow->profile, flow->process, &scan);
    return counting.work;
}

/* One kernel that is launched over and over, with nothing between, has no steps: more of it is more work. */
static bool is_bare(const struct steps *steps)
{
    struct step first = steps_at(steps, steps->warm_up), last = steps_at(steps, steps_count(steps) - 1);
    size_t count = steps_steady(steps) - 1;
    if (last.work - first.work > count || last.call - first.call > count)
        return false;
    int64_t busy_ns = 0;
    for (uint32_t i = first.work; i < last.work; i++)
        busy_ns += flow_work(steps->flow, i).end - flow_work(steps->flow, i).start;
    return steps->median_ns - busy_ns / (int64_t)count < BACK_TO_BACK_NS;
}

static bool is_loading(const struct steps *steps, size_t step)
{
    return steps_flags(steps, step) & STEP_LOADS && steps_is_slow(steps, step);
}

/* An early step that takes longer than this is like no later one. */
static int64_t most_usual_ns(const struct steps *steps)
{
    int64_t most = steps->slow_ns;
    for (size_t step = steps_count(steps) / EARLY_PARTS; step < steps_count(steps); step++)
        if (!(steps_flags(steps, step) & (STEP_TORN | STEP_LOADS)))
            most = max64(most, steps_duration(steps, step) + steps->slow_ns - steps->median_ns);
    return most;
}

static void add_step(struct loop *loop, const struct steps *steps, size_t step)
{
    struct delay delay = {loop->times.count, steps_duration(steps, step) - steps->median_ns};
    size_t at = LOOP_LONGEST;
    for (; at && loop->longest[at - 1].ns < delay.ns; at--)
        if (at < LOOP_LONGEST)
            loop->longest[at] = loop->longest[at - 1];
    if (at < LOOP_LONGEST)
        loop->longest[at] = delay;
    loop->work += steps_at(steps, step + 1).work - steps_at(steps, step).work;
    series_add(&loop->times, steps_duration(steps, step));
}

/* The last step is left out, since nothing shows how long the host took over it. */
static void add_laps(struct loop *loop, const struct steps *steps)
{
    const struct flow *flow = steps->flow;
    size_t loading = 0;
    int64_t skipped_work = 0, usual_ns = most_usual_ns(steps);
    for (size_t step = steps->warm_up; step < steps_count(steps); step++)
        loading += is_loading(steps, step);
    bool loads_once =
        (int64_t)loading * LOADS_ARE_RARE <= max64((int64_t)steps_steady(steps), LOADS_ARE_RARE);
    loop->all_steps = (double)steps_count(steps);
    for (size_t step = steps->warm_up; step + 1 < steps_count(steps); step++) {
        struct lap lap = {steps_at(steps, step).start, steps_at(steps, step + 1).start, loop->times.count};
        bool sets_up = step < steps_count(steps) / EARLY_PARTS && steps_is_slow(steps, step) &&
                       !is_loading(steps, step) && steps_duration(steps, step) > usual_ns;
        if (sets_up || (loads_once && is_loading(steps, step)))
            continue;
        if (steps_flags(steps, step) & STEP_TORN) {
            lap.place = UNKNOWN;
            skipped_work += count_work(flow, &lap);
            loop->all_steps--;
        } else {
            add_step(loop, steps, step);
        }
        loop->ns += (double)(lap.end - lap.start - gaps_ns(&flow->process->gaps, lap.start, lap.end));
        vec_push(&loop->laps, lap);
    }
    loop->work /= (double)loop->times.count;
    loop->steps = (double)loop->times.count + (double)skipped_work / loop->work;
    loop->all_steps += (double)skipped_work / loop->work;
    loop->has_inner = steps->inner.bounds;
}

struct loop loop_find(const struct profile *profile, const struct process *process)
{
    struct filter *window = NULL;
    if (filter_of(profile) && filter_of(profile)->to) {
        window = must_calloc(1, sizeof *window);
        *window = (struct filter){filter_of(profile)->from, filter_of(profile)->to};
    }
    const struct profile *whole = profile_select(profile, window);
    struct time_use use;
    struct loop loop = {0};
    time_use_measure(&use, whole, process, EXCERPT_QUICK);
    if (steps_steady(&use.steps) > LEAST_STEPS && !is_bare(&use.steps))
        add_laps(&loop, &use.steps);
    if (loop.times.count < LEAST_STEPS)
        loop_free(&loop);
    time_use_free(&use);
    profile_free(whole);
    return loop;
}

void loop_free(struct loop *loop)
{
    vec_free(&loop->laps);
    *loop = (struct loop){0};
}
