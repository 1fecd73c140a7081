/* Calls after which what the engine remembers may be false. Each of these is an entry's `follow`. */
#pragma once

#include "agent/light/call.h"

void lifetimes_follow_new_stream(struct call *call);
/* A stream is destroyed, or begins a capture. */
void lifetimes_follow_stream(struct call *call);
void lifetimes_follow_unload(struct call *call);

/* What the first argument is. */
enum doomed { DOOMED_CONTEXT, DOOMED_DEVICE, DOOMED_OTHER };
/* `form` is one of those. */
void lifetimes_follow_context(struct call *call);
/* What that must do even when nothing is recorded. */
void lifetimes_guard(const struct entry *entry, uintptr_t first_argument);

/* `form` is 1 for cuProfilerStart. */
void lifetimes_follow_profiler(struct call *call);
