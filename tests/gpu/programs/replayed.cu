/* `replayed MODE` replays a graph of 200 `node` kernels, a memset and a copy, and checks what they counted.
 *
 *   timed        1,000 times, with a wait after each. Prints the mean nanoseconds of a replay, by events
 *   threads      2,000 times, while three threads launch 3,000 `beside` kernels and 300 memsets each
 *   blocked      3,000 times behind a kernel that only another thread's launch, `release`, can end
 *   copying      100 times, while another thread's copy to pageable memory waits for a later `release`
 *   crowded      with a last node that waits for `release`, on each of 24 streams. Prints how often in vain
 *   late         never. A kernel waits for `release` on the last of 24 streams that are made after its launch
 *   serving      from printing "ready" until stdin ends, then prints "right". A line makes it capture anew
 *   changed      300 times each: as it is, with `other` first, without its second node, and as at first
 *   reset        300 times, then resets the device with them queued, and does the same again
 *   conditional  a loop that runs its `node` 1 to 4 times, 400 times over: 1,000 in all */
#include "common.cuh"

#include <poll.h>
#include <thread>
#include <vector>

enum { NODES = 200 };

__device__ int nodes_run, others_run;
__device__ volatile int released;

__global__ void node()
{
    gpu_spin(2000);
    nodes_run++;
}

__global__ void other()
{
    others_run++;
}

__global__ void beside()
{
    atomicAdd(&others_run, 1);
}

__global__ void hold(long long most_ns)
{
    for (long long start = gpu_now(); !released && gpu_now() - start < most_ns;) {
    }
    others_run = released;
}

__global__ void release(int value)
{
    released = value;
}

__global__ void count_down(cudaGraphConditionalHandle handle)
{
    static __device__ int launches, turns;
    bool again = turns++ < launches % 4;
    if (!again)
        turns = 0, launches++;
    cudaGraphSetConditional(handle, again);
}

static cudaStream_t stream;
static cudaGraph_t graph;
static cudaGraphExec_t ready;
static char *memory;

static cudaStream_t new_stream()
{
    cudaStream_t made;
    CHECK(cudaStreamCreateWithFlags(&made, cudaStreamNonBlocking));
    return made;
}

static void capture(bool holding = false)
{
    stream = new_stream();
    CHECK(cudaMalloc(&memory, 4096));
    CHECK(cudaStreamBeginCapture(stream, cudaStreamCaptureModeGlobal));
    for (int i = 0; i < NODES; i++)
        node<<<1, 1, 0, stream>>>();
    CHECK(cudaMemsetAsync(memory, 0, 1024, stream));
    CHECK(cudaMemcpyAsync(memory + 1024, memory, 1024, cudaMemcpyDeviceToDevice, stream));
    if (holding)
        hold<<<1, 1, 0, stream>>>(100000000);
    CHECK(cudaStreamEndCapture(stream, &graph));
    CHECK(cudaGraphInstantiate(&ready, graph));
}

static void replay(int count)
{
    while (count--)
        CHECK(cudaGraphLaunch(ready, stream));
}

static bool counted(int nodes, int others)
{
    int found[2];
    CHECK(cudaDeviceSynchronize());
    CHECK(cudaMemcpyFromSymbol(&found[0], nodes_run, sizeof(int)));
    CHECK(cudaMemcpyFromSymbol(&found[1], others_run, sizeof(int)));
    return found[0] == nodes && found[1] == others;
}

static bool timed()
{
    cudaEvent_t start, end;
    CHECK(cudaEventCreate(&start));
    CHECK(cudaEventCreate(&end));
    double total_ms = 0;
    for (int i = 0; i < 1000; i++) {
        float ms;
        CHECK(cudaEventRecord(start, stream));
        replay(1);
        CHECK(cudaEventRecord(end, stream));
        CHECK(cudaEventSynchronize(end));
        CHECK(cudaEventElapsedTime(&ms, start, end));
        total_ms += ms;
    }
    printf("%.0f\n", total_ms * 1000);
    return counted(1000 * NODES, 0);
}

static void launch_beside(unsigned seed)
{
    cudaStream_t own = new_stream();
    for (int i = 0; i < 3000; i++) {
        beside<<<1, 1, 0, own>>>();
        if (i % 10 == 0)
            CHECK(cudaMemsetAsync(memory + 2048, 0, 64, own));
        usleep(rand_r(&seed) % 400);
    }
}

static bool threads()
{
    std::vector<std::thread> others;
    for (unsigned seed = 0; seed < 3; seed++)
        others.emplace_back(launch_beside, seed);
    for (int i = 0; i < 500; i++) {
        replay(4);
        CHECK(cudaStreamSynchronize(stream));
    }
    for (std::thread &thread : others)
        thread.join();
    return counted(2000 * NODES, 9000);
}

static bool blocked()
{
    cudaStream_t own = new_stream();
    release<<<1, 1, 0, own>>>(0); /* Loading a kernel would wait for `hold`. */
    replay(100);
    CHECK(cudaDeviceSynchronize());
    hold<<<1, 1, 0, stream>>>(8000000000);
    std::thread releaser([own] {
        usleep(700000);
        release<<<1, 1, 0, own>>>(1);
    });
    replay(2900);
    releaser.join();
    return counted(3000 * NODES, 1);
}

static bool copying()
{
    cudaStream_t own = new_stream();
    release<<<1, 1, 0, stream>>>(0);
    replay(1);
    CHECK(cudaDeviceSynchronize());
    hold<<<1, 1, 0, own>>>(3000000000);
    std::thread copier([own] {
        char pageable;
        CHECK(cudaMemcpyAsync(&pageable, memory, 1, cudaMemcpyDeviceToHost, own));
    });
    usleep(100000);
    replay(99);
    release<<<1, 1, 0, stream>>>(1);
    copier.join();
    return counted(100 * NODES, 1);
}

static bool crowded()
{
    capture(true);
    release<<<1, 1, 0, stream>>>(1);
    replay(200);
    int stalls = 0;
    for (int i = 1; i <= 24; i++) {
        cudaStream_t own = new_stream();
        release<<<1, 1, 0, stream>>>(0);
        CHECK(cudaDeviceSynchronize());
        replay(1);
        release<<<1, 1, 0, own>>>(1);
        stalls += !counted((200 + i) * NODES, 1);
    }
    printf("%d\n", stalls);
    return true;
}

static bool late()
{
    release<<<1, 1, 0, stream>>>(0);
    CHECK(cudaDeviceSynchronize());
    hold<<<1, 1, 0, stream>>>(1000000000);
    for (int i = 1; i <= 24; i++) {
        cudaStream_t own = new_stream();
        release<<<1, 1, 0, own>>>(i == 24);
        CHECK(cudaStreamSynchronize(own));
    }
    printf("%d\n", !counted(0, 1));
    return true;
}

static void serve(int *replays, int least)
{
    for (pollfd input = {0, POLLIN}; least-- > 0 || poll(&input, 1, 0) <= 0; ++*replays) {
        replay(1);
        CHECK(cudaStreamSynchronize(stream));
    }
}

static bool serving()
{
    int replays = 0;
    release<<<1, 1, 0, stream>>>(1);
    dprintf(1, "ready\n");
    serve(&replays, 0);
    for (char line; read(0, &line, 1) == 1; serve(&replays, 100)) {
        capture(true);
        dprintf(1, "%d 0 0\n", replays);
    }
    replay(100);
    return counted((replays + 100) * NODES, 1) && puts("right");
}

static bool changed()
{
    cudaGraphNode_t first, second;
    size_t one = 1;
    CHECK(cudaGraphGetRootNodes(graph, &first, &one));
    CHECK(cudaGraphNodeGetDependentNodes(first, &second, NULL, &one));
    replay(300);
    cudaKernelNodeParams swapped = {(void *)other, 1, 1};
    CHECK(cudaGraphExecKernelNodeSetParams(ready, first, &swapped));
    replay(300);
    CHECK(cudaGraphNodeSetEnabled(ready, second, 0));
    replay(300);
    cudaGraphExecUpdateResultInfo result;
    CHECK(cudaGraphNodeSetEnabled(ready, second, 1));
    CHECK(cudaGraphExecUpdate(ready, graph, &result));
    replay(300);
    return counted(300 * (4 * NODES - 3), 600);
}

static bool reset()
{
    replay(300);
    CHECK(cudaDeviceReset());
    capture();
    replay(300);
    return counted(300 * NODES, 0);
}

static bool conditional()
{
    cudaGraph_t outer;
    cudaGraphNode_t loop;
    cudaGraphNodeParams params = {cudaGraphNodeTypeConditional};
    CHECK(cudaGraphCreate(&outer, 0));
    CHECK(cudaGraphConditionalHandleCreate(&params.conditional.handle, outer, 1, cudaGraphCondAssignDefault));
    params.conditional.type = cudaGraphCondTypeWhile;
    params.conditional.size = 1;
    CHECK(cudaGraphAddNode(&loop, outer, NULL, NULL, 0, &params));
    CHECK(cudaStreamBeginCaptureToGraph(stream, params.conditional.phGraph_out[0], NULL, NULL, 0,
                                        cudaStreamCaptureModeGlobal));
    node<<<1, 1, 0, stream>>>();
    count_down<<<1, 1, 0, stream>>>(params.conditional.handle);
    CHECK(cudaStreamEndCapture(stream, NULL));
    CHECK(cudaGraphInstantiate(&ready, outer));
    replay(400);
    return counted(1000, 0);
}

int main(int argc, char **argv)
{
    static const struct {
        const char *name;
        bool (*run)();
    } modes[] = {{"timed", timed},     {"threads", threads},
                 {"blocked", blocked}, {"copying", copying},
                 {"crowded", crowded}, {"late", late},
                 {"serving", serving}, {"changed", changed},
                 {"reset", reset},     {"conditional", conditional}};
    for (const auto &mode : modes) {
        if (argc == 2 && strcmp(argv[1], mode.name) == 0) {
            capture();
            return mode.run() ? 0 : 1;
        }
    }
    return 2;
}
