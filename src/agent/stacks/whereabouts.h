/* Records where each thread is: its Python stack, and the call of CUDA or NCCL that it is in. It stops no
 * thread and takes no lock of Python's. */
#pragma once

#include "protocol/control.h"

void whereabouts_reset(void);
/* `found` adds calls that began before the session. Nothing is recorded if all is as it was at the last look.
 */
void whereabouts_look(const struct found_calls *found);
