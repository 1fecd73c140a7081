/* `deaths HOW [stuck]` runs `finished` 1,000 times waits for the last, and dies at once.
 *
 * HOW is kill, segv, _exit, trap (in the kernel `faulting`), hang (waits for the GPU), or wait (prints its
 * pid, for another to kill it). With `stuck`, the kernel `stuck` and 5 `queued` behind it are still on the
 * GPU at that time. */
#include "common.cuh"

#include <signal.h>
#include <unistd.h>

__global__ void finished()
{
}

__global__ void stuck(long long ns)
{
    gpu_spin(ns);
}

__global__ void queued()
{
}

__global__ void faulting()
{
    __trap();
}

int main(int argc, char **argv)
{
    const char *how = argc > 1 ? argv[1] : "kill";
    cudaEvent_t done;
    cudaFuncAttributes unused;
    CHECK(cudaEventCreate(&done));
    CHECK(cudaFuncGetAttributes(&unused, stuck)); /* Loading a kernel later would wait for the GPU. */
    CHECK(cudaFuncGetAttributes(&unused, queued));
    for (int i = 0; i < 1000; i++)
        finished<<<1, 32>>>();
    CHECK(cudaEventRecord(done));
    if (argc > 2) {
        stuck<<<1, 1>>>(strcmp(how, "hang") == 0 ? 6000000000 : 3000000000);
        for (int i = 0; i < 5; i++)
            queued<<<1, 32>>>();
    }
    CHECK(cudaEventSynchronize(done));

    if (strcmp(how, "kill") == 0)
        raise(SIGKILL);
    if (strcmp(how, "segv") == 0)
        *(volatile int *)NULL = 0;
    if (strcmp(how, "_exit") == 0)
        _exit(3);
    if (strcmp(how, "hang") == 0)
        CHECK(cudaDeviceSynchronize());
    if (strcmp(how, "trap") == 0) {
        faulting<<<1, 1>>>();
        CHECK(cudaDeviceSynchronize());
    }
    printf("%d\n", getpid());
    fflush(stdout);
    sleep(2);
}
