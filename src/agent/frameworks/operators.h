/* Follows PyTorch's operators. Each thread keeps a stack of those that are open; they become frames only when
 * something under them is recorded, and rows only if they issued GPU work. */
#pragma once

#include "base/base.h"

/* Once torch_bind has succeeded. `python` says that Python's stacks can be read. */
void operators_start(bool python);
/* With `tell_torch`, the observers are removed too. */
void operators_stop(bool tell_torch);
/* The calling thread's Python stack, and inside that its open operators. */
int64_t operators_here(bool python);
