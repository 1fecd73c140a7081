/* Kernels, copies and memsets, and waiting for them. */
#include "standin.h"

#include <pthread.h>

#define BYTES_PER_NS 25

_Thread_local struct traits standin_traits;
static pthread_mutex_t queues = PTHREAD_MUTEX_INITIALIZER;

CUresult standin_health(CUcontext context)
{
    return clock_wall() < context->fault_time ? CUDA_SUCCESS : CUDA_ERROR_LAUNCH_FAILED;
}

static CUresult health(void)
{
    return standin_health(standin_context());
}

int64_t standin_hold(CUstream handle, int64_t time)
{
    CUstream stream = standin_stream(standin_context(), handle);
    pthread_mutex_lock(&queues);
    time = stream->busy_until = max64(stream->busy_until, time);
    pthread_mutex_unlock(&queues);
    return time;
}

CUresult standin_issue(CUstream handle, struct work work)
{
    CUstream stream = work.stream = standin_stream(standin_context(), handle);
    if (stream->capture) {
        standin_add_node(stream->capture, &work, NULL);
        return CUDA_SUCCESS;
    }
    if (health() != CUDA_SUCCESS)
        return CUDA_ERROR_LAUNCH_FAILED;
    work.correlation = standin_correlation();
    work.traits = standin_traits;
    pthread_mutex_lock(&queues);
    work.start =
        max64(clock_wall() + NS_PER_US, stream->busy_until - (work.function ? work.traits.early_ns : 0));
    work.end =
        work.start + (work.function ? work.function->ns : NS_PER_US + (int64_t)work.bytes / BYTES_PER_NS);
    if (work.function && work.function->end) {
        pthread_mutex_unlock(&queues);
        work.end = work.function->end(work.argument, work.start);
        pthread_mutex_lock(&queues);
    }
    stream->busy_until = max64(stream->busy_until, work.end);
    if (work.function && work.function->faults)
        stream->context->fault_time = min64(stream->context->fault_time, work.end);
    pthread_mutex_unlock(&queues);
    standin.issued++;
    TELL_TOOL(work, &work);
    return CUDA_SUCCESS;
}

CUresult standin_wait(int64_t until)
{
    for (int64_t left; (left = min64(until, standin_context()->fault_time) - clock_wall()) > 0;)
        clock_sleep(left);
    return health();
}

int64_t standin_idle_time(CUcontext context)
{
    int64_t time = 0;
    pthread_mutex_lock(&queues);
    for (int i = 0; i < standin.stream_count; i++)
        if (standin.streams[i].context == context)
            time = max64(time, standin.streams[i].busy_until);
    pthread_mutex_unlock(&queues);
    return time;
}

/* With CUDA_LAUNCH_BLOCKING, it returns only when the kernel has ended. */
static CUresult launch(CUstream stream, struct work work)
{
    static _Atomic int blocks = -1;
    if (blocks < 0)
        blocks = standin_setting("CUDA_LAUNCH_BLOCKING", 0);
    if (!work.function || work.block[0] * work.block[1] * work.block[2] > 1024)
        return CUDA_ERROR_INVALID_VALUE;
    CUresult result = standin_issue(stream, work);
    return blocks && result == CUDA_SUCCESS ? standin_wait(standin_hold(stream, 0)) : result;
}

ENTRY(cuLaunchKernel, CUfunction f, unsigned gx, unsigned gy, unsigned gz, unsigned bx, unsigned by,
      unsigned bz, unsigned shared, CUstream stream, void **arguments, void **extra)
{
    cuLaunchKernel_params params = {f, gx, gy, gz, bx, by, bz, shared, stream, arguments, extra};
    struct work work = {CUPTI_ACTIVITY_KIND_CONCURRENT_KERNEL, f, {gx, gy, gz}, {bx, by, bz}, shared};
    work.argument = f && f->end ? arguments[0] : NULL;
    DRIVER_CALL(cuLaunchKernel, &params, f ? f->name : NULL, launch(stream, work));
}

static CUresult copy(CUpti_ActivityMemcpyKind kind, size_t bytes, CUstream stream, bool async)
{
    struct work work = {CUPTI_ACTIVITY_KIND_MEMCPY, .bytes = bytes, .copy_kind = kind, .async = async};
    CUresult result = standin_issue(stream, work);
    if (async || result != CUDA_SUCCESS)
        return result;
    pthread_rwlock_t *lock = &standin_context()->lock;
    pthread_rwlock_rdlock(lock);
    result = standin_wait(standin_hold(stream, 0));
    pthread_rwlock_unlock(lock);
    return result;
}

ENTRY(cuMemcpyHtoD_v2, CUdeviceptr to, const void *from, size_t bytes)
{
    DRIVER(cuMemcpyHtoD_v2, copy(CUPTI_ACTIVITY_MEMCPY_KIND_HTOD, bytes, NULL, false), to, from, bytes);
}

ENTRY(cuMemcpyDtoH_v2, void *to, CUdeviceptr from, size_t bytes)
{
    DRIVER(cuMemcpyDtoH_v2, copy(CUPTI_ACTIVITY_MEMCPY_KIND_DTOH, bytes, NULL, false), to, from, bytes);
}

ENTRY(cuMemcpyHtoDAsync_v2, CUdeviceptr to, const void *from, size_t bytes, CUstream stream)
{
    DRIVER(cuMemcpyHtoDAsync_v2, copy(CUPTI_ACTIVITY_MEMCPY_KIND_HTOD, bytes, stream, true), to, from, bytes,
           stream);
}

ENTRY(cuMemcpyDtoHAsync_v2, void *to, CUdeviceptr from, size_t bytes, CUstream stream)
{
    DRIVER(cuMemcpyDtoHAsync_v2, copy(CUPTI_ACTIVITY_MEMCPY_KIND_DTOH, bytes, stream, true), to, from, bytes,
           stream);
}

ENTRY(cuMemcpyDtoDAsync_v2, CUdeviceptr to, CUdeviceptr from, size_t bytes, CUstream stream)
{
    DRIVER(cuMemcpyDtoDAsync_v2, copy(CUPTI_ACTIVITY_MEMCPY_KIND_DTOD, bytes, stream, true), to, from, bytes,
           stream);
}

ENTRY(cuMemsetD8Async, CUdeviceptr to, unsigned char value, size_t bytes, CUstream stream)
{
    struct work work = {CUPTI_ACTIVITY_KIND_MEMSET, .bytes = bytes, .value = value, .async = true};
    DRIVER(cuMemsetD8Async, standin_issue(stream, work), to, value, bytes, stream);
}

ENTRY(cuCtxSynchronize, void)
{
    CUcontext context = standin_context();
    DRIVER_CALL(cuCtxSynchronize, NULL, NULL,
                context ? standin_wait(standin_idle_time(context)) : CUDA_ERROR_INVALID_CONTEXT);
}

ENTRY(cuStreamSynchronize, CUstream stream)
{
    DRIVER(cuStreamSynchronize, standin_wait(standin_hold(stream, 0)), stream);
}

CUresult cuStreamQuery(CUstream stream)
{
    DRIVER(cuStreamQuery, clock_wall() < standin_hold(stream, 0) ? CUDA_ERROR_NOT_READY : CUDA_SUCCESS,
           stream);
}
