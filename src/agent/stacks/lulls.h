/* While no thread gives CUDA anything to do, samples the Python stacks of those that have done so. They are
 * not interrupted, and the GIL is not taken. */
#pragma once

#include "base/base.h"

void lulls_start(void);
void lulls_stop(void);
/* In the child of a fork. */
void lulls_forget(void);
/* The calling thread is making a CUDA call, or a tensor. */
void lulls_note_call(void);
