/* Steps that have no call of the runtime around them. */
#include "scripted/script.h"

#include "base/text.h"

STEP(poll, ": asks the stream until it has finished")
{
    while (cuStreamQuery(script_stream()) == CUDA_ERROR_NOT_READY) {
    }
}

STEP(import, "=ipc|handle: opens another process's memory")
{
    script_stream();
    if (text_equals(step->arguments[0], "ipc"))
        cuIpcOpenMemHandle(&(CUdeviceptr){0}, (CUipcMemHandle){{0}}, 0);
    else
        cuMemImportFromShareableHandle(&(CUmemGenericAllocationHandle){0}, NULL, 0);
}

STEP(grant, "=DEVICE: gives it access to mapped memory")
{
    script_stream();
    CUmemAccessDesc rights = {{CU_MEM_LOCATION_TYPE_DEVICE, step_number(step, 0, 0)},
                              CU_MEM_ACCESS_FLAGS_PROT_READWRITE};
    cuMemSetAccess(0, 0, &rights, 1);
}

STEP(rare_calls, ": one each of several calls that do work")
{
    CUstream stream = script_stream();
    cuLibraryLoadFromFile(NULL, "", NULL, NULL, 0, NULL, NULL, 0);
    cuGraphExecUpdate(NULL, &(struct CUgraph_st){0}, NULL);
    cuStreamBatchMemOp(stream, 0, NULL, 0);
    cuWaitExternalSemaphoresAsync(NULL, NULL, 0, stream);
    cuSignalExternalSemaphoresAsync(NULL, NULL, 0, stream);
}

STEP(nvml, ": starts the driver's thread but not CUDA, as NVML does")
{
    standin_start_thread("cuda00001400006");
}
