/* The nodes of one whole replay, without a scan. */
#pragma once

#include "profile/profile.h"

/* Visits the kernel, copy and memset rows that a scan would give for them; none if they are not known. */
void nodes_each(const struct process *process, const struct replay_row *replay,
                void (*visit)(void *context, enum row_kind kind, const void *row), void *context);
