/* Prints, as JSON, the nanoseconds that a small all-reduce takes to issue. The argument is the number of
 * ranks: the stand-in imagines the others, and a real NCCL must be given 1, for which it moves nothing. */
#include "nccl/nccl.h"

#include <dlfcn.h>
#include <stdio.h>
#include <stdlib.h>

#define CALLS 200
#define BURSTS 151
#define FLOAT32 7
#define CUDA(name) ((__typeof__(name) *)dlsym(driver, QUOTE(name)))
#define QUOTE(name) #name

enum way { PLAIN, IN_GROUP, BY_DLSYM };

static void *driver, *buffer;
static comm_t comm;

static int by_value(const void *a, const void *b)
{
    return compare64(*(const int64_t *)a, *(const int64_t *)b);
}

static int64_t median_ns(enum way way)
{
    __typeof__(ncclAllReduce) *by_dlsym = dlsym(dlopen("libnccl.so.2", RTLD_LAZY), "ncclAllReduce");
    int64_t times[BURSTS];
    int failed = 0;
    for (int burst = 0; burst < BURSTS; burst++) {
        int64_t began = clock_steady();
        for (int call = 0; call < CALLS; call++) {
            failed |= way == IN_GROUP && ncclGroupStart();
            failed |= way == BY_DLSYM ? by_dlsym(buffer, buffer, 1, FLOAT32, 0, comm, NULL)
                                      : ncclAllReduce(buffer, buffer, 1, FLOAT32, 0, comm, NULL);
            failed |= way == IN_GROUP && ncclGroupEnd();
        }
        times[burst] = (clock_steady() - began) / CALLS;
        failed |= CUDA(cuCtxSynchronize)();
        clock_sleep(2 * NS_PER_MS);
    }
    if (failed)
        exit(1);
    qsort(times, BURSTS, sizeof *times, by_value);
    return times[BURSTS / 2];
}

int main(int argc, char **argv)
{
    CUcontext context;
    unique_id id;
    if (argc != 2 || !(driver = dlopen("libcuda.so.1", RTLD_NOW)) || CUDA(cuInit)(0) ||
        CUDA(cuDevicePrimaryCtxRetain)(&context, 0) || CUDA(cuCtxSetCurrent)(context) ||
        CUDA(cuMemAlloc)((CUdeviceptr *)&buffer, 4096) || ncclGetUniqueId(&id) ||
        ncclCommInitRank(&comm, atoi(argv[1]), id, 0))
        return 1;
    long long plain = median_ns(PLAIN), grouped = median_ns(IN_GROUP), by_dlsym = median_ns(BY_DLSYM);
    printf("{\"alone\": %lld, \"in a group\": %lld, \"by dlsym\": %lld}\n", plain, grouped, by_dlsym);
    return ncclCommDestroy(comm);
}
