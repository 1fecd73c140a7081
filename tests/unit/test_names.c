#include "support.h"

#include "profile/names.h"

#include <glob.h>

static void short_names_keep_what_tells(void **state)
{
    (void)state;
    static const char *const cases[][2] = {
        {"saxpy(int, float, float const*, float*)", "saxpy"},
        {"void matrixMul<32>(float*, int)", "matrixMul<32>"},
        {"(anonymous namespace)::scale(float*)", "scale"},
        {"void ns::blur<(Mode)1, float>(Image<float>)", "blur<1, float>"},
        {"triton_poi_fused_add_0", "triton_poi_fused_add_0"},
        {"[graph launch]", "[graph launch]"},
        {"my kernel (fast)", "my kernel (fast)"},
        {"void cutlass::Kernel2<cutlass_80_simt_sgemm_64x64_8x5_nn_align1>(Params)",
         "cutlass_80_simt_sgemm_64x64_8x5_nn_align1"},
        {"void at::native::vectorized_elementwise_kernel<8, at::native::CUDAFunctor_add<c10::BFloat16>, "
         "std::array<char*, 3ul> >(int)",
         "vectorized_elementwise_kernel<CUDAFunctor_add<BFloat16>>"},
        {"void at::native::elementwise_kernel<128, 4, "
         "at::native::gpu_kernel_impl_nocast<at::native::direct_copy_kernel_cuda(at::TensorIteratorBase&)::{"
         "lambda()#3}::operator()() "
         "const::{lambda(float)#1}>(at::TensorIteratorBase&)::{lambda(int)#1}>(int)",
         "elementwise_kernel<direct_copy_kernel_cuda<float>>"},
        {"void at::native::vectorized_elementwise_kernel<8, at::native::BinaryFunctor<c10::BFloat16, "
         "c10::BFloat16, "
         "c10::BFloat16, at::native::binary_internal::MulFunctor<float> >, std::array<char*, 3ul> >(int)",
         "vectorized_elementwise_kernel<MulFunctor<BFloat16>>"},
        {"void at::native::reduce_kernel<512, 1, at::native::ReduceOp<c10::Half, at::native::MeanOps<float, "
         "float>, "
         "unsigned int, c10::Half, 4> >(int)",
         "reduce_kernel<MeanOps<Half>>"},
        {"void cub::detail::for_each::static_kernel<cub::detail::policy_hub_t::policy_500_t, long, "
         "thrust::cuda_cub::__transform::unary_transform_f<thrust::device_ptr<float>, "
         "thrust::cuda_cub::__transform::no_stencil_tag, square> >(long)",
         "static_kernel<square, float>"},
        {"void cublasLt::splitKreduce_kernel<32, 16, int, float, __nv_bfloat16, float, false, true>(int)",
         "splitKreduce_kernel<__nv_bfloat16>"},
        {"void at::native::cunn_SoftMaxForward<8, c10::Half, float, float, "
         "at::native::LogSoftMaxForwardEpilogue>(int)",
         "cunn_SoftMaxForward<LogSoftMaxForwardEpilogue, Half>"},
        {"void at::native::CatArrayBatchedCopy_vectorized<at::native::OpaqueType<2u>, unsigned int, 3, "
         "128>(char*)",
         "CatArrayBatchedCopy_vectorized<OpaqueType<2u>>"}};
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        char *brief = names_shorten(cases[i][0]);
        assert_string_equal(brief, cases[i][1]);
        free(brief);
    }
}

static void any_text_can_be_shortened(void **state)
{
    (void)state;
    static const char *const pieces[] = {
        "<",        ">", "(", ")", "::",    ":",        " ",        ",",
        "{lambda(", "}", "[", "a", "float", "ReduceOp", "operator", "void cutlass::Kernel"};
    uint64_t seed = 1;
    for (int round = 0; round < 50000; round++) {
        char text[1024] = "", *end = text;
        for (uint64_t count = random_next(&seed) % 24; count--;)
            end = stpcpy(end, pieces[random_next(&seed) % COUNT_OF(pieces)]);
        char *full = must_asprintf("%s%s", text, round % 2 ? "()" : ""), *brief = names_shorten(full);
        assert_true(*brief || !*full);
        free(brief);
        free(full);
    }
}

static char *repeated(const char *head, const char *piece, size_t count, const char *tail)
{
    char *text = must_calloc(strlen(head) + count * strlen(piece) + strlen(tail) + 1, 1),
         *end = stpcpy(text, head);
    while (count--)
        end = stpcpy(end, piece);
    stpcpy(end, tail);
    return text;
}

/* Each level names the one inside it twice, so the name doubles with every eight bytes. */
static char *doubling(const char *head)
{
    char *text = repeated(head, "S_I", 30, "S_IiiE"), *longer;
    for (int level = 0; level < 30; level++, free(text), text = longer)
        longer = must_asprintf("%sS%c_E", text, "0123456789ABCDEFGHIJKLMNOPQRSTUVWXYZ"[level]);
    return text;
}

static void assert_left_as_it_is(char *symbol)
{
    char *name = names_demangle(symbol);
    assert_string_equal(name, symbol);
    free(name);
    free(symbol);
}

static void hostile_symbols_are_left_as_they_are(void **state)
{
    (void)state;
    assert_left_as_it_is(doubling("_Z1f1P"));
    assert_left_as_it_is(doubling("_Z1f1PDp")); /* A pack is searched for before anything is printed. */
    assert_left_as_it_is(repeated("_Z1f", "P", NAMES_MAX_SYMBOL - 10, "i"));
    assert_left_as_it_is(repeated("_Z1f", "i", NAMES_MAX_SYMBOL, ""));
}

static void long_symbols_are_demangled(void **state)
{
    (void)state;
    char *symbol = repeated("_Z1f", "N7cutlass4gemm6kernel13GemmUniversalIfEE", 200, ""),
         *name = names_demangle(symbol);
    assert_non_null(strstr(name, "f(cutlass::gemm::kernel::GemmUniversal<float>, cutlass::"));
    free(name);
    free(symbol);
}

static char *list_threads(void)
{
    glob_t found;
    assert_int_equal(glob("/proc/self/task/*", 0, NULL, &found), 0);
    char *list =
        must_asprintf("%zu %s %s", found.gl_pathc, found.gl_pathv[0], found.gl_pathv[found.gl_pathc - 1]);
    assert_true(found.gl_pathc > 1);
    globfree(&found);
    return list;
}

static void one_thread_serves_all_names(void **state)
{
    (void)state;
    free(names_demangle("_Z1fv"));
    char *before = list_threads();
    for (int i = 0; i < 1000; i++) {
        char *name = names_demangle(i % 2 ? "_Z1gi" : "_Z1hf");
        assert_string_equal(name, i % 2 ? "g(int)" : "h(float)");
        free(name);
    }
    char *after = list_threads();
    assert_string_equal(before, after);
    free(before);
    free(after);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(one_thread_serves_all_names), cmocka_unit_test(short_names_keep_what_tells),
        cmocka_unit_test(any_text_can_be_shortened), cmocka_unit_test(hostile_symbols_are_left_as_they_are),
        cmocka_unit_test(long_symbols_are_demangled)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
