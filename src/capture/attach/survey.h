/* Finds the call of CUDA or NCCL that each thread of another process is in. Threads are stopped one at a
 * time, for as long as it takes to unwind a stack, and are sent nowhere. */
#pragma once

#include "protocol/control.h"

/* Returns the longest stop. `found` stays empty if the process cannot be traced. */
int64_t survey_calls(pid_t pid, const struct gate *gate, struct found_calls *found);
