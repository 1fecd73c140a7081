/* The names that the system has for threads, such as PyTorch's pt_autograd_0. */
#pragma once

#include <stdint.h>

/* Records the name, unless the thread is ours, the main one, or has merely inherited the process's. */
void thread_name_record(int64_t id, const char *name);
/* The same for the calling thread. */
void thread_name_record_own(int64_t id);
