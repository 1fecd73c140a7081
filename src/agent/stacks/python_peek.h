/* Reads another thread's Python stack while that thread runs on. All is copied through the kernel, so memory
 * that is freed meanwhile spoils the reading and nothing else. */
#pragma once

#include "base/base.h"

/* Whether the kernel allows that. */
bool python_peek_works(void);
/* The innermost frame of that PyThreadState; 0 if it has none, or what was read makes no sense. While Python
 * collects garbage, a frame of that name is added. */
int64_t python_peek_stack(const char *thread_state);
/* The same for each thread of the main interpreter that has a stack. */
void python_peek_threads(void (*visit)(int64_t thread, int64_t stack));
