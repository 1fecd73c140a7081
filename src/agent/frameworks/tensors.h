/* Blocks of PyTorch's caching allocator. It reports each to PyTorch's profiler, whether that runs or not,
 * through functions that it imports from another library. Those imports are pointed here. */
#pragma once

#include "base/base.h"

/* Follows out-of-memory errors, and with `blocks` each allocation and release. False if the allocator is not
 * loaded, or reports in no known way. */
bool tensors_start(bool blocks);
bool tensors_allocator_is_loaded(void);
/* Points the imports back. */
void tensors_stop(void);
