/* Switches CUPTI's records of GPU work off for the length of a call.
 *
 * They are off for the whole process, so no pause begins while any thread issues work that needs them, and a
 * thread that comes to issue some sees the pause out, or else ends it. */
#pragma once

#include <stdbool.h>

void pause_reset(void);

/* Put these round every call that may issue work, unless it is in a pause. */
void pause_forbid(void);
void pause_allow(void);

bool pause_is_allowed(void);
/* False if it is not allowed after all. For `wiping`, see activity_pause_work. */
bool pause_begin(bool wiping);
/* False if another thread has ended it, so that the call may have left records. */
bool pause_end(void);
