/* Executable graphs: what each holds, and its replays. Each of these but the first is an entry's `follow`. */
#pragma once

#include "agent/light/call.h"

void graphs_reset(void);

void graphs_follow_launch(struct call *call);
void graphs_follow_instantiate(struct call *call);
void graphs_follow_update(struct call *call);
/* One node is changed. `form` is its CUgraphNodeType, or GRAPHS_ANY_CHANGE. */
#define GRAPHS_ANY_CHANGE 0xff
void graphs_follow_change(struct call *call);
void graphs_follow_destroy(struct call *call);
