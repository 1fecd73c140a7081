/* The driver's functions that it takes to follow and time work without CUPTI. */
#pragma once

#include "cuda/library.h"

#include <cuda.h>

#undef cuEventElapsedTime /* Its first form is in every driver. */
__typeof__(cuEventElapsedTime_v2) cuEventElapsedTime;

/* clang-format off */
#define API_FUNCTIONS(F, O) \
    F(cuCtxGetCurrent) F(cuCtxPushCurrent) F(cuCtxPopCurrent) F(cuCtxGetDevice) F(cuCtxGetId) \
    F(cuDeviceGetName) F(cuDeviceGetUuid) F(cuDeviceTotalMem) F(cuDeviceGetAttribute) \
    F(cuStreamIsCapturing) F(cuStreamGetCaptureInfo) F(cuThreadExchangeStreamCaptureMode) \
    F(cuStreamGetId) F(cuStreamGetCtx) F(cuStreamGetFlags) F(cuStreamGetPriority) \
    F(cuEventCreate) F(cuEventDestroy) F(cuEventRecord) F(cuEventQuery) F(cuEventElapsedTime) \
    F(cuFuncGetName) F(cuKernelGetName) F(cuPointerGetAttributes) \
    F(cuGraphGetNodes) F(cuGraphNodeGetType) F(cuGraphKernelNodeGetParams) F(cuGraphMemcpyNodeGetParams) \
    F(cuGraphMemsetNodeGetParams) \
    O(cuGraphChildGraphNodeGetGraph) O(cuArray3DGetDescriptor) O(cuCtxGetDevResource)
/* clang-format on */

extern struct api {
    API_FUNCTIONS(LIBRARY_MEMBER, LIBRARY_MEMBER)
} api;

/* Loads the driver too. */
bool api_bind(struct error *err);

/* While any thread captures a graph in global mode, many calls spoil that capture unless the calling thread's
 * mode is relaxed. Put these round all that we call on our own behalf. They keep errno too. */
struct manners {
    CUstreamCaptureMode mode;
    int host_errno;
};
struct manners api_begin(void);
void api_end(struct manners manners);

/* True also if the driver will not say, as for the legacy stream beside a capture. */
bool api_is_capturing(CUstream stream);

/* Whether work has faulted on the GPU. Every later call in its context says the same. */
static inline bool api_is_fault(CUresult result)
{
    return result == CUDA_ERROR_ILLEGAL_ADDRESS || result == CUDA_ERROR_LAUNCH_TIMEOUT ||
           result == CUDA_ERROR_ASSERT ||
           (result >= CUDA_ERROR_HARDWARE_STACK_ERROR && result <= CUDA_ERROR_LAUNCH_FAILED);
}
