/* Stands in for NVML, of which only the energy counter works. Every GPU draws 250 W. */
#include "base/clock.h"

#define FUNCTION(name, parameters) \
    __attribute__((visibility("default"))) int name parameters; \
    int name parameters
#define UNSUPPORTED(name) \
    FUNCTION(name, (void)) \
    { \
        return 3; \
    }

UNSUPPORTED(nvmlDeviceGetClockInfo)
UNSUPPORTED(nvmlDeviceGetTemperature)
UNSUPPORTED(nvmlDeviceGetPowerUsage)
UNSUPPORTED(nvmlDeviceGetEnforcedPowerLimit)
UNSUPPORTED(nvmlDeviceGetFanSpeed)

FUNCTION(nvmlInit_v2, (void))
{
    return 0;
}

FUNCTION(nvmlDeviceGetHandleByPciBusId_v2, (const char *address, const void **device))
{
    *device = address;
    return 0;
}

FUNCTION(nvmlDeviceGetTotalEnergyConsumption, (UNUSED const void *device, unsigned long long *millijoules))
{
    *millijoules = (unsigned long long)(clock_steady() / NS_PER_MS * 250);
    return 0;
}
