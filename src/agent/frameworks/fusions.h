/* Which operators a kernel of torch.compile has fused. The code that Inductor writes says so in a comment
 * above each launch. That code is on Python's stack at the launch, and may be deleted afterwards. */
#pragma once

#include "base/base.h"

/* Call for each new Python frame, outermost first. */
void fusions_note_frame(int64_t frame, int64_t parent, const char *file, int line);
/* A name such as "fused(aten.add, aten.relu)" if that stack is launching such a kernel, or else 0. */
int64_t fusions_find(int64_t frame);
