#include "support.h"

#include "analysis/kinds.h"

#define ATEN(name) "void at::native::" name "(int)"
#define FOREACH(functor) \
    "void at::native::(anonymous namespace)::multi_tensor_apply_kernel<at::native::TensorListMetadata<2>, " \
    "at::native::" functor " >(int)"

static const struct {
    const char *name, *kind;
    unsigned traits;
} cases[] = {
    {"nvjet_sm90_tst_256x128_64x4_1x2_h_bz_coopA_NNT", "gemm"},
    {"ampere_sgemm_128x128_tn", "gemm", TRAIT_PLAIN_FP32},
    {"ampere_s16816gemm_bf16_64x64_ldg8_stages_64x5_tn", "gemm"},
    {"volta_fp16_sgemm_fp16_128x32_nn", "gemm"},
    {"ampere_dgemm_64x64_nn", "gemm"},
    {"void cutlass::Kernel2<cutlass_80_simt_sgemm_128x256_8x4_nt_align1>(Params)", "gemm", TRAIT_PLAIN_FP32},
    {"void cutlass::Kernel2<cutlass_80_tensorop_s1688gemm_128x64_16x6_nn_align4>(Params)", "gemm"},
    {"sm80_xmma_gemm_f32f32_f32f32_f32_nn_n_tilesize64x64x8_stage3_warpsize1x4x1_ffma_aligna4", "gemm",
     TRAIT_PLAIN_FP32},
    {"sm90_xmma_gemm_f32f32_tf32f32_f32_nn_n_tilesize64x64x32_warpgroupsize1x1x1", "gemm"},
    {"void gemv2T_kernel_val<int, int, float, float, 128, cublasGemvParams<float> >(float)", "gemm"},
    {"void cublasLt::splitKreduce_kernel<32, 16, int, float>(float const*)", "gemm"},
    {"void cutlass::device_kernel<cutlass::gemm::kernel::GemmUniversal<cute::tuple<int> > >(Params)", "gemm"},
    {"sm90_xmma_fprop_implicit_gemm_bf16bf16_bf16f32_f32_nhwckrsc_nhwc_tilesize128x128x32", "convolution"},
    {"volta_scudnn_128x64_relu_small_nn_v1", "convolution", TRAIT_PLAIN_FP32},
    {"void cudnn::detail::implicit_convolve_sgemm<float, float, 128>(int)", "convolution", TRAIT_PLAIN_FP32},
    {"void cudnn::detail::dgrad_engine<__half, 128>(int)", "convolution"},
    {"void cutlass__5x_cudnn::Kernel<cutlass_tensorop_bf16_s16816fprop_optimized_bf16>(Params)",
     "convolution"},
    {ATEN("conv_depthwise2d_forward_kernel<3, float, int>"), "convolution"},
    {"void pytorch_flash::flash_fwd_kernel<Flash_fwd_kernel_traits<64> >(Flash_fwd_params)", "attention"},
    {"void cutlass::device_kernel<flash::enable_sm90_or_later<flash::FlashAttnFwdSm90<int> > >(Params)",
     "attention"},
    {"fmha_cutlassF_f32_aligned_64x64_rf_sm80(PyTorchMemEffAttention::AttentionKernel<float>::Params)",
     "attention"},
    {"fmha_cutlassB_f32_aligned_64x64_k64_dropout_sm80(Params)", "attention"},
    {"cudnn_generated_fort_native_sm80_convBwdFilter_knob_1", "convolution"},
    {"void pointwise_mult_and_sum_complex<float2, 8, 4>(float2*)", "convolution"},
    {"cudnn_generated_fort_native_sdpa_sm90_flash_fprop_wgmma_f16_knob_7", "attention"},
    {"void cudnn::fusion::compute_dot_do_o_specialized<true, 64>(void const*)", "attention"},
    {ATEN("vectorized_elementwise_kernel<4, at::native::softmax_like_functor<float> >"), "elementwise"},
    {ATEN("index_elementwise_kernel<128, 4>"), "other"},
    {ATEN("reduce_kernel<512, 1, at::native::ReduceOp<float, at::native::NormTwoOps<float> > >"),
     "reduction"},
    {ATEN("max_pool_forward_nchw<float, int>"), "reduction"},
    {ATEN("vectorized_layer_norm_kernel<float, float>"), "normalization"},
    {ATEN("batch_norm_backward_reduce_channels_last_kernel<4, float>"), "normalization"},
    {"void cudnn::bn_fw_tr_1C11_kernel_NCHW<float, float, 512>(cudnnTensorStruct)", "normalization"},
    {FOREACH("FusedAdamMathFunctor<float, 4>"), "optimizer", TRAIT_FUSED},
    {FOREACH("TernaryOpScalarFunctor<float, 2, 2, 0>"), "optimizer", TRAIT_FOREACH},
    {FOREACH("LpNormFunctor<float>"), "reduction", TRAIT_FOREACH},
    {"void cudnn::engines_precompiled::nchwToNhwcKernel<float, float>(float const*)", "layout",
     TRAIT_CHANNELS},
    {"ncclDevKernel_ReduceScatter_Sum_bf16_RING_LL(ncclDevKernelArgsStorage<4096ul>)", "communication"},
    {"triton_poi_fused_convolution_native_layer_norm_3", "elementwise", TRAIT_GENERATED},
    {"triton_per_fused_native_layer_norm_0", "normalization", TRAIT_GENERATED},
    {"triton_red_fused_addmm_sum_1", "reduction", TRAIT_GENERATED},
    {"triton_tem_fused_addmm_0", "gemm", TRAIT_GENERATED},
    {"triton_for_fused_1", "optimizer", TRAIT_GENERATED | TRAIT_FOREACH},
    {"gemm_fusion_dot_8", "gemm", TRAIT_GENERATED},
    {"input_reduce_fusion_110", "reduction", TRAIT_GENERATED},
    {"loop_multiply_fusion", "elementwise", TRAIT_GENERATED},
    {"RedzoneAllocatorKernelImpl", "other", TRAIT_TUNING},
    {"cupy_multiply__float32_float32_float32", "elementwise"},
    {"cupy_sum", "reduction"},
    {"void regular_fft<256u, EPT<16u>, 16u, float>(kernel_arguments_t<unsigned int>)", "other"},
    {"matmul_kernel", "gemm"},
    {"diffuse(float const*, float*)", "other"},
    {"", "other"},
};

static void libraries_kernels_are_told_apart(void **state)
{
    (void)state;
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        struct kernel_class class = kinds_classify(cases[i].name);
        if (strcmp(kinds_key(class.kind), cases[i].kind) != 0 || class.traits != cases[i].traits)
            fail_msg("%s is %s with traits %u", cases[i].name, kinds_key(class.kind), class.traits);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {cmocka_unit_test(libraries_kernels_are_told_apart)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
