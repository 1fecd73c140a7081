/* The engine that needs no CUPTI: it follows the driver's entry points, and times a sample with events. */
#pragma once

#include "agent/engine.h"

extern const struct engine engine_light;

/* Whether the last session has left nothing of it in the driver. */
bool engine_light_is_out(void);
