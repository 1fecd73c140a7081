/* Copies and memsets. Each of these is an entry's `follow`; the call is asynchronous if it has a `stream`. */
#pragma once

#include "agent/light/call.h"

/* The target comes first and the source after it; an array's offset, or a peer's context, follows each.
 * `size` is the argument that has the bytes. */
#define COPY_FORM(source, target) (CU_MEMORYTYPE_##source << 4 | CU_MEMORYTYPE_##target)
void copies_follow(struct call *call);
void copies_follow_peers(struct call *call);
void copies_follow_2d(struct call *call);
void copies_follow_3d(struct call *call);
void copies_follow_batch(struct call *call);
/* `form` is 1 if a count comes before the operations. */
void copies_follow_operations(struct call *call);
/* `form` is the bytes of a value. */
void copies_follow_set(struct call *call);
void copies_follow_set_2d(struct call *call);
