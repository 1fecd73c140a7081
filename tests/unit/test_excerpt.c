/* Time that is not seen, in a pause or outside the summary's excerpt, changes no finding. */
#include "support.h"

#include "analysis/explain/explanation.h"
#include "profile/lifetime.h"

#define US NS_PER_US
#define EPOCH (1700000000 * NS_PER_S)
#define STEP_LAUNCHES 500
#define LONG_STEPS 3000

struct job_plan {
    int steps;
    int64_t kernel_ns, latency_ns;
    int pause_every;     /* Steps. Recording then stops for a second. */
    int stalled_step;    /* The host sleeps in it, */
    int64_t stall_ns;    /* for so long. */
    int tuning_launches; /* After that sleep. */
    int closing_launches;
    int streams;
};

struct machine {
    struct builder *builder;
    const struct job_plan *plan;
    int64_t now, correlation, gpu_free;
    uint64_t seed;
};

static void call(struct machine *machine, const char *name, int64_t until)
{
    struct api_row row = {machine->now, max64(until, machine->now + 5 * US), ++machine->correlation, 1,
                          builder_string(machine->builder, name)};
    builder_row(machine->builder, ROW_API, &row);
    machine->now = row.end + (int64_t)(random_next(&machine->seed) % 500);
}

static void launch(struct machine *machine, const char *name, int64_t ns)
{
    struct kernel_row row;
    row_clear(&row);
    row.start = max64(machine->now + machine->plan->latency_ns, machine->gpu_free + US);
    row.end = machine->gpu_free = row.start + ns;
    row.correlation = machine->correlation + 1;
    row.device = row.flags = 0;
    row.stream = (int64_t)(random_next(&machine->seed) % (uint64_t)max64(1, machine->plan->streams));
    row.name = builder_string(machine->builder, name);
    builder_row(machine->builder, ROW_KERNEL, &row);
    call(machine, "cudaLaunchKernel", 0);
}

static void step(struct machine *machine, int number)
{
    const struct job_plan *plan = machine->plan;
    launch(machine, "first", plan->kernel_ns);
    if (number == plan->stalled_step) {
        machine->now += plan->stall_ns;
        for (int i = 0; i < plan->tuning_launches; i++)
            launch(machine, "layer", plan->kernel_ns);
    }
    for (int i = 2; i < STEP_LAUNCHES; i++)
        launch(machine, "layer", plan->kernel_ns);
    launch(machine, "fused_adam", plan->kernel_ns);
    call(machine, "cudaDeviceSynchronize", machine->gpu_free + 2 * US);
    if (plan->pause_every && (number + 1) % plan->pause_every == 0) {
        builder_row(machine->builder, ROW_WINDOW, &(struct window_row){machine->now, WINDOW_PROGRAM});
        machine->now += NS_PER_S;
        builder_row(machine->builder, ROW_WINDOW, &(struct window_row){machine->now, WINDOW_RECORDING});
    }
}

static struct profile *record(struct job_plan plan)
{
    struct draft draft = draft_new();
    struct machine machine = {draft.builder, &plan, EPOCH, .seed = 1};
    builder_fact(draft.builder, "engine", "cupti");
    builder_row(draft.builder, ROW_WINDOW, &(struct window_row){EPOCH, WINDOW_RECORDING});
    for (int number = 0; number < plan.steps; number++)
        step(&machine, number);
    for (int i = 0; i < plan.closing_launches; i++) {
        launch(&machine, "evaluate", plan.kernel_ns);
        machine.now += 2 * plan.kernel_ns;
    }
    builder_row(draft.builder, ROW_ENDING, &(struct ending_row){machine.now + 100 * US, ENDED_EXIT, 0, 1});
    struct profile *profile = profile_new();
    draft_add(draft, profile);
    return profile;
}

struct verdict {
    const char *rule; /* Of the first finding, or "none". */
    double share, busy_share;
};

static struct verdict judge(const struct profile *profile, int64_t most_work)
{
    struct report report = {0};
    struct explanation made = explanation_make(profile, most_work, &report);
    assert_int_equal(made.partial, most_work != EXCERPT_WHOLE);
    assert_true(made.tables.loops.count);
    struct verdict verdict = {"none", 0, made.tables.loops.at[0].busy_share};
    if (made.findings.all.count && finding_is_ranked(made.findings.all.at)) {
        verdict.rule = made.findings.all.at[0].rule->key;
        verdict.share = finding_share(made.findings.all.at);
    }
    explanation_free(&made);
    report_free(&report);
    return verdict;
}

static void assert_alike(struct verdict seen, struct verdict whole, const char *rule)
{
    assert_string_equal(whole.rule, rule);
    assert_string_equal(seen.rule, rule);
    assert_float_equal(seen.share, whole.share, 0.02);
}

/* Returns the summary's verdict. */
static struct verdict assert_summary_agrees(struct job_plan plan, const char *rule)
{
    struct profile *profile = record(plan);
    struct verdict summary = judge(profile, EXCERPT_QUICK);
    assert_alike(summary, judge(profile, EXCERPT_WHOLE), rule);
    profile_free(profile);
    return summary;
}

/* The longer the latency, the likelier that a part begins between a call and its kernel. */
static void a_long_job_that_launches_too_slowly(UNUSED void **state)
{
    for (int64_t latency = 5 * US; latency <= 9 * US; latency += 2 * US)
        assert_summary_agrees((struct job_plan){LONG_STEPS, US, latency, .streams = 4}, "launch_bound");
}

static void a_long_job_that_keeps_the_gpu_busy(UNUSED void **state)
{
    assert_summary_agrees((struct job_plan){LONG_STEPS, 50 * US, 6 * US}, "none");
}

static void a_job_with_pauses(UNUSED void **state)
{
    for (int every = 1; every <= 10; every += 9) {
        struct profile *paused = record((struct job_plan){40, US, 6 * US, every}),
                       *unbroken = record((struct job_plan){40, US, 6 * US});
        assert_alike(judge(paused, EXCERPT_WHOLE), judge(unbroken, EXCERPT_WHOLE), "launch_bound");
        profile_free(paused);
        profile_free(unbroken);
    }
}

static void one_early_stall_does_not_stand_for_many(UNUSED void **state)
{
    struct job_plan plan = {LONG_STEPS, 50 * US, 6 * US, .stalled_step = 100, .stall_ns = 2 * NS_PER_S};
    assert_summary_agrees(plan, "none");
}

static void a_warm_up_may_outlast_the_first_part(UNUSED void **state)
{
    struct job_plan plan = {LONG_STEPS,
                            50 * US,
                            6 * US,
                            .stalled_step = 1,
                            .stall_ns = 10 * NS_PER_S,
                            .tuning_launches = EXCERPT_QUICK / 2};
    assert_true(assert_summary_agrees(plan, "none").busy_share > 0.95);
}

static void what_follows_the_loop_is_set_against_the_whole_job(UNUSED void **state)
{
    struct job_plan plan = {LONG_STEPS, 20 * US, 6 * US, .closing_launches = EXCERPT_QUICK / 3};
    assert_summary_agrees(plan, "none");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_long_job_that_launches_too_slowly),
        cmocka_unit_test(a_long_job_that_keeps_the_gpu_busy),
        cmocka_unit_test(a_job_with_pauses),
        cmocka_unit_test(one_early_stall_does_not_stand_for_many),
        cmocka_unit_test(a_warm_up_may_outlast_the_first_part),
        cmocka_unit_test(what_follows_the_loop_is_set_against_the_whole_job),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
