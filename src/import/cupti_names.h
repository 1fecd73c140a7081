/* The names of CUDA calls and of CUPTI's overheads, as other tools write them. */
#pragma once

#include "import/assembly/parts.h"

/* Sets the name, without suffixes such as _v7000 and _ptsz, and the layer that it implies. */
void cupti_names_call(struct part *part, struct api_row *call, const char *name);
enum overhead_kind cupti_names_overhead(const char *name);
