/* The check, on runs whose every time is chosen. */
#include "support.h"

#include "analysis/diff.h"
#include "profile/lifetime.h"

#define US NS_PER_US
#define MS NS_PER_MS
#define EPOCH (1700000000 * NS_PER_S)

/* A loop of two kernels of 1 ms and a copy of 100 us, and what is done to it. */
struct run {
    int64_t steps;   /* 100 unless given. */
    int64_t host_ns; /* Idle time in each step. */
    int64_t odd_step, odd_wait_ns, odd_kernel_ns;
    int64_t lead_ns, tail_ns; /* Before all work, and after. */
    int64_t more_ns, jitter_ns;
    int64_t ranks, slow_rank; /* With ranks, only the slow one has `host_ns` and `more_ns`. */
    bool attached, unranked;
    uint64_t seed;
};

static void add_work(struct builder *builder, enum row_kind kind, const char *name, int64_t *now, int64_t ns)
{
    struct kernel_row kernel = {*now,
                                *now + ns,
                                .name = builder_string(builder, name),
                                .queued = UNKNOWN,
                                .submitted = UNKNOWN,
                                .issued = UNKNOWN};
    struct copy_row copy = {*now, *now + ns, .bytes = 4096, .kind = COPY_HTOD, .issued = UNKNOWN};
    builder_row(builder, kind, kind == ROW_KERNEL ? (void *)&kernel : (void *)&copy);
    *now += ns;
}

static void add_process(struct profile *profile, struct run run, int64_t rank)
{
    struct draft draft = draft_new();
    bool affected = rank == run.slow_rank;
    int64_t now = EPOCH + run.lead_ns;
    builder_row(draft.builder, ROW_PROCESS,
                &(struct process_row){EPOCH, 100 + rank, .rank = run.ranks && !run.unranked ? rank : UNKNOWN,
                                      .origin = run.attached ? ORIGIN_ATTACH : ORIGIN_RUN});
    for (int64_t step = 0; step < (run.steps ? run.steps : 100); step++) {
        bool odd = step == run.odd_step;
        int64_t jitter = run.jitter_ns ? (int64_t)(random_next(&run.seed) % (uint64_t)run.jitter_ns) : 0;
        now += affected * run.host_ns + odd * run.odd_wait_ns;
        add_work(draft.builder, ROW_COPY, NULL, &now, 100 * US);
        add_work(draft.builder, ROW_KERNEL, "first", &now, MS + odd * run.odd_kernel_ns + jitter);
        add_work(draft.builder, ROW_KERNEL, "second", &now, MS + affected * run.more_ns);
    }
    builder_row(draft.builder, ROW_ENDING,
                &(struct ending_row){now + run.tail_ns, run.attached ? ENDED_DETACHED : ENDED_EXIT, 0, 1});
    draft_add(draft, profile);
}

static void expect(struct run before, struct run after, const char *words)
{
    struct profile *profiles[] = {profile_new(), profile_new()};
    for (int64_t rank = 0; rank < max64(before.ranks, 1); rank++)
        add_process(profiles[0], before, rank);
    for (int64_t rank = 0; rank < max64(after.ranks, 1); rank++)
        add_process(profiles[1], after, rank);
    struct report report = {0};
    enum diff_outcome outcome = diff_profiles(profiles[0], profiles[1], 0.05, &report);
    bool said = false;
    vec_each (note, &report.notes)
        said |= strstr(note->text, words) != NULL;
    if (!said)
        fail_msg("expected '%s' in: %s", words, report.notes.at[report.notes.count - 1].text);
    assert_int_equal(outcome, strcmp(words, "Passed") ? DIFF_FAILED : DIFF_PASSED);
    report_free(&report);
    profile_free(profiles[0]);
    profile_free(profiles[1]);
}

static const struct run plain;

static void idle_time_counts_up_to_the_limit(void **state)
{
    (void)state;
    expect(plain, (struct run){.host_ns = 100 * US}, "Passed");
    expect(plain, (struct run){.host_ns = 120 * US}, "elapsed time grew by 5.7%");
    expect((struct run){.host_ns = 120 * US}, plain, "Passed");
}

static void one_stall_counts_unless_it_is_a_hiccup(void **state)
{
    (void)state;
    expect(plain, (struct run){.odd_step = 50, .odd_kernel_ns = 20 * MS}, "first takes 20.0% more");
    expect(plain, (struct run){.odd_step = 99, .odd_wait_ns = 31 * MS}, "elapsed time grew by 10.1%");
    expect((struct run){.steps = 20}, (struct run){20, .odd_step = 15, .odd_wait_ns = 9 * MS}, "Passed");
}

static void what_happens_once_may_vary_but_not_without_bound(void **state)
{
    (void)state;
    struct run loads = {.odd_step = 1, .odd_wait_ns = 2000 * MS, .lead_ns = 300 * MS}, other = loads;
    other.odd_wait_ns = 2700 * MS;
    other.lead_ns = 500 * MS;
    expect(loads, other, "Passed");
    other.host_ns = 300 * US;
    expect(loads, other, "elapsed time grew");
    expect(plain, (struct run){.odd_kernel_ns = 50 * MS}, "Passed");
    expect(plain, (struct run){.odd_kernel_ns = 200 * MS}, "start-up and exit went from 0 ns to 200 ms");
    expect(plain, (struct run){.odd_step = 10, .odd_wait_ns = 50 * MS}, "warm-up went from 0 ns to 50.0 ms");
    expect(plain, (struct run){.lead_ns = 200 * MS}, "start-up and exit");
    expect(plain, (struct run){.tail_ns = 200 * MS}, "start-up and exit");
}

static void noise_fails_until_enough_steps_average_it_out(void **state)
{
    (void)state;
    struct run noisy = {10, .jitter_ns = 2 * MS, .seed = 1}, again = {10, .jitter_ns = 2 * MS, .seed = 2};
    expect(noisy, again, "the noise is too great to tell");
    noisy.steps = again.steps = 3000;
    expect(noisy, again, "Passed");
}

static void a_stall_in_the_baseline_hides_nothing(void **state)
{
    (void)state;
    struct run stalled = {.odd_step = 50, .odd_wait_ns = 60 * MS};
    expect(stalled, plain, "Passed");
    expect(stalled, (struct run){.host_ns = 400 * US}, "the noise is too great to tell");
}

static void one_slow_process_of_many_fails(void **state)
{
    (void)state;
    struct run job = {.ranks = 16}, pool = {.ranks = 16, .unranked = true};
    expect(job, job, "Passed");
    expect(job, (struct run){.ranks = 16, .slow_rank = 7, .more_ns = 200 * US},
           "kernel time on rank 7 grew by 10.0%");
    expect(job, (struct run){.ranks = 16, .slow_rank = 9, .host_ns = MS}, "elapsed time on rank 9");
    expect(job, (struct run){.ranks = 15}, "B has no recording of rank 15");
    expect(pool, (struct run){.ranks = 16, .unranked = true, .host_ns = MS}, "the longest process grew");
}

static void windows_are_compared_step_for_step(void **state)
{
    (void)state;
    struct run window = {.attached = true};
    expect(window, (struct run){200, .attached = true}, "Passed");
    expect(window, (struct run){50, 2100 * US, .attached = true}, "elapsed time grew by 100.0%");
    expect(window, (struct run){50, .tail_ns = 1000 * MS, .attached = true}, "start-up and exit");
    expect(window, (struct run){3, .attached = true}, "steps cannot be counted");
    expect(plain, window, "Passed");
    expect(plain, (struct run){30, .more_ns = 200 * US, .attached = true}, "second takes 20.0% more");
}

static void runs_of_different_lengths_are_compared_step_for_step(void **state)
{
    (void)state;
    struct run few = {20, 8 * MS, .lead_ns = 500 * MS}, many = {200, 8 * MS, .lead_ns = 500 * MS};
    expect(few, many, "Passed");
    expect(many, few, "Passed");
    expect(few, (struct run){200, 9010 * US, .lead_ns = 500 * MS}, "a step's elapsed time grew by 10.0%");
    expect(many, (struct run){20, 9010 * US, .lead_ns = 500 * MS}, "a step's elapsed time grew by 10.0%");
    expect(many, (struct run){20, 7 * MS, .more_ns = 100 * US}, "second takes 10.0% more");
    expect(few, (struct run){200, 8 * MS, 150, 400 * MS}, "a step's elapsed time grew");
    expect(few, (struct run){200, 8 * MS, 1, 400 * MS}, "warm-up went from 0 ns to 392 ms");
    expect(few, (struct run){200, 8 * MS, .tail_ns = 2000 * MS}, "start-up and exit");
}

static void each_rank_has_its_own_steps(void **state)
{
    (void)state;
    expect((struct run){20, .ranks = 4}, (struct run){200, .ranks = 4}, "Passed");
    expect((struct run){200, .ranks = 4}, (struct run){20, MS, .ranks = 4, .slow_rank = 2},
           "elapsed time on rank 2");
}

int main(void)
{
    const struct CMUnitTest tests[] = {cmocka_unit_test(idle_time_counts_up_to_the_limit),
                                       cmocka_unit_test(one_stall_counts_unless_it_is_a_hiccup),
                                       cmocka_unit_test(what_happens_once_may_vary_but_not_without_bound),
                                       cmocka_unit_test(noise_fails_until_enough_steps_average_it_out),
                                       cmocka_unit_test(a_stall_in_the_baseline_hides_nothing),
                                       cmocka_unit_test(one_slow_process_of_many_fails),
                                       cmocka_unit_test(windows_are_compared_step_for_step),
                                       cmocka_unit_test(runs_of_different_lengths_are_compared_step_for_step),
                                       cmocka_unit_test(each_rank_has_its_own_steps)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
