#include "agent/light/lifetimes.h"

#include "agent/events/stopwatch.h"
#include "agent/light/queues.h"
#include "agent/light/streams.h"

void lifetimes_follow_new_stream(struct call *call)
{
    if (call_make(call))
        queues_note_stream(true);
}

/* Here and below, forgetting comes before the call and after it, since other threads learn meanwhile. */
void lifetimes_follow_stream(struct call *call)
{
    streams_forget();
    call_make(call);
    streams_forget();
}

void lifetimes_follow_unload(struct call *call)
{
    sampler_forget();
    call_make(call);
    sampler_forget();
}

void lifetimes_guard(const struct entry *entry, uintptr_t first_argument)
{
    /* NOLINTNEXTLINE(performance-no-int-to-ptr) */
    stopwatch_drop(entry->form == DOOMED_CONTEXT ? (CUcontext)first_argument : NULL,
                   entry->form == DOOMED_DEVICE ? (CUdevice)first_argument : UNKNOWN);
}

void lifetimes_follow_context(struct call *call)
{
    lifetimes_guard(call->entry, call_argument(call, 1));
    streams_forget();
    lifetimes_follow_unload(call);
    streams_forget();
}

void lifetimes_follow_profiler(struct call *call)
{
    call_make(call);
    if (call_is_current(call))
        window_on_profiler_call(call->entry->form);
}
