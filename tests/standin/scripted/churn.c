/* Launches whose names and stacks keep changing, in flat memory. */
#include "scripted/script.h"

#include <inttypes.h>
#include <nvtx3/nvToolsExt.h>
#include <stdio.h>

#define FORKS 20   /* The calls on the way to a launch spell a number of so many bits. */
#define NAMES 4096 /* A record may refer to a name for a while after its launch. */
#define APART __attribute__((noinline))

struct burst {
    CUfunction function;
    CUstream stream;
    int64_t count;
};

static volatile int returns; /* Keeps the calls from becoming jumps, or one call. */

static APART void descend(const struct burst *burst, int64_t path, int forks);

static APART void turn_left(const struct burst *burst, int64_t path, int forks)
{
    descend(burst, path, forks);
    returns++;
}

static APART void turn_right(const struct burst *burst, int64_t path, int forks)
{
    descend(burst, path, forks);
    returns--;
}

static APART void descend(const struct burst *burst, int64_t path, int forks)
{
    if (forks) {
        (path >> (forks - 1) & 1 ? turn_left : turn_right)(burst, path, forks - 1);
        return;
    }
    for (int64_t left = burst->count; left > 0; left--)
        cuLaunchKernel(burst->function, 1, 1, 1, 1, 1, 1, 0, burst->stream, NULL, NULL);
}

STEP(churn, "=COUNT: launches so many kernels, with a symbol, a range and a native stack that are all new")
{
    static struct CUfunc_st kernel;
    static char names[NAMES][32];
    static int64_t number;
    char *name = names[++number % NAMES], range[32];
    snprintf(name, sizeof *names, "kernel_%" PRId64, number);
    snprintf(range, sizeof range, "burst %" PRId64, number);
    kernel = (struct CUfunc_st){name, 100, .is_kernel = true};
    struct burst burst = {&kernel, script_stream(), step_number(step, 0, 1)};
    nvtxRangePushA(range);
    descend(&burst, number, FORKS);
    nvtxRangePop();
    cuModuleUnload(NULL);
}
