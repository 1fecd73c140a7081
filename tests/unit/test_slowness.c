/* The rules by which a live step is slow, on made-up programs of which each runs for hours. */
#include "support.h"

#include "monitor/identity.h"
#include "monitor/pace.h"
#include "monitor/slowness.h"

#include <math.h>

#define MS NS_PER_MS
#define HOUR (3600 * NS_PER_S)

struct program {
    struct slowness slowness;
    triggers found;
    int64_t now, steps;
    uint64_t seed;
};

static int64_t between(struct program *program, int64_t least, int64_t most)
{
    return least + (int64_t)(random_next(&program->seed) % (uint64_t)(most - least + 1));
}

static void make(struct program *program, struct live_step step)
{
    step.start = program->now;
    step.first_unusual = step.unusual ? step.first_unusual : INT64_MAX;
    program->now += step.ns;
    program->steps++;
    slowness_judge(&program->slowness, &step, &DEFAULT_TRIGGER_LIMITS, &program->found);
}

/* Returns how many are worth a snapshot. */
static size_t finish(struct program *program)
{
    size_t count = 0;
    slowness_conclude(&program->slowness, &program->found);
    vec_each (trigger, &program->found)
        count += !trigger->is_regular;
    vec_free(&program->found);
    return count;
}

static void token(struct program *program, int64_t launches, int64_t pause, int64_t more)
{
    make(program, (struct live_step){
                      .ns = between(program, 5 * MS, 7 * MS) + pause + more, launches, .pause_ns = pause});
}

/* Its prefill comes in the step of the last token before it, or, without graphs, is a step of its own. */
static void begin_request(struct program *program, bool graphs)
{
    int64_t idle = between(program, 0, 3) ? 0 : between(program, 1, 1 << between(program, 1, 16)) * MS,
            prefill = between(program, 8 * MS, (8 * MS) << between(program, 1, 7));
    if (!graphs)
        token(program, 300, idle, 0);
    make(program, graphs ? (struct live_step){.ns = 6 * MS + idle + prefill, 402, 400, 2, idle}
                         : (struct live_step){.ns = prefill, 310, 90, 12});
}

static void a_server_s_stalls_are_found_and_not_its_prefills_or_its_idle_time(UNUSED void **state)
{
    for (int graphs = 0; graphs < 2; graphs++) {
        struct program program = {.seed = 1};
        size_t planted = 0;
        for (int64_t due = HOUR / 20; program.now < 3 * HOUR;) {
            begin_request(&program, graphs);
            for (int64_t left = between(&program, 20, 300); left--;) {
                bool stalls = program.now > due && left, on_host = planted % 2;
                token(&program, graphs ? 2 : 300, stalls && on_host ? 50 * MS : 0,
                      stalls && !on_host ? 50 * MS : 0);
                planted += stalls;
                due = stalls ? program.now + between(&program, 20000, 60000) * MS : due;
            }
        }
        slowness_conclude(&program.slowness, &program.found);
        assert_true(planted > 150);
        assert_int_equal(program.found.count, planted);
        vec_each (trigger, &program.found)
            assert_in_range(trigger->to - trigger->from, 55 * MS, 57 * MS);
        assert_in_range(finish(&program), planted - 1, planted); /* By chance, two may keep time. */
    }
}

static void a_stall_beside_a_prefill_is_found_if_prefills_are_alike(UNUSED void **state)
{
    struct program program = {.seed = 2};
    for (int request = 0; request < 100; request++) {
        int64_t ns = between(&program, 44 * MS, 46 * MS) + (request == 70 ? 50 * MS : 0);
        make(&program, (struct live_step){.ns = ns, 402, 400, 2});
        for (int i = 0; i < 100; i++)
            token(&program, 2, 0, 0);
    }
    assert_int_equal(finish(&program), 1);
}

static void requests_that_come_at_random_are_no_stalls(UNUSED void **state)
{
    for (int64_t mean = 2 * MS; mean <= 2000 * MS; mean *= 10) {
        struct program program = {.seed = 3};
        while (program.steps < 50000) {
            double chance = (double)between(&program, 1, 1000000) / 1e6;
            token(&program, 50, (int64_t)(-log(chance) * (double)mean), 0);
        }
        assert_in_range(finish(&program), 0, 5);
    }
}

static void train(struct program *program, int64_t pause)
{
    make(program,
         (struct live_step){.ns = between(program, 195 * MS, 205 * MS) + pause, 2000, .pause_ns = pause});
}

static void evaluations_and_checkpoints_are_no_stalls(UNUSED void **state)
{
    struct program program = {.seed = 4};
    while (program.now < 12 * HOUR) {
        train(&program, program.steps == 77777 ? 1800 * MS : 0);
        if (program.steps % 500 == 0)
            make(&program,
                 (struct live_step){
                     .ns = between(&program, 9000, 11000) * MS, 50000, 3000, 2000, 2000 * MS, 20 * MS});
        if (program.steps % 2000 == 1)
            make(&program,
                 (struct live_step){
                     .ns = between(&program, 18000, 24000) * MS, 2900, 900, 2000, 3000 * MS, 3000 * MS});
    }
    assert_int_equal(finish(&program), 1);
}

static void a_pause_like_clockwork_is_only_counted_once_it_is_known(UNUSED void **state)
{
    struct program epochs = {.seed = 5}, timer = {.seed = 6};
    while (epochs.now < 3 * HOUR)
        train(&epochs, epochs.steps % 1000 == 999 ? 2000 * MS : 0);
    assert_true(epochs.found.count > 50);
    assert_int_equal(finish(&epochs), 2);
    for (int64_t due = HOUR / 6; timer.now < 3 * HOUR;) {
        bool pauses = timer.now > due;
        due += pauses ? HOUR / 6 : 0;
        train(&timer, pauses ? 2000 * MS : 0);
    }
    assert_in_range(finish(&timer), 2, 3);
}

static void a_host_that_runs_ahead_and_waits_now_and_then_has_no_slow_steps(UNUSED void **state)
{
    struct program program = {.seed = 7};
    while (program.now < HOUR)
        make(&program, (struct live_step){.ns = program.steps % 50 == 49 ? 400 * MS : 2 * MS, 100});
    assert_int_equal(finish(&program), 0);
}

static void a_lasting_change_and_a_warm_up_are_told_once_or_never(UNUSED void **state)
{
    struct program program = {.seed = 8};
    while (program.steps < 300)
        token(&program, 2, program.steps % 90 ? 0 : (900 * MS) >> program.steps / 30, 0);
    assert_int_equal(program.found.count, 0);
    while (program.steps < 50000)
        token(&program, 2, 0, program.steps > 10000 ? 40 * MS : 0);
    assert_in_range(finish(&program), 1, 3); /* In a row, so one snapshot has them. */
}

static void processes_are_named_for_their_script_and_their_container(UNUSED void **state)
{
    static const char *const names[][2] = {
        {"/usr/bin/python3.12 -u -W ignore src/train.py --lr 1", "train.py"},
        {"python -m vllm.serve", "vllm.serve"},
        {"python3 -c from a import b", "python3"},
        {"./build/solver input.py", "solver"},
        {"", ""}};
    struct identity identity = {0};
    for (size_t i = 0; i < COUNT_OF(names); i++) {
        identity_name_program(&identity, names[i][0]);
        assert_string_equal(identity.program, names[i][1]);
    }
    identity_name_container(&identity, "0::/user.slice/user-1000.slice/session-2.scope\n");
    assert_string_equal(identity.container, "");
    identity_name_container(
        &identity, "0::/kubepods.slice/kubepods-pod1f2e3d4c_0000_4000_8000_00805f9b34fb.slice/"
                   "cri-containerd-0123456789abcdef0123456789abcdef0123456789abcdef0123456789abcdef.scope\n");
    assert_string_equal(identity.container, "0123456789ab");
}

static void costly_work_may_run_ahead_of_its_share_while_it_has_credit(UNUSED void **state)
{
    struct pace pace = {.credit_ns = NS_PER_S};
    int64_t now = HOUR, prompt = 0;
    for (; now < 2 * HOUR; now = pace.due) {
        pace_end(&pace, pace_begin() - 300 * MS, now, NS_PER_S);
        prompt += pace.due == now + NS_PER_S;
    }
    assert_int_equal(prompt, 3);
    pace_end(&pace, pace_begin() - 300 * MS, now, NS_PER_S);
    assert_true(pace.due - now >= 300 * MS * PACE_PARTS);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_server_s_stalls_are_found_and_not_its_prefills_or_its_idle_time),
        cmocka_unit_test(a_stall_beside_a_prefill_is_found_if_prefills_are_alike),
        cmocka_unit_test(requests_that_come_at_random_are_no_stalls),
        cmocka_unit_test(evaluations_and_checkpoints_are_no_stalls),
        cmocka_unit_test(a_pause_like_clockwork_is_only_counted_once_it_is_known),
        cmocka_unit_test(a_host_that_runs_ahead_and_waits_now_and_then_has_no_slow_steps),
        cmocka_unit_test(a_lasting_change_and_a_warm_up_are_told_once_or_never),
        cmocka_unit_test(costly_work_may_run_ahead_of_its_share_while_it_has_credit),
        cmocka_unit_test(processes_are_named_for_their_script_and_their_container),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
