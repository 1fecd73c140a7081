/* Stands in for the GPU's half of PyTorch, beside a real PyTorch that works on the CPU: chosen operators
 * launch a kernel, and tensors are reported as the caching allocator reports them. See tests/torching.py. */
#include "standin.h"

#include <nvtx3/nvToolsExt.h>
#include <stdio.h>
#include <string.h>

#define REPORT_BLOCK "_ZN3c1027reportMemoryUsageToProfilerEPvlmmNS_6DeviceE"
#define REPORT_FAILURE "_ZN3c1027reportOutOfMemoryToProfilerElmmNS_6DeviceE"
#define EXPORTED __attribute__((visibility("default")))

struct device {
    int8_t type, index;
};

struct observer {
    void *start;
    void (*end)(const void *record, void *context);
    double probability;
    bool scopes[10], flags[3];
};

void report_block(void *address, int64_t bytes, size_t allocated, size_t reserved,
                  struct device device) __asm__(REPORT_BLOCK);
void report_failure(int64_t bytes, size_t allocated, size_t reserved,
                    struct device device) __asm__(REPORT_FAILURE);
__asm__(".type " REPORT_BLOCK ", @function\n.type " REPORT_FAILURE ", @function");

EXPORTED uint64_t launch_in(uint64_t (*add_observer)(struct observer), const char *(*name)(const void *),
                            const char *names);
EXPORTED void launch_on(CUcontext context, CUstream stream);
EXPORTED void launch(void);
EXPORTED int push(const char *name);
EXPORTED int pop(void);
EXPORTED void *import_of(int failure);
EXPORTED void report(void *address, int64_t bytes, size_t allocated, size_t reserved, int device);

static const char *(*name_of)(const void *record);
static char chosen[4096];
static CUcontext current_context;
static CUstream current_stream;

void launch(void)
{
    static struct CUfunc_st kernel = {"kernel", 100};
    cuCtxSetCurrent(current_context);
    cuLaunchKernel(&kernel, 1, 1, 1, 1, 1, 1, 0, current_stream, NULL, NULL);
}

static void on_end(const void *record, UNUSED void *context)
{
    char word[256];
    snprintf(word, sizeof word, " %s ", name_of(record));
    if (current_context && strstr(chosen, word))
        launch();
}

/* Observers are called in the order that they were added, so this one ends inside the agent's. */
uint64_t launch_in(uint64_t (*add_observer)(struct observer), const char *(*name)(const void *),
                   const char *names)
{
    name_of = name;
    snprintf(chosen, sizeof chosen, " %s ", names);
    return add_observer((struct observer){NULL, on_end, 1, {true}});
}

void launch_on(CUcontext context, CUstream stream)
{
    current_context = context;
    current_stream = stream;
}

/* Without an address, it is a failure. */
void report(void *address, int64_t bytes, size_t allocated, size_t reserved, int device)
{
    if (address)
        report_block(address, bytes, allocated, reserved, (struct device){1, (int8_t)device});
    else
        report_failure(bytes, allocated, reserved, (struct device){1, (int8_t)device});
}

int push(const char *name)
{
    return nvtxRangePushA(name);
}

int pop(void)
{
    return nvtxRangePop();
}

/* Where its calls of each report now go. */
void *import_of(int failure)
{
    return failure ? (void *)report_failure : (void *)report_block;
}
