/* Reads another thread's Python stack while that thread runs on. All is copied through the kernel, so memory
 * that is freed meanwhile spoils the reading and nothing else. */
#pragma once

#include "base/base.h"

/* Whether the kernel allows that. */
bool python_peek_works(void);
/* The innermost frame of that PyThreadState; 0 if it has none, or what was read makes no sense. While Python
 * collects garbage, a frame of that name is added. Only one thread may call this. */
int64_t python_peek_stack(const char *thread_state);
