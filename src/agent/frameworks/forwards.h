/* Which forward operator made each node of the autograd graph. The latest so many are remembered. */
#pragma once

#include "base/base.h"

/* A node is known by PyTorch's id for the thread that made it, and that thread's count of nodes. */
void forwards_note(uint64_t thread, int64_t sequence, int64_t frame);
/* 0 if it was not seen, or has been forgotten. */
int64_t forwards_find(uint64_t thread, int64_t sequence);
/* Frees the memory; ids are about to change. */
void forwards_forget(void);
