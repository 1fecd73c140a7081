/* What a comparison cannot tell, because a run timed only a sample. */
#pragma once

#include "analysis/diff/changes.h"

/* Why the two runs cannot be held to a limit, whatever their times; NULL if they can. The caller frees it. */
char *sampling_obstacle(const struct profile *before, const struct profile *after,
                        const struct changes *changes);
