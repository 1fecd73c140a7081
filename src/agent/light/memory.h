/* Allocations and releases. Each of these is an entry's `follow`, whose `form` is an enum memory_kind. */
#pragma once

#include "agent/light/call.h"

/* The first argument gets the address, and the second has the bytes. */
void memory_follow_allocation(struct call *call);
void memory_follow_pitched(struct call *call);
/* Physical memory, whose handle stands for its address. */
void memory_follow_physical(struct call *call);
void memory_follow_release(struct call *call);
