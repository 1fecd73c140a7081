/* Programs are spelt as letters, each a call: a capital is a matrix product, + an optimizer, > an upload, < a
 * download, | a wait, ! the loading of code, and any other a kernel of that name. */
#include "support.h"

#include "analysis/explain/steps.h"
#include "base/text.h"
#include "profile/lifetime.h"

#include <ctype.h>
#include <stdio.h>

#define EPOCH (1700000000 * NS_PER_S)
#define CALL_NS (10 * NS_PER_US)

typedef VEC(char) letters;

static void add(letters *program, const char *text, uint64_t times)
{
    for (uint64_t i = 0; i < times; i++)
        for (const char *at = text; *at; at++)
            vec_push(program, *at);
}

static void add_call(struct builder *builder, char letter, int64_t number)
{
    int64_t now = EPOCH + number * CALL_NS;
    bool copies = letter == '<' || letter == '>';
    const char *function = letter == '|'   ? "cudaDeviceSynchronize"
                           : letter == '!' ? "cuModuleLoadData"
                           : copies        ? "cudaMemcpyAsync"
                                           : "cudaLaunchKernel";
    builder_row(builder, ROW_API,
                &(struct api_row){now, now + 2000, number, 1, builder_string(builder, function)});
    char name[40];
    snprintf(name, sizeof name,
             letter == '+'                    ? "fused_adam_%d"
             : isupper((unsigned char)letter) ? "sgemm_%d"
                                              : "kernel_%d",
             letter);
    if (copies)
        builder_row(builder, ROW_COPY,
                    &(struct copy_row){now + 3000, now + 4000, number,
                                       .kind = letter == '>' ? COPY_HTOD : COPY_DTOH});
    else if (letter != '|' && letter != '!')
        builder_row(
            builder, ROW_KERNEL,
            &(struct kernel_row){now + 3000, now + 8000, number, .name = builder_string(builder, name)});
}

struct found {
    int64_t steps, inner, first; /* The last is the place of the first step. */
};

static void count(void *context, const struct step_view *step)
{
    struct found *found = context;
    found->first = found->steps ? found->first : (step->start - EPOCH) / CALL_NS - 1;
    ++*(step->depth ? &found->inner : &found->steps);
}

/* Frees the program. */
static struct found find_in(letters *program)
{
    struct draft draft = draft_new();
    for (size_t i = 0; i < program->count; i++)
        add_call(draft.builder, program->at[i], (int64_t)i + 1);
    builder_row(draft.builder, ROW_ENDING, &(struct ending_row){EPOCH + NS_PER_S, ENDED_EXIT, 0, 1});
    struct profile *profile = profile_new();
    struct flow flow;
    struct steps steps;
    struct found found = {0};
    flow_load(&flow, profile, draft_add(draft, profile), EXCERPT_WHOLE);
    steps_find(&steps, &flow);
    steps_each(&steps, count, &found);
    steps_free(&steps);
    flow_free(&flow);
    profile_free(profile);
    vec_free(program);
    return found;
}

static struct found find(const char *before, const char *step, uint64_t times, const char *after)
{
    letters program = {0};
    add(&program, before, 1);
    add(&program, step, times);
    add(&program, after, 1);
    return find_in(&program);
}

static void loops_are_found_only_where_they_are(UNUSED void **state)
{
    assert_int_equal(find("xy", "abc", 5, "z").steps, 5);
    assert_int_equal(find("xy", "abc", 5, "z").first, 2);
    assert_int_equal(find("", "a", 7, "").steps, 7);
    assert_int_equal(find("", "aaab", 4, "").steps, 4);
    assert_int_equal(find("abcdefghijabcdefghikj", "abcdefghij", 3, "").steps, 5);
    assert_int_equal(find("fgfgfglbcbcbciiiiiuu", "fgfgfglbcbcbcuu", 2, "").steps, 3);
    const char *none[] = {"abcdefghijklmnop", "aaaabcdefghijklmnop", "abab", "abcadeafg", ""};
    for (size_t i = 0; i < COUNT_OF(none); i++)
        assert_int_equal(find(none[i], "", 0, "").steps, 0);
}

static void layers_and_chunks_are_not_steps(UNUSED void **state)
{
    assert_int_equal(find("", "eAnAnAnAnAnAnAnAnAnAnAnAnH<|", 9, "").steps, 9);
    assert_int_equal(find("", "AnAnAnAn|", 30, "").steps, 30);
    assert_int_equal(find("", "AnAnAnAnAnAnAnAnAnAnAnAn<", 6, "").steps, 6);
}

static void reports_epochs_and_timed_runs_are_not_steps(UNUSED void **state)
{
    letters program = {0};
    for (int epoch = 0; epoch < 12; epoch++) {
        add(&program, ">AbCd+", 25);
        add(&program, ">Ae<|", 4);
    }
    assert_int_equal(find_in(&program).steps, 300);
    assert_int_equal(find("", "abcabcabcabcabcabcabcabcabcabcm<|", 8, "").steps, 80);
    assert_int_equal(find("ababab|", "ab", 50, "|").steps, 53);
}

static void a_frame_is_a_step_if_its_output_takes_long(UNUSED void **state)
{
    assert_int_equal(find("", "aaaaaaaaaaaaaaaaaaaag<||||||||||||||||||||||||||||||", 10, "").steps, 10);
}

static void a_step_may_have_batches_or_two_optimizers_within_it(UNUSED void **state)
{
    struct found accumulating = find("", ">AbCd<|>AbCd<|>AbCd<|>AbCd<|+", 10, "");
    assert_int_equal(accumulating.steps, 10);
    assert_int_equal(accumulating.inner, 40);
    assert_int_equal(find("", "rGgDdEe<|DdEe<|+DdEeHh+<|", 20, "").steps, 20);
}

static void a_tuner_is_not_the_loop_however_long_it_takes(UNUSED void **state)
{
    letters program = {0};
    for (int candidate = 0; candidate < 40; candidate++) {
        add(&program, "!", 1);
        add(&program, "fA", 300);
        add(&program, "|", 1);
    }
    add(&program, "!", 1);
    add(&program, ">Abc<|", 25);
    assert_int_equal(find_in(&program).steps, 25);
}

/* Shapes choose between kernels at random, and so does the number of tokens. */
static void requests_are_found_whatever_their_shapes(UNUSED void **state)
{
    for (uint64_t round = 1; round <= 100; round++) {
        uint64_t seed = round, requests = 8 + random_next(&seed) % 40, all = 0;
        letters program = {0};
        add(&program, "i", 30);
        for (uint64_t request = 0; request < requests; request++) {
            uint64_t tokens = 3 + random_next(&seed) % 30;
            add(&program, ">qe", 1);
            add(&program, random_next(&seed) % 5 ? "nPSTr" : "nQSTr", 4);
            add(&program, "Hs<|", 1);
            for (uint64_t token = 0; token < tokens; token++) {
                add(&program, "e", 1);
                add(&program, random_next(&seed) % 7 ? "nABCr" : "nABkCr", 4);
                add(&program, "Hs<|", 1);
            }
            all += tokens + 1;
        }
        struct found found = find_in(&program);
        assert_int_equal(found.steps, requests);
        assert_in_range(found.inner, all - requests, all + requests);
    }
}

static void a_rare_kernel_does_not_make_a_loop_of_its_own(UNUSED void **state)
{
    for (uint64_t round = 1; round <= 100; round++) {
        uint64_t seed = round, steps = 30 + random_next(&seed) % 200, rarity = 2 + random_next(&seed) % 20;
        letters program = {0};
        for (uint64_t step = 0; step < steps; step++) {
            add(&program, ">e", 1);
            add(&program, random_next(&seed) % 3 ? "nABr" : "nACr", 6);
            add(&program, random_next(&seed) % rarity ? "Hs<|" : "Jks<|", 1);
        }
        assert_int_equal(find_in(&program).steps, steps);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(loops_are_found_only_where_they_are),
        cmocka_unit_test(layers_and_chunks_are_not_steps),
        cmocka_unit_test(reports_epochs_and_timed_runs_are_not_steps),
        cmocka_unit_test(a_frame_is_a_step_if_its_output_takes_long),
        cmocka_unit_test(a_step_may_have_batches_or_two_optimizers_within_it),
        cmocka_unit_test(a_tuner_is_not_the_loop_however_long_it_takes),
        cmocka_unit_test(requests_are_found_whatever_their_shapes),
        cmocka_unit_test(a_rare_kernel_does_not_make_a_loop_of_its_own),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
