#include "analysis/kinds.h"

#include "profile/names.h"

#include <ctype.h>
#include <fnmatch.h>
#include <stdio.h>

/* What a pattern is held against, in lower case. */
enum subject {
    WORD,  /* The function's own name. */
    WHOLE, /* With its namespaces, template arguments and parameters. */
};

struct rule {
    enum subject subject;
    enum kernel_kind kind;
    unsigned traits;
    const char *patterns; /* As the shell has them, with spaces between. */
};

/* The first that fits decides. */
/* clang-format off */
static const struct rule rules[] = {
    /* Inductor and XLA name a kernel after all that went into it, so only its form says what it does. */
    {WORD, KERNEL_ATTENTION, TRAIT_GENERATED, "triton_tem_*attention* triton_flex_*"},
    {WORD, KERNEL_CONVOLUTION, TRAIT_GENERATED, "triton_tem_*convolution* triton_convolution*"},
    {WORD, KERNEL_GEMM, TRAIT_GENERATED,
     "triton_tem_* triton_mm triton_mm_* triton_bmm* gemm_fusion* triton_gemm_dot* *_dot_fusion*"},
    {WORD, KERNEL_OPTIMIZER, TRAIT_GENERATED | TRAIT_FOREACH, "triton_for_*"},
    {WORD, KERNEL_NORMALIZATION, TRAIT_GENERATED,
     "triton_red_*_norm* triton_per_*_norm* triton_red_*softmax* triton_per_*softmax* triton_softmax*"},
    {WORD, KERNEL_REDUCTION, TRAIT_GENERATED,
     "triton_red_* triton_per_* triton_spl_* input_reduce*fusion* loop_reduce*fusion* wrapped_reduce* "
     "nvfuser_reduction* nvfuser_*persistent*"},
    {WORD, KERNEL_LAYOUT, TRAIT_GENERATED,
     "input_transpose*fusion* loop_transpose*fusion* wrapped_transpose* nvfuser_transpose*"},
    {WORD, KERNEL_OTHER, TRAIT_GENERATED,
     "input_scatter*fusion* wrapped_scatter* fusion fusion_[0-9]* triton_ triton__[0-9]* __myl_*"},
    {WORD, KERNEL_ELEMENTWISE, TRAIT_GENERATED,
     "triton_poi_* loop_*fusion* input_*fusion* wrapped_* copy_fusion* nvfuser_*"},
    {WORD, KERNEL_OTHER, TRAIT_TUNING, "redzone* repeatbufferkernel* delaykernel xla_*_comparison"},

    {WORD, KERNEL_COMMUNICATION, 0,
     "nccl* nvshmem* msccl* *allreduce* *all_reduce* *allgather* *all_gather* *reducescatter* *reduce_scatter* "
     "*alltoall* *all_to_all* cross_device_reduce*"},
    {WHOLE, KERNEL_COMMUNICATION, 0, "*deep_ep::*"},

    /* Lists of tensors are the optimizer's, but for clipping, unscaling and copying gradients. */
    {WHOLE, KERNEL_OPTIMIZER, TRAIT_FUSED,
     "*multi_tensor_apply*adam* *multi_tensor_apply*sgd* *multi_tensor_apply*adagrad* "
     "*multi_tensor_apply*lambstage* *multi_tensor_apply*novograd* *multi_tensor_apply*lionfunctor*"},
    {WHOLE, KERNEL_REDUCTION, TRAIT_FOREACH, "*multi_tensor_apply*normfunctor* *lpnorm_cleanup*"},
    {WHOLE, KERNEL_ELEMENTWISE, TRAIT_FOREACH,
     "*multi_tensor_apply*scalartensorfunctor* *multi_tensor_apply*copy* *multi_tensor_apply*non_finite* "
     "*multi_tensor_apply*zerofunctor* *multi_tensor_apply*scalefunctor*"},
    {WORD, KERNEL_OPTIMIZER, TRAIT_FOREACH, "multi_tensor_apply*"},
    {WORD, KERNEL_OPTIMIZER, TRAIT_FUSED, "*adam_* *adamw* *_adam adam applyadam* koptimizer* *sgd_* *_sgd"},

    /* Libraries' general kernels, whose template arguments may mention anything. */
    {WORD, KERNEL_OTHER, 0, "index_elementwise_kernel *scatter_gather_elementwise_kernel deviceradixsort*"},
    {WORD, KERNEL_CONVOLUTION, 0, "pointwise_mult_and_sum_complex* flip_filter region_transform_* fft[123]d_*"},
    {WORD, KERNEL_ELEMENTWISE, 0, "*elementwise* *pointwise* *eltwise*"},
    {WORD, KERNEL_REDUCTION, 0, "reduce_kernel"},

    {WORD, KERNEL_LAYOUT, TRAIT_CHANNELS, "*nchw*to*nhwc* *nhwc*to*nchw*"},
    {WORD, KERNEL_LAYOUT, 0,
     "tensortransform* converttensor* *addpaddingkernel* swapdimension* shuffleintensor* *geam*"},

    {WORD, KERNEL_ATTENTION, 0,
     "*attention* *attn* *sdpa* *fmha* flash_* *_mha_* mha_* *_mla_* compute_dot_do_o* convert_dq_to* "
     "batchdecodewith* batchprefillwith* singledecodewith* singleprefillwith* *mergestates*"},
    {WHOLE, KERNEL_ATTENTION, 0, "*flash::* *flashattn* *fmha::* *attentionkernel*"},

    {WORD, KERNEL_NORMALIZATION, 0,
     "*layer_norm* *layernorm* *rms_norm* *rmsnorm* *batch_norm* *batchnorm* *group_norm* *groupnorm* "
     "*instance_norm* *instancenorm* *weight_norm* bn_fw_* bn_bw_* ln_fwd* ln_bwd* *softmax* gammabeta* "
     "rowwisemoments* compute*fusedparams* computeinternalgradients* cucomputegrad* cucomputepartgrad*"},

    /* A convolution is often named after the product that it is done with. */
    {WORD, KERNEL_CONVOLUTION, 0,
     "*fprop* *dgrad* *wgrad* *convol* *conv[123]d* conv_* *_conv *_conv_* *[sh]cudnn* *[468]cudnn* *winograd* "
     "*implicit_gemm* *depthwise* im2col* col2im* vol2col* *convfwd* *convbwd*"},
    {WHOLE, KERNEL_CONVOLUTION, 0, "*implicitgemm* *implicit_gemm* *cutlass*::conv::* *cudnn::cnn::* *cudnn::gemm::*"},
    {WORD, KERNEL_GEMM, 0,
     "*gemm* *gemv* nvjet* *matmul* *matrixmul* *mat_mul* mul_mat* *splitkreduce* *syrk* *trsm* *trmm* *symv* "
     "marlin* fused_moe_kernel *_bmm* bmm_* *_mm_kernel* cutlass*tensorop*"},
    {WHOLE, KERNEL_GEMM, 0, "*cutlass*::gemm::* *reducesplitk* *cublaslt::* *gemvx::*"},

    {WORD, KERNEL_LAYOUT, 0, "*transpose* *permute*"},
    /* CuPy names its reductions and its ufuncs alike. */
    {WORD, KERNEL_REDUCTION, 0,
     "*reduc* *pool* devicescan* *_scan_* scan_* *cumsum* *argmax* *argmin* *histogram* *_sum *_sums sum_kernel "
     "dot_kernel nrm2_kernel asum_kernel iamax_kernel nll_loss* *cross_entropy* cupy_sum* cupy_prod* cupy_mean* "
     "cupy_var* cupy_max cupy_min cupy_any cupy_all cupy_nansum* cupy_count_nonzero cupy_*scan* cupy_cub_*"},
    {WORD, KERNEL_OTHER, 0, "cupy_take* cupy_scatter* cupy_getitem* cupy_put* cupyx_*"},
    {WORD, KERNEL_ELEMENTWISE, 0,
     "cupy_* *axpy* scal_kernel* op_generic_tensor* *_and_mul* *gelu* *silu* *swiglu* *relu* *rotary* *_rope* "
     "rope_* *_gpu_dt_* eigenmetakernel add_kernel *vectoradd* *vector_add* *vecadd* *dropout* "
     "scalepackedtensor* fill fill_*"},
    {WHOLE, KERNEL_ELEMENTWISE, 0, "*cub*::for_each::* *cub*::transform::* *thrust*parallel_for*"},
};

/* Of GEMMs and convolutions. A product with a vector is not among them: it waits for memory either way. */
static const char plain_fp32[] =
    "*sgemm* *_scudnn* *_f32f32_f32f32_* *simt_s[fdw]* *convolve*<float* "
    "*grad*_engine<float* *grad2d_alg*<float*";
static const char not_plain_fp32[] =
    "*tensorop* *tf32* *_tensor[0-9]* *f16* *fp16* *half* *bfloat16* *int8* *884* *1688* *16816* *gemv*";
/* clang-format on */

static bool fits(const char *patterns, const char *text)
{
    for (const char *at = patterns; *at; at += *at == ' ') {
        char pattern[64];
        size_t length = strcspn(at, " ");
        snprintf(pattern, sizeof pattern, "%.*s", (int)length, at);
        if (fnmatch(pattern, text, 0) == 0)
            return true;
        at += length;
    }
    return false;
}

static char *lowered(char *text)
{
    for (char *at = text; *at; at++)
        *at = (char)tolower((unsigned char)*at);
    return text;
}

struct kernel_class kinds_classify(const char *full)
{
    char *subjects[] = {[WORD] = lowered(names_shorten(full)), [WHOLE] = lowered(must_strdup(full))};
    subjects[WORD][strcspn(subjects[WORD], "<")] = '\0';
    struct kernel_class class = {KERNEL_OTHER};
    for (const struct rule *rule = rules; rule < rules + COUNT_OF(rules); rule++)
        if (fits(rule->patterns, subjects[rule->subject])) {
            class = (struct kernel_class){rule->kind, rule->traits};
            break;
        }
    if ((class.kind == KERNEL_GEMM || class.kind == KERNEL_CONVOLUTION) &&
        fits(plain_fp32, subjects[WHOLE]) && !fits(not_plain_fp32, subjects[WHOLE]))
        class.traits |= TRAIT_PLAIN_FP32;
    free(subjects[WORD]);
    free(subjects[WHOLE]);
    return class;
}

const char *kinds_key(enum kernel_kind kind)
{
    static const char *const keys[KERNEL_KIND_COUNT] = {
        "other",     "gemm",          "convolution", "attention", "elementwise",
        "reduction", "normalization", "optimizer",   "layout",    "communication"};
    return keys[kind];
}
