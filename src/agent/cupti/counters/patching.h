/* Counts what each instruction does. CUPTI patches the code of every kernel that starts between these calls.
 */
#pragma once

#include "agent/cupti/counters/access.h"

/* On failure nothing is left set up. */
bool patching_begin(CUcontext context, int64_t device, struct error *err);
/* Waits for the context, and records the counts. */
bool patching_end(CUcontext context, struct error *err);
