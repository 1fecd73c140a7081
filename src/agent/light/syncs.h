/* Waits, and the events that they are for. */
#pragma once

#include "agent/light/call.h"

/* An entry's `follow`. `form` is an enum sync_kind, and `size` the argument that has the event or context. */
void syncs_follow(struct call *call);
/* The calling thread has waited for all work on this stream, or on some if it is NULL. */
void syncs_note_over(struct thread *thread, struct known_stream *stream);
