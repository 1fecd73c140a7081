/* `--graphs sample`: most graph launches are made with CUPTI's records off, between two events. */
#pragma once

#include "agent/cupti/api_table.h"
#include "agent/feature.h"
#include "agent/session/thread.h"

/* Set while no callback is enabled. The hooks below are called only if it is true. */
extern bool replays_sampled;

void replays_start(void);
/* If so, CUPTI must never be finalized: replays have faulted the GPU after that. */
bool replays_were_ever_sampled(void);
/* Destroys the events. Replays that have not finished stay without times. */
void replays_stop(void);

/* A graph launch inside the window. The first comes before the thread's launch row is recorded. */
void replays_before(struct thread *thread, const struct api_function *function,
                    const struct launch_call *launch);
void replays_after(struct thread *thread, const struct launch_call *launch);
/* Each driver call, and the runtime's that make conditions: on entry and on exit, after those. */
void replays_on_call(struct thread *thread, const struct api_function *function,
                     const CUpti_CallbackData *data);
