#include "agent/light/syncs.h"

#include "agent/events/stopwatch.h"
#include "agent/light/queues.h"
#include "agent/light/stalls.h"
#include "agent/light/streams.h"

#define FIRST_WAITS 4

/* A short program may be killed before the next tick, and has the budget to read its few samples now. */
void syncs_note_over(struct thread *thread, struct known_stream *stream)
{
    queues_note_wait(thread);
    if (stream)
        stream->unmarked = 0;
    if (!stopwatch_in_flight() || !(thread->light.waits <= FIRST_WAITS || sampler_is_flush()))
        return;
    int64_t began = clock_steady();
    stopwatch_poll();
    sampler_charge_poll(clock_steady() - began);
}

/* Waiting for a captured event draws a stream into that capture. */
static struct known_stream *stream_after(const struct call *call)
{
    CUstream handle = call_own_stream(call);
    if (call->entry->form == SYNC_STREAM_WAIT && api_is_capturing(handle))
        streams_forget();
    return streams_find(call->thread, handle);
}

static int64_t context_of(const struct call *call)
{
    CUcontext named = call->entry->form == SYNC_CONTEXT && call->entry->size ? call_pointer(call, 1) : NULL;
    const struct known_stream *known = named ? NULL : streams_find(call->thread, CU_STREAM_LEGACY);
    return known ? known->context_id : named ? streams_place(named).context : streams_current_place().context;
}

static bool make(struct call *call)
{
    enum sync_kind kind = call->entry->form;
    const struct known_stream *stream =
        kind == SYNC_STREAM ? streams_find(call->thread, call_own_stream(call)) : NULL;
    struct stall *stall = kind <= SYNC_EVENT ? stalls_begin(call, stream) : NULL;
    bool made = call_make(call);
    stalls_end(call, stall);
    if (made && kind == SYNC_CONTEXT)
        call->thread->light.streams_used = 0;
    return made;
}

void syncs_follow(struct call *call)
{
    const struct entry *entry = call->entry;
    if (!make(call) || !call->in_window)
        return;
    int64_t end = quick_clock_read(&call->thread->clock);
    struct known_stream *stream = entry->stream ? stream_after(call) : NULL;
    if (entry->stream && !stream)
        return;
    bool names_event = entry->form != SYNC_CONTEXT && entry->size;
    struct sync_row row = {call->row.start,
                           end,
                           call->row.correlation,
                           entry->form,
                           stream ? stream->context_id : context_of(call),
                           stream ? stream->id : UNKNOWN,
                           names_event ? (int64_t)call_argument(call, entry->size) : UNKNOWN};
    record_row(ROW_SYNC, &row);
    if (entry->form <= SYNC_EVENT)
        syncs_note_over(call->thread, stream);
}
