/* Which library a process drives the GPU through, so that advice can be in its terms. */
#pragma once

#include "analysis/explain/flow.h"

enum framework { FRAMEWORK_NONE, FRAMEWORK_PYTORCH, FRAMEWORK_JAX, FRAMEWORK_CUPY, FRAMEWORK_COUNT };

/* By the names of its kernels, its stacks and its ranges. */
enum framework framework_of(const struct flow *flow);
/* By its name alone; FRAMEWORK_NONE for the kernels of CUDA's libraries, and for the user's own. */
enum framework framework_of_kernel(const char *symbol);
