#include "analysis/operators/steady.h"

#include "analysis/energy.h"
#include "analysis/explain/time_use.h"

#include <math.h>

static void extend(gap_list *list, int64_t start, int64_t end)
{
    struct gap *last = list->count ? &list->at[list->count - 1] : NULL;
    if (last && last->end >= start)
        last->end = max64(last->end, end);
    else if (end > start)
        vec_push(list, (struct gap){start, end});
}

static void add_process(void *context, const struct time_use *use)
{
    struct steady *steady = context;
    struct steady_times *times = &steady->processes.at[use->flow.process->number];
    const struct steps *steps = &use->steps;
    for (size_t step = steps->warm_up; step < steps_count(steps); step++) {
        if (!steps_is_typical(steps, step))
            continue;
        /* The last operator of all may return after its work has ended. */
        bool is_last = use->flow.calls.count && steps_at(steps, step + 1).call >= use->flow.calls.count;
        extend(&times->gpu, steps_at(steps, step).start, steps_at(steps, step + 1).start);
        extend(&times->host, steps_host_time(steps, step),
               is_last ? use->flow.process->last_time + 1 : steps_host_time(steps, step + 1));
        times->steps++;
        times->ns += steps_duration(steps, step);
    }
    vec_each (device, &use->flow.devices)
        vec_push(&times->devices, *device);
    steady->steps += times->steps;
    steady->ns += times->ns;
}

struct steady steady_find(const struct profile *profile)
{
    struct steady steady = {0};
    struct report unshown = {0};
    vec_reserve(&steady.processes, profile->processes.count);
    steady.processes.count = profile->processes.count;
    time_use_some(profile, EXCERPT_QUICK, NULL, &unshown, add_process, &steady);
    report_free(&unshown);
    return steady;
}

void steady_free(struct steady *steady)
{
    vec_each (times, &steady->processes) {
        vec_free(&times->gpu);
        vec_free(&times->host);
        vec_free(&times->devices);
    }
    vec_free(&steady->processes);
}

struct metering {
    const struct steady_times *times;
    int64_t device, ns;
    double joules;
};

static bool meter(void *context, const struct energy_use *use)
{
    struct metering *metering = context;
    int64_t ns = use->end - use->start;
    if (use->device == metering->device && gaps_ns(&metering->times->gpu, use->start, use->end) == ns) {
        metering->ns += ns;
        metering->joules += use->joules;
    }
    return true;
}

double steady_watts(const struct steady_times *times, const struct profile *profile,
                    const struct process *process)
{
    double watts = times->devices.count ? 0 : NAN;
    vec_each (device, &times->devices) {
        struct metering metering = {times, *device};
        energy_each(profile, process, meter, &metering);
        watts += metering.ns ? metering.joules * NS_PER_S / (double)metering.ns : NAN;
    }
    return watts;
}
