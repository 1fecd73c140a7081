/* Counts what each instruction does. CUPTI patches the code of every kernel that starts between these calls.
 */
#pragma once

#include "agent/cupti/counters/access.h"

bool patching_begin(CUcontext context, int64_t device, struct error *err);
/* Waits for the context, and records the counts. */
bool patching_end(CUcontext context, struct error *err);
/* No launch can be counted after this. Without it, CUPTI can crash as the process exits. */
void patching_finish(void);
