/* Events, and the rules that they must keep beside captures and contexts. */
#include "standin.h"

#include <stdlib.h>
#include <string.h>
#include <sys/prctl.h>
#include <unistd.h>

static _Thread_local CUstreamCaptureMode capture_mode = CU_STREAM_CAPTURE_MODE_GLOBAL;

CUresult cuThreadExchangeStreamCaptureMode(CUstreamCaptureMode *mode)
{
    CUstreamCaptureMode previous = capture_mode;
    capture_mode = *mode;
    *mode = previous;
    return CUDA_SUCCESS;
}

void standin_mind_captures(void)
{
    if (standin.global_captures && capture_mode == CU_STREAM_CAPTURE_MODE_GLOBAL)
        standin_misuse("a capture was spoilt");
}

static CUevent alive(CUevent event)
{
    if (event->context && event->context->destroyed)
        standin_misuse("an event was used after its context");
    return event;
}

/* The real driver keeps one thread's call waiting while others hold its lock. */
static void wait_if_held(const char *function)
{
    const char *held = getenv("STANDIN_HELD_CALL");
    char thread[16];
    if (!held || strcmp(held, function) != 0 || prctl(PR_GET_NAME, thread) != 0 || !strstr(thread, "warpspy"))
        return;
    while (access("release", F_OK) != 0)
        clock_sleep(NS_PER_MS);
}

static void await_lock(CUcontext context)
{
    pthread_rwlock_wrlock(&context->lock);
    pthread_rwlock_unlock(&context->lock);
}

CUresult cuEventCreate(CUevent *event, unsigned flags)
{
    (void)flags;
    await_lock(standin_context());
    *event = calloc(1, sizeof **event);
    (*event)->context = standin_context();
    standin.events++;
    return CUDA_SUCCESS;
}

CUresult cuEventDestroy(CUevent event)
{
    wait_if_held("cuEventDestroy");
    await_lock(event->context);
    free(alive(event));
    standin.events--;
    return CUDA_SUCCESS;
}

static CUresult record(CUevent event, CUstream handle)
{
    CUstream stream = standin_stream(standin_context(), handle);
    if (alive(event)->context && stream->capture)
        standin_misuse("a tool's event was captured");
    if (event->context && event->context != stream->context)
        return CUDA_ERROR_INVALID_HANDLE;
    standin.events_recorded++;
    event->time = standin_hold(handle, event->context ? clock_wall() : 0);
    return standin_health(stream->context);
}

ENTRY(cuEventRecord, CUevent event, CUstream stream)
{
    DRIVER(cuEventRecord, record(event, stream), event, stream);
}

/* After a fault, even events that came before it say nothing else. */
static CUresult query(CUevent event)
{
    bool has_come = clock_wall() >= event->time;
    if (alive(event)->context)
        standin_mind_captures();
    if (event->context && standin_health(event->context) != CUDA_SUCCESS)
        return CUDA_ERROR_LAUNCH_FAILED;
    return has_come ? CUDA_SUCCESS : CUDA_ERROR_NOT_READY;
}

CUresult cuEventQuery(CUevent event)
{
    DRIVER(cuEventQuery, query(event), event);
}

#undef cuEventElapsedTime
CUresult cuEventElapsedTime(float *ms, CUevent start, CUevent end)
{
    wait_if_held("cuEventElapsedTime");
    CUresult result = query(start);
    *ms = (float)(end->time - start->time) / NS_PER_MS;
    return result == CUDA_SUCCESS ? query(end) : result;
}

static CUresult await_event(CUevent event)
{
    if (event->context)
        standin_misuse("a tool waits for the GPU");
    return standin_wait(event->time);
}

ENTRY(cuEventSynchronize, CUevent event)
{
    DRIVER(cuEventSynchronize, await_event(event), event);
}

ENTRY(cuStreamWaitEvent, CUstream stream, CUevent event, unsigned flags)
{
    DRIVER(cuStreamWaitEvent, (standin_hold(stream, event->time), standin_health(standin_context())), stream,
           event, flags);
}
