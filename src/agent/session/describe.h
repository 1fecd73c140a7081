/* Records who the process is and what records it. */
#pragma once

#include <stdbool.h>

/* Whether this process looks like a pool's: a fork that has not called exec, or one that says so. */
bool describe_is_worker(void);
void describe_process(void);
/* Once it is loaded. */
void describe_driver(void);
