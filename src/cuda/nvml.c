#include "cuda/nvml.h"

#include "cuda/library.h"

#include <dlfcn.h>

bool nvml_load(struct nvml *nvml, struct error *err)
{
    static const struct library_symbol symbols[] = {
        {"nvmlInit_v2", true},
        {"nvmlDeviceGetHandleByPciBusId_v2", true},
        {"nvmlDeviceGetClockInfo", true},
        {"nvmlDeviceGetTemperature", true},
        {"nvmlDeviceGetPowerUsage", true},
        {"nvmlDeviceGetEnforcedPowerLimit", true},
        {"nvmlDeviceGetFanSpeed", true},
        {"nvmlDeviceGetTotalEnergyConsumption", false},
    };
    void *handle = dlopen("libnvidia-ml.so.1", RTLD_LAZY | RTLD_LOCAL);
    if (!handle)
        return error_set(err, "%s", dlerror());
    return library_bind(handle, symbols, COUNT_OF(symbols), nvml, err) &&
           (nvml->init() == 0 || error_set(err, "NVML refused to start"));
}
