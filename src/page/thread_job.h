/* What a thread without a name is for, going by the Python stack of one of its calls. */
#pragma once

#include "timeline/timeline.h"

/* "backward" for a thread of PyTorch's autograd, else the function that the thread was started on; NULL if
 * that is not known. `calls` is the track of its CUDA calls. */
const char *thread_job(const struct timeline *timeline, const struct track *calls);
