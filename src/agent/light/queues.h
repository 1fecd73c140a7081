/* Which kernels may have a timing event behind them.
 *
 * Streams share a few hardware queues. Such an event holds up its queue until the kernel has ended, as the
 * next piece of work on that stream would. So with more streams than queues, a kernel that waits for a later
 * launch on another stream would wait for good. There, a function is timed only once the program has itself
 * put work behind it, or has waited for it with nothing launched in between.
 *
 * A persistent kernel would also hold up streams that are made later. So however few there are yet, a
 * function is timed only once the program has used its stream again. The legacy stream is exempt: a kernel
 * that stayed there would stop every plain copy. */
#pragma once

#include "agent/light/call.h"
#include "agent/light/sampler.h"

void queues_start(void);
/* The program has made a stream; or has used one that this session had not seen. */
void queues_note_stream(bool made);

/* For a launch of a stratum that is not yet trusted. Says whether it may be timed all the same. */
bool queues_allow(const struct call *call, struct known_stream *stream, struct stratum *stratum,
                  CUfunction function);
void queues_settle(const struct thread *thread, struct known_stream *stream);
/* The calling thread has waited for the GPU. */
void queues_note_wait(struct thread *thread);

/* Call for all work, before queues_allow. */
static inline void queues_note_work(const struct call *call, struct known_stream *stream)
{
    call->thread->light.last_work = call->row.correlation;
    call->thread->light.streams_used |= UINT64_C(1) << (stream - call->thread->streams);
    if (stream->unproven)
        queues_settle(call->thread, stream);
}
