/* Where in the program a call was made. */
#pragma once

#include "base/base.h"

/* Prepares what the session's settings ask for. */
void stacks_start(void);
bool stacks_have_python(void);
/* The innermost frame of the calling thread's stack, or 0 when stacks are off. */
int64_t stacks_here(void);
