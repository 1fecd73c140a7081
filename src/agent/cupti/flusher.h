/* Fetches GPU records from CUPTI at each tick. */
#pragma once

#include "base/error.h"

bool flusher_start(struct error *err);
/* Flushes on the calling thread, and says whether all recorded GPU work has finished. */
bool flusher_gpu_idle(void);
