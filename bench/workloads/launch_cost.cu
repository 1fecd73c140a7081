/* `launch_cost SOCKET`: warms up, connects, and on each turn replies with the nanoseconds that an empty
 * launch, a graph node and an NVTX range take. `launch_cost trivial` launches one kernel. `launch_cost
 * windows` prints pairs: a launch's nanoseconds with the profiler stopped, and started. `launch_cost long`
 * launches ten million, and prints its resident bytes after each million. */
#include "common.cuh"

#include <cuda_profiler_api.h>
#include <initializer_list>
#include <nvtx3/nvToolsExt.h>
#include <sys/socket.h>
#include <sys/un.h>
#include <time.h>
#include <unistd.h>

enum { LAUNCHES = 20000, GRAPH_LAUNCHES = 500, NODES = 100, RANGES = 100000 };

__global__ void empty()
{
}

static cudaGraphExec_t graph;
static cudaStream_t stream;

static void launch()
{
    empty<<<1, 1, 0, stream>>>();
}

static void launch_graph()
{
    CHECK(cudaGraphLaunch(graph, stream));
}

static void range()
{
    nvtxRangePushA("range");
    nvtxRangePop();
}

/* Nanoseconds for each repeat, with the wait for the GPU. */
static double measure(void (*action)(), int repeats)
{
    timespec start, end;
    clock_gettime(CLOCK_MONOTONIC, &start);
    for (int i = 0; i < repeats; i++)
        action();
    CHECK(cudaStreamSynchronize(stream));
    clock_gettime(CLOCK_MONOTONIC, &end);
    return ((end.tv_sec - start.tv_sec) * 1e9 + (end.tv_nsec - start.tv_nsec)) / repeats;
}

static double measure_warm(void (*action)(), int repeats)
{
    measure(action, repeats / 10);
    return measure(action, repeats);
}

static int take_turns(const char *path)
{
    cudaGraph_t captured;
    CHECK(cudaStreamCreate(&stream));
    CHECK(cudaStreamBeginCapture(stream, cudaStreamCaptureModeGlobal));
    for (int i = 0; i < NODES; i++)
        launch();
    CHECK(cudaStreamEndCapture(stream, &captured));
    CHECK(cudaGraphInstantiate(&graph, captured));

    sockaddr_un address = {AF_UNIX};
    snprintf(address.sun_path, sizeof address.sun_path, "%s", path);
    int harness = socket(AF_UNIX, SOCK_STREAM, 0);
    char turn;
    if (connect(harness, (sockaddr *)&address, sizeof address) != 0)
        return 1;
    while (read(harness, &turn, 1) == 1) {
        double per_launch = measure_warm(launch, LAUNCHES);
        double per_node = measure_warm(launch_graph, GRAPH_LAUNCHES) / NODES;
        double per_range = measure_warm(range, RANGES);
        dprintf(harness, "{\"launch\": %f, \"node\": %f, \"range\": %f}\n", per_launch, per_node, per_range);
    }
    return 0;
}

static int switch_windows()
{
    CHECK(cudaStreamCreate(&stream));
    for (int round = 0; round < 50; round++) {
        double ns[2];
        for (int open : {round % 2, 1 - round % 2}) {
            CHECK(open ? cudaProfilerStart() : cudaProfilerStop());
            ns[open] = measure_warm(launch, LAUNCHES / 4);
        }
        printf("%f %f\n", ns[0], ns[1]);
    }
    return 0;
}

int main(int argc, char **argv)
{
    if (argc != 2)
        return 2;
    if (strcmp(argv[1], "trivial") == 0) {
        measure(launch, 1);
        return 0;
    }
    if (strcmp(argv[1], "windows") == 0)
        return switch_windows();
    if (strcmp(argv[1], "long") != 0)
        return take_turns(argv[1]);
    for (int million = 0; million < 10; million++) {
        measure(launch, 1000000);
        printf("%ld\n", resident_bytes());
    }
}
