/* The ways to learn that all work has finished, and what they need. */
#include "standin.h"

#include <stdlib.h>

#define LONGEST_DRAIN_NS (3 * NS_PER_S)

static int64_t idle_time(void)
{
    int64_t time = 0;
    for (int i = 0; i < standin.context_count; i++)
        time = max64(time, min64(standin_idle_time(&standin.contexts[i]), standin.contexts[i].fault_time));
    return time;
}

void standin_drain(void)
{
    for (int64_t left; (left = idle_time() - clock_wall()) > 0; clock_sleep(NS_PER_MS))
        if (left > LONGEST_DRAIN_NS)
            standin_misuse("CUPTI waits for work that does not finish");
}

CUresult cuCheckpointProcessLock(int pid, CUcheckpointLockArgs *options)
{
    (void)pid;
    if (standin.ever_traced || standin_refuses("checkpoint"))
        return CUDA_ERROR_NOT_SUPPORTED;
    if (!options->timeoutMs)
        standin_misuse("a lock with no time limit");
    int64_t left = idle_time() - clock_wall(), limit = options->timeoutMs * NS_PER_MS;
    clock_sleep(max64(min64(left, limit), 0));
    return left > limit ? CUDA_ERROR_NOT_READY : CUDA_SUCCESS;
}

CUresult cuCheckpointProcessUnlock(int pid, CUcheckpointUnlockArgs *options)
{
    (void)pid, (void)options;
    return CUDA_SUCCESS;
}

CUresult cuCtxRecordEvent(CUcontext context, CUevent event)
{
    for (int i = 0; i < standin.stream_count; i++)
        if (standin.streams[i].context == context && standin.streams[i].capture)
            standin_misuse("a capture was spoilt");
    event->time = standin_idle_time(context);
    return CUDA_SUCCESS;
}

#undef cuStreamGetCaptureInfo
CUresult cuStreamGetCaptureInfo(CUstream stream, CUstreamCaptureStatus *status, cuuint64_t *id)
{
    *id = stream->capture_id;
    return cuStreamIsCapturing(stream, status);
}

CUresult cuCtxGetId(CUcontext context, unsigned long long *id)
{
    *id = context->id;
    return CUDA_SUCCESS;
}

/* Neither streams nor primary contexts are counted or reused. */
ENTRY(cuStreamDestroy_v2, CUstream stream)
{
    return stream ? CUDA_SUCCESS : CUDA_ERROR_INVALID_HANDLE;
}

ENTRY(cuDevicePrimaryCtxRelease_v2, CUdevice device)
{
    return cuDeviceGet(&(CUdevice){0}, device);
}
