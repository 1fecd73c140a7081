/* Walks the host's events in time order, and gives each what was open around it on its thread. */
#pragma once

#include "import/assembly/parts.h"

/* Writes those events, and adds the calls that issue work to `by_correlation`. */
bool sweep_run(struct assembly *assembly);
