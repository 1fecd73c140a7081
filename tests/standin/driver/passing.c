/* Calls that are only told to the tool. */
#include "standin.h"

CUresult cuIpcOpenMemHandle(CUdeviceptr *address, CUipcMemHandle handle, unsigned flags)
{
    DRIVER(cuIpcOpenMemHandle_v2, (*address = 1, CUDA_SUCCESS), address, handle, flags);
}

CUresult cuMemImportFromShareableHandle(CUmemGenericAllocationHandle *handle, void *shared,
                                        CUmemAllocationHandleType type)
{
    DRIVER(cuMemImportFromShareableHandle, (*handle = 1, CUDA_SUCCESS), handle, shared, type);
}

ENTRY(cuMemSetAccess, CUdeviceptr address, size_t size, const CUmemAccessDesc *rights, size_t count)
{
    DRIVER(cuMemSetAccess, CUDA_SUCCESS, address, size, rights, count);
}

ENTRY(cuLibraryLoadFromFile, CUlibrary *library, const char *path, CUjit_option *jit, void **jit_values,
      unsigned jit_count, CUlibraryOption *options, void **values, unsigned count)
{
    DRIVER(cuLibraryLoadFromFile, CUDA_SUCCESS, library, path, jit, jit_values, jit_count, options, values,
           count);
}

ENTRY(cuModuleUnload, CUmodule module)
{
    DRIVER(cuModuleUnload, CUDA_SUCCESS, module);
}

ENTRY(cuGraphExecUpdate_v2, CUgraphExec ready, CUgraph graph, CUgraphExecUpdateResultInfo *result)
{
    DRIVER(cuGraphExecUpdate_v2, CUDA_SUCCESS, ready, graph, result);
}

ENTRY(cuStreamBatchMemOp_v2, CUstream stream, unsigned count, CUstreamBatchMemOpParams *operations,
      unsigned flags)
{
    DRIVER(cuStreamBatchMemOp_v2, CUDA_SUCCESS, stream, count, operations, flags);
}

ENTRY(cuWaitExternalSemaphoresAsync, const CUexternalSemaphore *semaphores,
      const CUDA_EXTERNAL_SEMAPHORE_WAIT_PARAMS *values, unsigned count, CUstream stream)
{
    DRIVER(cuWaitExternalSemaphoresAsync, CUDA_SUCCESS, semaphores, values, count, stream);
}

ENTRY(cuSignalExternalSemaphoresAsync, const CUexternalSemaphore *semaphores,
      const CUDA_EXTERNAL_SEMAPHORE_SIGNAL_PARAMS *values, unsigned count, CUstream stream)
{
    DRIVER(cuSignalExternalSemaphoresAsync, CUDA_SUCCESS, semaphores, values, count, stream);
}
