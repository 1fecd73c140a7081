#include "analysis/operators/utilisation.h"

struct utilisation {
    int64_t step_ns;
    double flops, flops_per_s;
    double mfu;           /* The time that the arithmetic would take at the peak, over that of the step. */
    double covered_share; /* Of GPU time, in operators whose FLOPs are known. */
    double watts, joules;
};

static void measure_energy(const struct sums *sums, struct utilisation *use)
{
    double joules = 0;
    vec_each (process, &sums->profile->processes) {
        const struct steady_times *times = &sums->steady.processes.at[(*process)->number];
        if (times->steps)
            joules += steady_watts(times, sums->profile, *process) * (double)times->ns / NS_PER_S;
    }
    use->joules = joules / (double)sums->steady.steps;
    use->watts = joules * NS_PER_S / (double)sums->steady.ns;
}

static struct utilisation measure(const struct sums *sums)
{
    double flops = 0, unrated_flops = 0, seconds_at_peak = 0, gpu_seconds = 0;
    struct spent covered = {0};
    vec_each (sum, &sums->operators) {
        double own = sum->flops * sum->calls[STEADY_STEPS];
        if (!(own > 0))
            continue;
        flops += own;
        unrated_flops += isnan(sum->peak) ? own : 0;
        seconds_at_peak += isnan(sum->peak) ? 0 : own / sum->peak;
        sums_merge(&covered, &sum->spent);
    }
    vec_each (times, &sums->steady.processes)
        gpu_seconds += (double)times->ns * (double)times->devices.count / NS_PER_S;
    seconds_at_peak = unrated_flops > SUMS_NEGLIGIBLE * flops ? NAN : seconds_at_peak;
    struct utilisation use = {sums->steady.ns / sums->steady.steps, NAN, NAN, NAN, NAN};
    if (flops > 0)
        use = (struct utilisation){
            use.step_ns, flops / (double)sums->steady.steps, flops * NS_PER_S / (double)sums->steady.ns,
            seconds_at_peak / gpu_seconds,
            covered.time[STEADY_STEPS].in_replays ? NAN : sums_share(sums, &covered, STEADY_STEPS)};
    measure_energy(sums, &use);
    return use;
}

static void add_phases(const struct sums *sums, const struct utilisation *use, struct report *report)
{
    char *line = must_asprintf("A steady step takes %s; on the GPU", units_ns(use->step_ns).text);
    bool any = false;
    for (int i = 1; i <= PHASE_COUNT; i++) {
        enum phase phase = i % PHASE_COUNT;
        struct figure time = sums_of_step(sums, &sums->phases[phase]);
        struct shown mark = estimate_mark(time);
        if (time.ns <= 0)
            continue;
        char *longer =
            must_asprintf("%s%s %s%s%s%s%s", line, any ? "," : "",
                          phase ? operators_phase_name(phase)
                          : any ? "other"
                                : "",
                          phase || any ? " " : "", units_ns(time.ns).text, *mark.text ? " " : "", mark.text);
        free(line);
        line = longer;
        any = true;
    }
    if (any)
        vec_push(&report->headlines, line);
    else
        free(line);
}

static void add_headlines(const struct sums *sums, const struct utilisation *use, struct report *report)
{
    struct shown rate = units_show(UNIT_FLOPS_PER_S, &(struct cell){true, .real = use->flops_per_s});
    char *covered = isnan(use->covered_share)
                        ? must_strdup("")
                        : must_asprintf(", from operators that have %s%s of the GPU time",
                                        sums->profile->sampled ? "an estimated " : "",
                                        units_share(use->covered_share).text);
    add_phases(sums, use, report);
    if (!isnan(use->mfu))
        vec_push(&report->headlines, must_asprintf("Model FLOPs utilisation %s (%s)%s",
                                                   units_share(use->mfu).text, rate.text, covered));
    else if (!isnan(use->flops))
        vec_push(&report->headlines, must_asprintf("The step reaches %s%s", rate.text, covered));
    if (!isnan(use->joules))
        vec_push(&report->headlines, must_asprintf("The GPU uses %.*f J a step, at %.0f W",
                                                   (int)fmin(fmax(2 - floor(log10(use->joules)), 0), 9),
                                                   use->joules, use->watts));
    free(covered);
}

void utilisation_report(const struct sums *sums, struct report *report)
{
    static const struct column columns[] = {
        {"steps", "Steady steps", UNIT_COUNT, COLUMN_DATA_ONLY},
        {"step_ns", "Mean step", UNIT_NS, COLUMN_DATA_ONLY},
        {"forward_ns", "Forward", UNIT_NS, COLUMN_DATA_ONLY},
        {"backward_ns", "Backward", UNIT_NS, COLUMN_DATA_ONLY},
        {"optimizer_ns", "Optimizer", UNIT_NS, COLUMN_DATA_ONLY},
        {"flops", "FLOPs", UNIT_REAL, COLUMN_DATA_ONLY},
        {"flops_per_s", "Rate", UNIT_FLOPS_PER_S, COLUMN_DATA_ONLY},
        {"mfu", "Model FLOPs utilisation", UNIT_SHARE, COLUMN_DATA_ONLY},
        {"covered_share", "GPU time covered", UNIT_SHARE, COLUMN_DATA_ONLY},
        {"joules", "Joules", UNIT_REAL, COLUMN_DATA_ONLY},
        {"watts", "Watts", UNIT_REAL, COLUMN_DATA_ONLY},
        {"estimated", "Estimated", UNIT_FLAG, COLUMN_DATA_ONLY}};
    struct table *table =
        report_add_table(report, "utilisation", "A steady step", columns, COUNT_OF(columns));
    if (!sums->steady.steps)
        return;
    struct utilisation use = measure(sums);
    table_int(table, sums->steady.steps);
    table_int(table, use.step_ns);
    for (enum phase phase = PHASE_FORWARD; phase < PHASE_COUNT; phase++)
        table_int(table, sums_of_step(sums, &sums->phases[phase]).ns);
    table_real(table, use.flops);
    table_real(table, use.flops_per_s);
    table_real(table, use.mfu);
    table_real(table, use.covered_share);
    table_real(table, use.joules);
    table_real(table, use.watts);
    table_int(table, estimate_figure(&sums->all.time[STEADY_STEPS]).estimated);
    add_headlines(sums, &use, report);
}
