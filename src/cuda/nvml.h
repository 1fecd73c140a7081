/* The few functions of NVML that read a GPU's state. The toolkit need not have NVML's header, so they are
 * declared here. Each returns 0 on success. */
#pragma once

#include "base/error.h"

typedef struct nvml_device *nvml_device;
enum { NVML_CLOCK_SM = 1, NVML_CLOCK_MEMORY = 2, NVML_TEMPERATURE_GPU = 0 };

struct nvml {
    int (*init)(void);
    int (*device_at)(const char *pci_bus_id, nvml_device *device);
    int (*clock_mhz)(nvml_device device, int which, unsigned *value);
    int (*temperature_c)(nvml_device device, int which, unsigned *value);
    int (*power_mw)(nvml_device device, unsigned *value);
    int (*power_limit_mw)(nvml_device device, unsigned *value);
    int (*fan_percent)(nvml_device device, unsigned *value);
    int (*energy_mj)(nvml_device device, unsigned long long *value); /* May be NULL. */
};

/* Loads and starts it. It stays loaded. */
bool nvml_load(struct nvml *nvml, struct error *err);
