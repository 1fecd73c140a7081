#include "agent/frameworks/tensors.h"

#include "agent/agent.h"
#include "agent/session/imports.h"
#include "agent/session/thread.h"
#include "agent/session/window.h"
#include "agent/stacks/stacks.h"
#include "cuda/library.h"

#include <errno.h>

#define ALLOCATOR "libc10_cuda.so"
#define REPORT_FAILURE "_ZN3c1027reportOutOfMemoryToProfilerElmmNS_6DeviceE"
#define REPORT_BLOCK "_ZN3c1027reportMemoryUsageToProfilerEPvlmmNS_6DeviceE"
#define DEVICE_IS_CUDA 1

/* A c10::Device comes in a register: its type in the lowest byte, and its index in the next. */
static struct {
    void (*failure)(int64_t bytes, int64_t allocated, int64_t reserved, uint64_t device);
    void (*block)(void *address, int64_t bytes, int64_t allocated, int64_t reserved, uint64_t device);
} report;

static size_t swapped; /* How many of the two. */

/* The allocator's lock may be held, so nothing here waits. */
static void note(struct tensor_row row, uint64_t device)
{
    int host_errno = errno;
    struct thread *thread = (uint8_t)device == DEVICE_IS_CUDA && window_is_open() ? thread_self() : NULL;
    if (thread) {
        row.time = quick_clock_read(&thread->clock);
        row.device = (uint8_t)(device >> 8);
        row.stack = row.action != TENSOR_RELEASE && agent.settings.stacks ? stacks_here() : 0;
        record_row(ROW_TENSOR, &row);
    }
    errno = host_errno;
}

static void on_failure(int64_t bytes, int64_t allocated, int64_t reserved, uint64_t device)
{
    note((struct tensor_row){0, TENSOR_FAILURE, UNKNOWN, bytes, 0, 0, allocated, reserved}, device);
    report.failure(bytes, allocated, reserved, device);
}

static void on_block(void *address, int64_t bytes, int64_t allocated, int64_t reserved, uint64_t device)
{
    note((struct tensor_row){0, bytes < 0 ? TENSOR_RELEASE : TENSOR_ALLOCATE, (int64_t)(uintptr_t)address,
                             max64(bytes, -bytes), 0, 0, allocated, reserved},
         device);
    report.block(address, bytes, allocated, reserved, device);
}

static size_t swap(bool back)
{
    const struct import imports[] = {
        {REPORT_FAILURE, (void (*)(void))report.failure, (void (*)(void))on_failure},
        {REPORT_BLOCK, (void (*)(void))report.block, (void (*)(void))on_block}};
    size_t done = 0;
    for (size_t i = 0; i < swapped; i++)
        done += imports_swap(ALLOCATOR, &imports[i], back);
    return done;
}

bool tensors_allocator_is_loaded(void)
{
    char path[PATH_MAX];
    return library_find_mapped(ALLOCATOR, path);
}

bool tensors_start(bool blocks)
{
    static const struct library_symbol symbols[] = {{REPORT_FAILURE, true}, {REPORT_BLOCK, true}};
    struct error err;
    void *library = library_hold(ALLOCATOR) ? library_hold("libc10.so") : NULL;
    if (!library || (!report.block && !library_bind(library, symbols, COUNT_OF(symbols), &report, &err)))
        return false;
    swapped = blocks ? 2 : 1;
    return swap(false) == swapped;
}

void tensors_stop(void)
{
    swap(true);
    swapped = 0;
}
