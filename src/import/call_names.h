/* The names of CUDA calls as other tools write them. */
#pragma once

#include "import/assembly/parts.h"

/* Sets the name, without suffixes such as _v7000 and _ptsz, and the layer that it implies. */
void call_names_set(struct part *part, struct api_row *call, const char *name);
