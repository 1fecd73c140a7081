/* Reads JAX's operators and scopes from the titles of XLA's NVTX ranges, such as
 * "Thunk:#name=jit(loss)/transpose(jvp(layer2))/dot_general,hlo_op=gemm_fusion_dot.9#". */
#pragma once

#include "profile/profile.h"

/* For operators_find: gives each new range of that kind an operator and modules, as frames. */
void xla_add_frames(struct profile *profile);
