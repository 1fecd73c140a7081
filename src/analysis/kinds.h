/* What a kernel does, as far as its name tells. */
#pragma once

#include "base/base.h"

enum kernel_kind {
    KERNEL_OTHER,
    KERNEL_GEMM,
    KERNEL_CONVOLUTION,
    KERNEL_ATTENTION,
    KERNEL_ELEMENTWISE,
    KERNEL_REDUCTION,
    KERNEL_NORMALIZATION,
    KERNEL_OPTIMIZER,
    KERNEL_LAYOUT,
    KERNEL_COMMUNICATION,
    KERNEL_KIND_COUNT
};

enum kernel_trait {
    TRAIT_PLAIN_FP32 =
        1,             /* A product of FP32 matrices, or a convolution, that leaves the tensor cores idle. */
    TRAIT_FUSED = 2,   /* A whole step of an optimizer. */
    TRAIT_FOREACH = 4, /* One operation on a list of tensors. */
    TRAIT_GENERATED = 8, /* By a compiler that fuses, such as Inductor or XLA. */
    TRAIT_CHANNELS = 16, /* Converts between NCHW and NHWC. */
    TRAIT_TUNING = 32,   /* Serves an autotuner, and not the program. */
};

struct kernel_class {
    enum kernel_kind kind;
    unsigned traits;
};

/* Takes a name from names_full. It tries hundreds of patterns, so ask once for each name. */
struct kernel_class kinds_classify(const char *full);
static inline bool kinds_is_matrix(enum kernel_kind kind)
{
    return kind == KERNEL_GEMM || kind == KERNEL_CONVOLUTION || kind == KERNEL_ATTENTION;
}

/* Such as "gemm". Scripts rely on these. */
const char *kinds_key(enum kernel_kind kind);
