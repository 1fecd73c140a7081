/* Kernel launches. Each of these is an entry's `follow`. */
#pragma once

#include "agent/light/call.h"

void launches_start(void);
#define LAUNCH_CONFIGURED 1 /* The `form` of one that takes a CUlaunchConfig. */
void launches_follow(struct call *call);
/* Those whose blocks were set by an earlier call. `form` is how many dimensions its grid has. */
void launches_follow_old(struct call *call);
void launches_follow_many_devices(struct call *call);
