/* What timing with events could spoil. It speaks as steady.cu does, checks its own results, and after "right"
 * prints how often each kernel ran, as JSON. With ROUNDS, it does that many and ends.
 *
 *   hazards captures|dependent|per_thread|unload|reset|fork|meeting|copies [ROUNDS] */
// nvcc: --default-stream per-thread
#include "common.cuh"

#include <atomic>
#include <map>
#include <mutex>
#include <string>
#include <sys/wait.h>
#include <thread>
#include <vector>

#define EXPECT(condition) check((condition) ? cudaSuccess : cudaErrorAssert, #condition)

static std::atomic<bool> done;
static std::atomic<long> rounds;
static long least_rounds;
static std::map<std::string, long> ran;
static std::mutex ran_lock;

__global__ void add(unsigned *sum, unsigned step)
{
    atomicAdd(sum, step);
}

__global__ void add_in_graph(unsigned *sum)
{
    atomicAdd(sum, 1);
}

/* Lets the next one start early, which must then wait for this one's result. */
__global__ void chained(unsigned *value)
{
#if __CUDA_ARCH__ >= 900
    cudaTriggerProgrammaticLaunchCompletion();
    cudaGridDependencySynchronize();
#endif
    unsigned old = *value;
    gpu_spin(2000);
    *value = 3 * old + 1;
}

/* Ends as soon as `count` of them are running at once, or gives up. */
__global__ void meet(volatile unsigned *arrived, unsigned count, unsigned *missed)
{
    atomicAdd((unsigned *)arrived, 1);
    for (long long start = gpu_now(); *arrived < count;)
        if (gpu_now() - start > 1000000000) {
            *missed = 1;
            return;
        }
}

static void count(const std::string &kernel, long times)
{
    std::lock_guard<std::mutex> held(ran_lock);
    ran[kernel] += times;
}

static bool another_round(long &own)
{
    rounds++;
    return own++ < least_rounds || !done;
}

/* Its own calls that wait are made in relaxed mode, and all others in the usual one. */
struct relaxed {
    cudaStreamCaptureMode mode = cudaStreamCaptureModeRelaxed;
    relaxed()
    {
        CHECK(cudaThreadExchangeStreamCaptureMode(&mode));
    }
    ~relaxed()
    {
        CHECK(cudaThreadExchangeStreamCaptureMode(&mode));
    }
};

struct counter {
    cudaStream_t stream;
    unsigned *sum, expected = 0;

    explicit counter(cudaStream_t stream) : stream(stream)
    {
        relaxed meanwhile;
        CHECK(cudaMalloc(&sum, 2 * sizeof *sum));
        CHECK(cudaMemsetAsync(sum, 0, 2 * sizeof *sum, stream));
    }

    void launch(int times)
    {
        for (int i = 0; i < times; i++) {
            add<<<1, 1, 0, stream>>>(sum, i);
            expected += i;
        }
        count("add", times);
    }

    void verify()
    {
        relaxed meanwhile;
        unsigned found;
        CHECK(cudaMemcpyAsync(&found, sum, sizeof found, cudaMemcpyDeviceToHost, stream));
        CHECK(cudaStreamSynchronize(stream));
        CHECK(cudaGetLastError());
        EXPECT(found == expected);
    }
};

static cudaStream_t new_stream()
{
    cudaStream_t stream;
    CHECK(cudaStreamCreateWithFlags(&stream, cudaStreamNonBlocking));
    return stream;
}

static void on_threads(int threads, void (*work)(int number))
{
    std::vector<std::thread> all;
    for (int number = 0; number < threads; number++)
        all.emplace_back(work, number);
    for (std::thread &each : all)
        each.join();
}

/* Each capture draws in a second stream that has just been in ordinary use, and must hold its own nodes
 * alone. */
static void capture_in_mode(int mode)
{
    counter own(new_stream()), side(new_stream());
    cudaEvent_t event;
    CHECK(cudaEventCreateWithFlags(&event, cudaEventDisableTiming));
    for (long round = 0; another_round(round);) {
        cudaGraph_t graph;
        cudaGraphExec_t ready;
        size_t nodes;
        own.launch(40);
        side.launch(40);
        CHECK(cudaStreamBeginCapture(own.stream, (cudaStreamCaptureMode)(mode % 3)));
        side.launch(3);
        CHECK(cudaEventRecord(event, own.stream));
        CHECK(cudaStreamWaitEvent(side.stream, event));
        for (int i = 0; i < 40; i++) {
            add_in_graph<<<1, 1, 0, own.stream>>>(own.sum);
            add_in_graph<<<1, 1, 0, side.stream>>>(own.sum);
        }
        usleep(round % 8 ? 0 : 15000);
        CHECK(cudaEventRecord(event, side.stream));
        CHECK(cudaStreamWaitEvent(own.stream, event));
        CHECK(cudaStreamEndCapture(own.stream, &graph));
        CHECK(cudaGraphGetNodes(graph, NULL, &nodes));
        EXPECT(nodes == 80);
        {
            relaxed meanwhile;
            CHECK(cudaGraphInstantiate(&ready, graph));
        }
        CHECK(cudaGraphLaunch(ready, own.stream));
        own.expected += 80;
        count("add_in_graph", 80);
        own.verify();
        side.verify();
        relaxed meanwhile;
        CHECK(cudaGraphExecDestroy(ready));
        CHECK(cudaGraphDestroy(graph));
    }
}

static void captures()
{
    on_threads(6, capture_in_mode);
}

static void dependent()
{
    counter own(new_stream());
    cudaLaunchAttribute early = {cudaLaunchAttributeProgrammaticStreamSerialization};
    early.val.programmaticStreamSerializationAllowed = 1;
    cudaLaunchConfig_t config = {1, 1, 0, own.stream, &early, 1};
    for (long round = 0; another_round(round); own.verify()) {
        for (int i = 0; i < 200; i++, own.expected = 3 * own.expected + 1)
            CHECK(cudaLaunchKernelEx(&config, chained, own.sum));
        count("chained", 200);
    }
}

/* Threads come and go, each with its own default stream. */
static void per_thread()
{
    for (long round = 0; another_round(round);)
        on_threads(4, [](int) {
            counter own(0);
            own.launch(100);
            own.verify();
            CHECK(cudaFree(own.sum));
        });
}

/* Each round loads one of three kernels, whose handle is then likely to be the last one's. */
static void unload()
{
    counter own(new_stream());
    for (long round = 0; another_round(round); own.verify()) {
        std::string name = "loaded" + std::to_string(round % 3);
        std::string code = ".version 7.0\n.target sm_75\n.address_size 64\n.visible .entry " + name +
                           "(.param .u64 sum)\n{\n.reg .u64 %p;\nld.param.u64 %p, [sum];\n"
                           "red.add.u32 [%p], 1;\nret;\n}\n";
        cudaLibrary_t library;
        cudaKernel_t kernel;
        void *arguments[] = {&own.sum};
        CHECK(cudaLibraryLoadData(&library, code.c_str(), NULL, NULL, 0, NULL, NULL, 0));
        CHECK(cudaLibraryGetKernel(&kernel, library, name.c_str()));
        for (int i = 0; i < 50; i++, own.expected++)
            CHECK(cudaLaunchKernel((void *)kernel, 1, 1, arguments, 0, own.stream));
        count(name, 50);
        own.verify();
        CHECK(cudaLibraryUnload(library));
    }
}

static void reset()
{
    for (long round = 0; another_round(round);) {
        counter own(round % 2 ? new_stream() : cudaStreamLegacy);
        own.launch(100);
        own.verify();
        own.launch(100);
        CHECK(cudaDeviceReset());
    }
}

static void forks()
{
    counter own(new_stream());
    for (long round = 0; another_round(round); own.verify()) {
        int status;
        own.launch(100);
        if (fork() == 0)
            _exit(cudaStreamSynchronize(own.stream) == cudaSuccess);
        own.launch(100);
        EXPECT(wait(&status) > 0 && status == 0);
    }
}

/* Kernels on several streams that end only if all run at once. */
static void meeting()
{
    const int guests = 24;
    counter own(new_stream());
    std::vector<cudaStream_t> streams;
    for (int i = 0; i < guests; i++)
        streams.push_back(new_stream());
    own.verify();
    for (long round = 0; another_round(round); own.verify()) {
        for (cudaStream_t stream : streams)
            meet<<<1, 1, 0, stream>>>(own.sum + 1, guests * round, own.sum);
        count("meet", guests);
        CHECK(cudaDeviceSynchronize());
    }
}

/* One of each kind of copy, memset and allocation. */
static void copies()
{
    const size_t size = 1 << 16;
    std::vector<char> pageable(size);
    cudaStream_t stream = new_stream();
    cudaChannelFormatDesc format = cudaCreateChannelDesc<float>();
    for (long round = 0; another_round(round);) {
        char *device, *pitched, *pinned, *pooled;
        size_t pitch;
        cudaArray_t array;
        CHECK(cudaMalloc(&device, 2 * size));
        CHECK(cudaMallocPitch(&pitched, &pitch, 100, 30));
        CHECK(cudaMallocHost(&pinned, size));
        CHECK(cudaMallocAsync(&pooled, size, stream));
        CHECK(cudaMallocArray(&array, &format, 16, 16));
        CHECK(cudaMemset(device, 1, size));
        CHECK(cudaMemset2D(pitched, pitch, 2, 100, 30));
        CHECK(cudaMemcpy(device + size, device, size, cudaMemcpyDeviceToDevice));
        CHECK(cudaMemcpy(pinned, device + size, 1000, cudaMemcpyDefault));
        CHECK(cudaMemcpy(pageable.data(), pinned, 1000, cudaMemcpyDefault));
        EXPECT(pageable[999] == 1);
        CHECK(cudaMemcpy(device, pageable.data(), 0, cudaMemcpyHostToDevice));
        CHECK(cudaMemcpy2D(pageable.data(), 100, pitched, pitch, 100, 30, cudaMemcpyDeviceToHost));
        CHECK(cudaMemcpy2DToArray(array, 0, 0, pageable.data(), 64, 64, 16, cudaMemcpyHostToDevice));
        CHECK(cudaMemcpy2DFromArray(device, 64, array, 0, 0, 64, 16, cudaMemcpyDeviceToDevice));
        CHECK(cudaDeviceSynchronize());
        CHECK(cudaMemsetAsync(pooled, 3, 500, stream));
        CHECK(cudaMemcpyAsync(pooled + 500, pinned, 700, cudaMemcpyHostToDevice, stream));
        CHECK(cudaMemcpyPeerAsync(device, 0, pooled, 0, 300, stream));
        void *targets[] = {device + 1024, device + 4096}, *sources[] = {pinned, pinned + 512};
        size_t sizes[] = {128, 256}, first = 0;
        cudaMemcpyAttributes order = {cudaMemcpySrcAccessOrderStream};
        CHECK(cudaMemcpyBatchAsync(targets, sources, sizes, 2, &order, &first, 1, stream));
        CHECK(cudaMemcpyAsync(pageable.data(), pooled, 1200, cudaMemcpyDeviceToHost, stream));
        CHECK(cudaFreeAsync(pooled, stream));
        CHECK(cudaStreamSynchronize(stream));
        EXPECT(pageable[499] == 3 && pageable[500] == 1);
        CHECK(cudaFreeArray(array));
        CHECK(cudaFreeHost(pinned));
        CHECK(cudaFree(pitched));
        CHECK(cudaFree(device));
    }
}

int main(int argc, char **argv)
{
    const std::map<std::string, void (*)()> modes = {
        {"captures", captures}, {"dependent", dependent}, {"per_thread", per_thread}, {"unload", unload},
        {"reset", reset},       {"fork", forks},          {"meeting", meeting},       {"copies", copies}};
    least_rounds = argc > 2 ? atol(argv[2]) : 1;
    done = argc > 2;
    std::thread worker(modes.at(argv[1]));
    while (rounds < 2)
        usleep(1000);
    setvbuf(stdout, NULL, _IOLBF, 0);
    puts("ready");
    for (char line[16]; !done && fgets(line, sizeof line, stdin);)
        printf("%ld %ld 0\n", rounds.load(), resident_bytes());
    done = true;
    worker.join();
    printf("right\n{");
    for (const auto &each : ran)
        printf("%s\"%s\": %ld", each.first == ran.begin()->first ? "" : ", ", each.first.c_str(),
               each.second);
    puts("}");
}
