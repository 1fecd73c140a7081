/* Programs are run on a simulated GPU, so that the true saving of a fix is known: it is simulated too. */
#include "support.h"

#include "analysis/explain/critical_path.h"
#include "analysis/explain/findings.h"
#include "analysis/explain/time_use.h"
#include "base/text.h"
#include "profile/lifetime.h"

#define US NS_PER_US
#define EPOCH (1700000000 * NS_PER_S)
#define CALL_NS (4 * US)
#define QUEUE_DEPTH 1024
#define STREAMS 8

struct machine {
    struct draft draft;
    int64_t now, thread, line, correlation, end;
    int64_t stream_free[STREAMS];
    VEC(int64_t) ends; /* Of every kernel. */
    bool fixed;
};

static int64_t here(struct machine *machine)
{
    struct builder *builder = machine->draft.builder;
    return builder_frame(builder, &(struct frame_row){.kind = FRAME_PYTHON,
                                                      .name = builder_string(builder, "main"),
                                                      .source = builder_string(builder, "/home/me/train.py"),
                                                      .line = machine->line});
}

static void call(struct machine *machine, const char *name, int64_t until)
{
    struct api_row row = {
        machine->now,    max64(until, machine->now + CALL_NS),         ++machine->correlation,
        machine->thread, builder_string(machine->draft.builder, name), .stack = here(machine)};
    builder_row(machine->draft.builder, ROW_API, &row);
    machine->now = row.end + US;
}

static void schedule(struct machine *machine, void *row, int stream, int64_t issued, int64_t ns)
{
    struct work_row *work = row;
    work->start = max64(issued + 5 * US, machine->stream_free[stream] + US);
    work->end = machine->stream_free[stream] = work->start + ns;
    work->correlation = machine->correlation + 1;
    work->device = work->flags = 0;
    work->stream = stream;
    work->stack = here(machine);
    machine->end = max64(machine->end, work->end);
}

static void launch_grid(struct machine *machine, const char *name, int stream, int64_t ns, int64_t blocks)
{
    struct kernel_row row;
    row_clear(&row);
    row.name = builder_string(machine->draft.builder, name);
    row.grid_x = blocks;
    row.block_x = 256;
    row.grid_y = row.grid_z = row.block_y = row.block_z = 1;
    int64_t room =
        machine->ends.count < QUEUE_DEPTH ? 0 : machine->ends.at[machine->ends.count - QUEUE_DEPTH] + US;
    schedule(machine, &row, stream, max64(machine->now, room), ns);
    builder_row(machine->draft.builder, ROW_KERNEL, &row);
    vec_push(&machine->ends, row.end);
    call(machine, "cudaLaunchKernel", room);
}

static void launch(struct machine *machine, const char *name, int64_t ns)
{
    launch_grid(machine, name, 0, ns, 1000);
}

static void copy(struct machine *machine, enum copy_kind kind, int64_t bytes, enum memory_kind host,
                 int stream)
{
    struct copy_row row;
    row_clear(&row);
    row.kind = kind;
    row.bytes = bytes;
    row.source_kind = host;
    schedule(machine, &row, stream, machine->now, 2 * US + bytes / (host == MEMORY_PAGEABLE ? 10 : 50));
    builder_row(machine->draft.builder, ROW_COPY, &row);
    call(machine, stream ? "cudaMemcpyAsync" : "cudaMemcpy", stream ? 0 : row.end + 2 * US);
}

static void synchronise(struct machine *machine)
{
    call(machine, "cudaDeviceSynchronize", machine->end + 2 * US);
}

#define AT(number) (machine->line = (number), machine)

struct outcome {
    struct profile *profile;
    struct report report;
    int64_t ns;
};

typedef void step_function(struct machine *machine, int number);

static struct outcome simulate(step_function *step, int steps, bool fixed)
{
    struct machine machine = {draft_new(), EPOCH, 1, 1, .fixed = fixed};
    builder_row(machine.draft.builder, ROW_DEVICE, &(struct device_row){.major = 9, .sms = 100});
    for (int number = 0; number < steps; number++)
        step(&machine, number);
    machine.line = 99;
    synchronise(&machine);
    struct outcome outcome = {profile_new(), .ns = machine.end - EPOCH};
    draft_add(machine.draft, outcome.profile);
    findings_report(outcome.profile, &outcome.report, true);
    critical_path_summary(outcome.profile, NULL, &outcome.report);
    vec_free(&machine.ends);
    return outcome;
}

static void outcome_free(struct outcome *outcome)
{
    report_free(&outcome->report);
    profile_free(outcome->profile);
}

static size_t rows(const struct outcome *outcome, const char *table)
{
    return table_rows(report_find_table(&outcome->report, table));
}

static const struct cell *cell(const struct outcome *outcome, const char *key, size_t row, const char *column)
{
    const struct table *table = report_find_table(&outcome->report, key);
    assert_in_range(row + 1, 1, table_rows(table));
    size_t number = 0;
    while (!text_equals(table->columns[number].key, column))
        number++;
    return table_cell(table, row, number);
}

static bool has_finding(const struct outcome *outcome, const char *rule)
{
    for (size_t row = 0; row < rows(outcome, "findings"); row++)
        if (text_equals(cell(outcome, "findings", row, "rule")->text, rule))
            return true;
    return false;
}

/* The fault comes first, on that line, with a saving within 15% of the true one; and the fix silences it. */
static void assert_diagnosed(step_function *step, int steps, const char *rule, int line,
                             const char *idle_cause)
{
    struct outcome faulty = simulate(step, steps, false), fixed = simulate(step, steps, true);
    int64_t saved = faulty.ns - fixed.ns;
    assert_string_equal(cell(&faulty, "findings", 0, "rule")->text, rule);
    assert_int_equal(cell(&faulty, "findings", 0, "line")->integer, line);
    assert_in_range(cell(&faulty, "findings", 0, "saving_ns")->integer, saved * 85 / 100, saved * 115 / 100);
    if (idle_cause)
        assert_string_equal(cell(&faulty, "idle", 0, "cause")->text, idle_cause);
    assert_false(has_finding(&fixed, rule));
    outcome_free(&faulty);
    outcome_free(&fixed);
}

static void reading_the_loss(struct machine *machine, int number)
{
    (void)number;
    machine->now += 600 * US;
    launch(AT(1), "forward", 400 * US);
    machine->thread = 2; /* As PyTorch does it. */
    launch(AT(2), "backward", 600 * US);
    machine->thread = 1;
    if (!machine->fixed)
        copy(AT(3), COPY_DTOH, 4, MEMORY_PAGEABLE, 0);
}

static void host_time_that_would_hide_is_blamed_on_the_wait(void **state)
{
    (void)state;
    assert_diagnosed(reading_the_loss, 50, "synchronisation", 3, "synchronisation");
}

static void loading_slowly(struct machine *machine, int number)
{
    (void)number;
    machine->now += machine->fixed ? 0 : 5000 * US;
    launch(AT(1), "forward", 400 * US);
    launch(AT(2), "backward", 600 * US);
    synchronise(AT(3));
}

static void host_time_that_would_not_hide_is_blamed_on_the_host(void **state)
{
    (void)state;
    assert_diagnosed(loading_slowly, 50, "host_bound", 1, "host");
}

static void copying_pageable(struct machine *machine, int number)
{
    (void)number;
    copy(AT(1), COPY_HTOD, 20000000, machine->fixed ? MEMORY_PINNED : MEMORY_PAGEABLE, 0);
    launch(AT(2), "work", 1000 * US);
}

static void copying_pieces(struct machine *machine, int number)
{
    (void)number;
    for (int piece = 0; piece < (machine->fixed ? 1 : 100); piece++)
        copy(AT(1), COPY_HTOD, machine->fixed ? 10000 : 100, MEMORY_PAGEABLE, 0);
    launch(AT(2), "work", 100 * US);
}

static void copying_in_turn(struct machine *machine, int number)
{
    (void)number;
    copy(AT(1), COPY_HTOD, 20000000, MEMORY_PINNED, machine->fixed ? 2 : 1);
    machine->stream_free[1] = max64(machine->stream_free[1], machine->stream_free[2]);
    launch_grid(AT(2), "work", 1, 1000 * US, 1000);
}

static void copies_are_diagnosed(void **state)
{
    (void)state;
    assert_diagnosed(copying_pageable, 50, "pageable_copies", 1, "copies");
    assert_diagnosed(copying_pieces, 50, "small_copies", 1, "copies");
    assert_diagnosed(copying_in_turn, 50, "no_overlap", 1, "copies");
}

static void allocating(struct machine *machine, int number)
{
    (void)number;
    if (!machine->fixed)
        call(AT(1), "cudaMalloc", machine->now + 500 * US);
    launch(AT(2), "work", 200 * US);
    if (!machine->fixed)
        call(AT(3), "cudaFree", machine->end + 100 * US);
}

static void stalling(struct machine *machine, int number)
{
    machine->now += !machine->fixed && number % 25 == 20 ? 30000 * US : 0;
    launch(AT(1), "first", 500 * US);
    launch(AT(2), "second", 500 * US);
    synchronise(AT(3));
}

static void sharing_the_gpu(struct machine *machine, int number)
{
    (void)number;
    machine->stream_free[0] = machine->now + (machine->fixed ? 0 : 2000 * US);
    launch(AT(1), "work", 500 * US);
    synchronise(AT(2));
}

static void recompiling(struct machine *machine, int number)
{
    if (!machine->fixed && number % 3 == 2) {
        machine->now += 50000 * US;
        call(AT(1), "cuModuleLoadData", machine->now + 500 * US);
    }
    launch(AT(2), "work", 500 * US);
    synchronise(AT(3));
}

static void allocation_and_stalls_are_diagnosed(void **state)
{
    (void)state;
    assert_diagnosed(allocating, 50, "allocation", 1, "allocation");
    assert_diagnosed(stalling, 100, "slow_steps", 1, "host");
    assert_diagnosed(recompiling, 60, "recompilation", 1, "loading");
    assert_diagnosed(sharing_the_gpu, 50, "gpu_unavailable", 1, "queue");
}

/* The host runs so far ahead that its launches wait for room in the queue. */
static void underfilling(struct machine *machine, int number)
{
    (void)number;
    launch_grid(AT(1), "narrow", 0, machine->fixed ? 130 * US : 400 * US, machine->fixed ? 1000 : 10);
}

static void underfilling_side_by_side(struct machine *machine, int number)
{
    launch_grid(AT(1), "narrow", number % STREAMS, 400 * US, 10);
}

static void a_small_grid_matters_only_when_it_runs_alone(void **state)
{
    (void)state;
    assert_diagnosed(underfilling, 8 * QUEUE_DEPTH, "small_grid", 1, NULL);
    struct outcome outcome = simulate(underfilling_side_by_side, 400, false);
    assert_false(has_finding(&outcome, "small_grid"));
    outcome_free(&outcome);
}

static void transformer(struct machine *machine, int number)
{
    for (int tensor = 0; number == 0 && tensor < 40; tensor++)
        launch(AT(1), "initialise", 3 * US);
    launch(AT(2), "embed", 50 * US);
    if (number < 2)
        call(machine, "cuModuleLoadData", machine->now + 500000 * US);
    for (int layer = 0; layer < 30; layer++) {
        launch(AT(3), "attend", 50 * US);
        launch(AT(4), number == 12 ? "mix_wide" : "mix", number == 12 ? 500 * US : 50 * US);
    }
    synchronise(AT(5));
}

static void steps_are_the_outer_loop_without_its_warm_up(void **state)
{
    (void)state;
    struct outcome outcome = simulate(transformer, 20, false);
    assert_int_equal(cell(&outcome, "steps", 0, "steps")->integer, 18);
    assert_int_equal(cell(&outcome, "steps", 0, "warm_up_steps")->integer, 2);
    assert_string_equal(cell(&outcome, "steps", 0, "warm_up_cause")->text, "loading");
    assert_int_equal(cell(&outcome, "steps", 0, "operations")->integer, 61);
    assert_in_range(cell(&outcome, "steps", 0, "median_ns")->integer, 3100 * US, 3130 * US);
    assert_int_equal(rows(&outcome, "slow_steps"), 1);
    assert_int_equal(cell(&outcome, "slow_steps", 0, "step")->integer, 13);
    assert_string_equal(cell(&outcome, "slow_steps", 0, "cause")->text, "kernels");
    assert_false(has_finding(&outcome, "loading"));
    outcome_free(&outcome);
}

static void joining(struct machine *machine, int number)
{
    (void)number;
    launch_grid(machine, "long", 1, 900 * US, 1000);
    launch_grid(machine, "short", 2, 500 * US, 1000);
    machine->stream_free[2] = machine->stream_free[1]; /* An event. */
    launch_grid(machine, "join", 2, 100 * US, 1000);
    synchronise(machine);
    machine->now += 300 * US;
}

static void the_critical_path_crosses_streams(void **state)
{
    (void)state;
    struct outcome outcome = simulate(joining, 10, false);
    const char *names[] = {"long", "<Other>", "join"};
    for (size_t row = 0; row < COUNT_OF(names); row++)
        assert_string_equal(cell(&outcome, "critical_path", row, "name")->text, names[row]);
    assert_int_equal(cell(&outcome, "critical_path", 0, "critical_ns")->integer, 9000 * US);
    for (size_t row = 0; row < rows(&outcome, "critical_path"); row++)
        if (text_equals(cell(&outcome, "critical_path", row, "name")->text, "short"))
            assert_int_equal(cell(&outcome, "critical_path", row, "critical_ns")->integer, 0);
    outcome_free(&outcome);
}

static void at_random(struct machine *machine, int number)
{
    uint64_t seed = (uint64_t)machine->now + (uint64_t)number;
    int64_t size = (int64_t)(random_next(&seed) % 1000), stream = (int64_t)(random_next(&seed) % 3);
    machine->line = 1 + size % 5;
    switch (random_next(&seed) % 8) {
    case 0:
        copy(machine, size % 2 ? COPY_HTOD : COPY_DTOH, size * size,
             size % 3 ? MEMORY_PINNED : MEMORY_PAGEABLE, (int)stream);
        break;
    case 1:
        synchronise(machine);
        break;
    case 2:
        call(machine, "cudaFree", machine->end + size * US);
        break;
    case 3:
        machine->now += size * US;
        break;
    default:
        launch_grid(machine, size % 2 ? "odd" : "even", (int)stream, size * size / 5, size + 1);
    }
}

static void assert_parts_sum(void *exact, const struct time_use *use)
{
    vec_each (split, &use->idle) {
        int64_t sum = 0;
        for (size_t part = 0; part < COUNT_OF(split->ns); part++)
            sum += split->ns[part];
        assert_int_equal(sum, split->to - split->from);
    }
    if (!exact)
        return;
    struct replay replay = {0};
    const struct window *window = &use->steps.window;
    int64_t end = 0;
    for (uint32_t i = window->first_work; i < window->end_work; i++)
        end = max64(end, flow_work(&use->flow, i).end);
    assert_int_equal(replay_end(&replay, &use->flow, window, NULL), end);
    replay_free(&replay);
}

static void assert_consistent(struct outcome *outcome, bool replay_is_exact)
{
    time_use_each(outcome->profile, &outcome->report, assert_parts_sum, replay_is_exact ? outcome : NULL);
    critical_path_segments(outcome->profile, NULL, &outcome->report);
    for (size_t row = 1; row < rows(outcome, "critical_segments"); row++)
        assert_int_equal(cell(outcome, "critical_segments", row, "start_ns")->integer,
                         cell(outcome, "critical_segments", row - 1, "end_ns")->integer);
    outcome_free(outcome);
}

static void any_program_is_accounted_for_and_replayed_exactly(void **state)
{
    (void)state;
    for (int steps = 1; steps < 3000; steps += 1 + steps / 8) {
        struct outcome outcome = simulate(at_random, steps, false);
        assert_consistent(&outcome, true);
    }
}

/* The second stream's kernels, and the calls that issued them, lie thousands of others apart. */
static void with_distant_links(struct machine *machine, int number)
{
    if (number % 15000 < 2)
        launch_grid(machine, "rare", 1, 200 * NS_PER_MS, 1);
    launch(machine, "usual", 10 * US);
    if (number % 20000 == 19999)
        synchronise(machine);
}

static void work_that_follows_what_is_long_past_is_replayed_exactly(UNUSED void **state)
{
    struct outcome outcome = simulate(with_distant_links, 50000, false);
    assert_consistent(&outcome, true);
}

static void rows_that_contradict_each_other_are_survived(void **state)
{
    (void)state;
    static const enum row_kind kinds[] = {ROW_API,    ROW_API,      ROW_KERNEL, ROW_COPY,
                                          ROW_MEMSET, ROW_OVERHEAD, ROW_DEVICE};
    static const char *const names[] = {"cudaMemcpy", "cudaLaunchKernel", "cudaFree", "cuCtxSynchronize",
                                        "cuGraphLaunch"};
    for (uint64_t seed = 1, round = 0; round < 300; round++) {
        struct draft draft = draft_new();
        for (size_t i = 0; i < COUNT_OF(names); i++)
            builder_string(draft.builder, names[i]);
        for (uint64_t i = 0; i < round; i++) {
            int64_t row[ROW_MAX_COLUMNS];
            for (size_t column = 0; column < COUNT_OF(row); column++)
                row[column] = random_next(&seed) % 50 ? (int64_t)(random_next(&seed) % 7) - 1
                                                      : (int64_t)random_next(&seed);
            row[0] = EPOCH + (int64_t)(random_next(&seed) % (round * 100000));
            row[1] = row[0] + (int64_t)(random_next(&seed) % 200000) - 10000;
            row[2] = (row[0] - EPOCH) / 300000;
            builder_row(draft.builder, kinds[random_next(&seed) % COUNT_OF(kinds)], row);
        }
        struct outcome outcome = {profile_new()};
        draft_add(draft, outcome.profile);
        findings_report(outcome.profile, &outcome.report, true);
        assert_consistent(&outcome, false);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(host_time_that_would_hide_is_blamed_on_the_wait),
        cmocka_unit_test(host_time_that_would_not_hide_is_blamed_on_the_host),
        cmocka_unit_test(copies_are_diagnosed),
        cmocka_unit_test(allocation_and_stalls_are_diagnosed),
        cmocka_unit_test(a_small_grid_matters_only_when_it_runs_alone),
        cmocka_unit_test(steps_are_the_outer_loop_without_its_warm_up),
        cmocka_unit_test(the_critical_path_crosses_streams),
        cmocka_unit_test(any_program_is_accounted_for_and_replayed_exactly),
        cmocka_unit_test(work_that_follows_what_is_long_past_is_replayed_exactly),
        cmocka_unit_test(rows_that_contradict_each_other_are_survived),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
