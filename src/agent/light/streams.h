/* What a stream's handle stands for. Each thread remembers those that it uses, so a launch seldom asks. */
#pragma once

#include "agent/events/api.h"
#include "agent/light/relaxed.h"
#include "agent/session/thread.h"

extern _Atomic uint32_t streams_generation;

/* Call when a handle may have come to mean another stream, or a stream to be captured. */
static inline void streams_forget(void)
{
    atomic_fetch_add(&streams_generation, 1);
}

bool streams_learn(struct known_stream *known, CUcontext current, CUstream stream);

/* NULL if the stream is being captured, or the driver does not know it. */
static inline struct known_stream *streams_find(struct thread *thread, CUstream stream)
{
    CUcontext current = NULL;
    if ((uintptr_t)stream <= (uintptr_t)CU_STREAM_PER_THREAD)
        api.cuCtxGetCurrent(&current);
    uint64_t mixed = ((uintptr_t)stream ^ (uintptr_t)current) * UINT64_C(0x9e3779b97f4a7c15);
    struct known_stream *known = &thread->streams[(mixed >> 32) % THREAD_STREAM_CACHE];
    bool fresh = known->stream == stream &&
                 (known->context == current || (uintptr_t)stream > (uintptr_t)CU_STREAM_PER_THREAD) &&
                 known->generation == RELAXED(streams_generation);
    return fresh || streams_learn(known, current, stream) ? known : NULL;
}

/* Each context, and its device, is recorded when it is first asked for. Both members are UNKNOWN for NULL. */
struct place {
    int64_t context, device;
};
struct place streams_place(CUcontext context);
struct place streams_current_place(void);
