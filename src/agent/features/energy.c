/* --ops: the energy that each GPU in use has drawn, from NVML. A reading can take milliseconds, so it has a
 * thread of its own. */
#include "agent/feature.h"
#include "agent/session/record.h"
#include "agent/session/timebase.h"
#include "agent/session/window.h"
#include "cuda/nvml.h"

#define PERIOD_NS (100 * NS_PER_MS)
#define MOST_DEVICES 64

static struct gpu {
    _Atomic bool used; /* Set after its address. */
    bool tried;
    char address[32];
    nvml_device handle;
} gpus[MOST_DEVICES];

static struct nvml nvml;

static nvml_device look_up(const char *address)
{
    static bool loaded;
    struct error err = {"NVML has no such counter for this GPU"};
    nvml_device handle;
    unsigned long long energy;
    loaded = loaded || nvml_load(&nvml, &err);
    if (loaded && nvml.energy_mj && nvml.device_at(address, &handle) == 0 &&
        nvml.energy_mj(handle, &energy) == 0)
        return handle;
    record_notice(SEVERITY_INFO, "energy was not recorded: %s", err.text);
    return NULL;
}

static bool read_counters(void)
{
    for (struct gpu *gpu = gpus; window_is_open() && gpu < gpus + MOST_DEVICES; gpu++) {
        unsigned long long energy;
        if (gpu->used && !gpu->tried) {
            gpu->tried = true;
            gpu->handle = look_up(gpu->address);
        }
        if (!gpu->handle || nvml.energy_mj(gpu->handle, &energy) != 0)
            continue;
        struct level_row row = {timebase_now(), gpu - gpus, record_string(ENERGY_LEVEL),
                                (double)energy / 1000};
        record_row(ROW_LEVEL, &row);
    }
    return true;
}

static struct worker worker = {.name = "warpspy-energy", .period_ns = PERIOD_NS, .work = read_counters};

static void find_gpus(void)
{
    int count = 0, active;
    unsigned flags;
    if (!window_is_open() || agent.driver.cuDeviceGetCount(&count) != CUDA_SUCCESS)
        return;
    for (int device = 0; device < count && device < MOST_DEVICES; device++) {
        struct gpu *gpu = &gpus[device];
        if (!gpu->used && agent.driver.cuDevicePrimaryCtxGetState(device, &flags, &active) == CUDA_SUCCESS &&
            active &&
            agent.driver.cuDeviceGetPCIBusId(gpu->address, sizeof gpu->address, device) == CUDA_SUCCESS) {
            gpu->used = true;
            worker_wake(&worker);
        }
    }
}

static bool start(void)
{
    if (!agent.settings.ops || !agent.driver.cuDevicePrimaryCtxGetState ||
        !agent.driver.cuDeviceGetPCIBusId || !worker_stop(&worker, 0))
        return false;
    for (size_t i = 0; i < MOST_DEVICES; i++)
        gpus[i].tried = false;
    return worker_start(&worker);
}

/* Not for long: after an attach, the program's threads are held meanwhile. */
static void stop(void)
{
    worker_stop(&worker, agent_exiting() ? NS_PER_S : 10 * NS_PER_MS);
}

static void finished(UNUSED const char *recording)
{
    worker_stop(&worker, 0);
}

static void forked(void)
{
    worker_forget(&worker);
}

const struct feature feature_energy = {.any_engine = true,
                                       .start = start,
                                       .tick = find_gpus,
                                       .stop = stop,
                                       .finished = finished,
                                       .forked = forked};
