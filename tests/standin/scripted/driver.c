/* Steps that have no call of the runtime around them. */
#include "scripted/script.h"

#include "arch/machine.h"
#include "base/file.h"
#include "base/text.h"

#include <dlfcn.h>
#include <inttypes.h>
#include <stdio.h>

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

STEP(traces,
     ": prints how many entry points are redirected, how many events exist, and how many were recorded")
{
    printf("%d %" PRId64 " %" PRId64 "\n", standin_redirected(), (int64_t)standin.events,
           (int64_t)standin.events_recorded);
}

STEP(module,
     "=SYMBOL,COUNT: loads it as a CUkernel whose handle is the last one's, launches it and unloads it")
{
    static struct CUfunc_st kernel;
    CUstream stream = script_stream();
    kernel = (struct CUfunc_st){step->arguments[0], NS_PER_US, .is_kernel = true};
    for (int64_t left = step_number(step, 1, 1); left > 0; left--)
        cuLaunchKernel(&kernel, 1, 1, 1, 1, 1, 1, 0, stream, NULL, NULL);
    cuModuleUnload(NULL);
}

STEP(cubin, "=PATH: loads that module")
{
    static char bytes[1 << 20];
    CUpti_ModuleResourceData module = {1, (size_t)file_read_small(step->arguments[0], bytes, sizeof bytes),
                                       bytes};
    CUpti_ResourceData data = {.resourceDescriptor = &module};
    script_stream();
    TELL_TOOL(resource, CUPTI_CBID_RESOURCE_MODULE_LOADED, &data);
}

STEP(shapes, "=SYMBOL,COUNT: launches it so often, each time with a grid that it has never had")
{
    static struct CUfunc_st function;
    static unsigned blocks;
    CUstream stream = script_stream();
    function = (struct CUfunc_st){step->arguments[0], 1};
    for (int64_t left = step_number(step, 1, 1); left > 0; left--)
        cuLaunchKernel(&function, ++blocks, 1, 1, 1, 1, 1, 0, stream, NULL, NULL);
}

static CUresult (*synchronize)(void);

static CUresult synchronize_for_another_tool(void)
{
    return synchronize();
}

STEP(redirect, ": redirects cuCtxSynchronize, as another tool might")
{
    CUresult (**slot)(void) = (void *)machine_entry_pointer(dlsym(RTLD_DEFAULT, "cuCtxSynchronize"));
    synchronize = *slot;
    *slot = synchronize_for_another_tool;
}
