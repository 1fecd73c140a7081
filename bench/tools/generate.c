/* Writes a profile that looks like a training job's, of any size, for tests and benchmarks of reading.
 *
 * Each step copies a batch in, launches every kernel once inside NVTX ranges, and waits. With several ranks
 * the last kernel of a step is an all-reduce, which ends on all of them together. Times are jittered. */
#include "common.h"

#include "base/alloc.h"
#include "base/file.h"
#include "base/hash.h"
#include "base/text.h"
#include "format/builder.h"

#include <fcntl.h>
#include <inttypes.h>
#include <math.h>
#include <stdio.h>
#include <unistd.h>

#define FIRST_STREAM 7
#define MAX_STREAMS 64
#define BATCH_BYTES (4 << 20)
#define BATCH_NS 171000
#define CALL_NS 3500
#define HOST_GAP_NS 4000
#define IN_FLIGHT 3 /* Launches that a killed rank has no times for. */

/* clang-format off */
#define OPTIONS(X) \
    X(launches, 100000, "kernel launches of each rank") \
    X(kernels, 200, "distinct kernels, which is also the launches of a step") \
    X(streams, 1, "streams") \
    X(ranks, 1, "ranks") \
    X(hosts, 1, "hosts that the ranks are spread over") \
    X(skew, 0, "nanoseconds by which each host's clock is ahead of the one before") \
    X(stages, 0, "1 makes the hosts a pipeline's stages: they keep one pace, and share no collective") \
    X(collective, 0, "the all-reduce's name: 0 NCCL's, 1 vLLM's, 2 Transformer Engine's, 3 the program's own") \
    X(killed, 0, "percent of the ranks that end by SIGKILL, with launches in flight") \
    X(straggler, -1, "a rank whose kernels take 15% longer") \
    X(slower, 0, "percent by which the first kernel is slower") \
    X(numbered, 0, "1 puts each launch in a range with a name of its own, as PyTorch's emit_nvtx does") \
    X(graph, 0, "1 launches each step as one graph") \
    X(light, 0, "records as the light engine does, and times one launch in so many") \
    X(seed, 1, "of the jitter")
static struct {
    OPTIONS(OPTION_MEMBER)
} options;
/* clang-format on */

struct rank {
    struct builder *builder;
    int64_t number, pid, timed_launches;
    uint64_t random;
    int64_t now, correlation, launches, stream_ends[MAX_STREAMS];
    int64_t step_frame, phase_frames[3], call_names[4], *kernel_names;
};

enum call { CALL_COPY, CALL_LAUNCH, CALL_GRAPH, CALL_WAIT };

static int64_t *usual_ns, step_ns;

void out_of_memory(void)
{
    abort();
}

static bool is_collective(int64_t kernel)
{
    return options.ranks > 1 && kernel == options.kernels - 1;
}

static char *kernel_symbol(int64_t kernel)
{
    static const char *const collectives[] = {
        "_Z40ncclDevKernel_AllReduce_Sum_bf16_RING_LL24ncclDevKernelArgsStorageILm4096EE",
        "_ZN4vllm26cross_device_reduce_1stageI6__halfLi2EEEvPNS_8RankDataE",
        "_Z35userbuffers_fp16_sum_inplace_gpu_rwILi8EEviiiiii", "exchange_gradients"};
    if (is_collective(kernel))
        return must_strdup(collectives[(uint64_t)options.collective % COUNT_OF(collectives)]);
    if (kernel % 3 == 0)
        return must_asprintf("sm90_xmma_gemm_bf16bf16_bf16f32_f32_tn_n_tilesize128x%" PRId64 "x64_cublas",
                             kernel + 64);
    if (kernel % 3 == 1)
        return must_asprintf("_ZN2at6native29vectorized_elementwise_kernelILi4ENS0_13Functor%06" PRId64
                             "IfEESt5arrayIPcLm3EEEEviT0_T1_",
                             kernel);
    return must_asprintf("triton_poi_fused_add_mul_%" PRId64, kernel);
}

static void describe(struct rank *rank)
{
    struct builder *builder = rank->builder;
    char host[32];
    snprintf(host, sizeof host, "node%" PRId64, rank->number % options.hosts);
    bool ranked = options.ranks > 1;
    builder_row(builder, ROW_PROCESS,
                &(struct process_row){rank->now, rank->pid, 1, builder_string(builder, host),
                                      builder_string(builder, "generated"), 0,
                                      ranked ? rank->number : UNKNOWN, ranked ? options.ranks : UNKNOWN,
                                      ORIGIN_RUN});
    builder_row(builder, ROW_DEVICE,
                &(struct device_row){0, builder_string(builder, "Generated GPU"), 0, 9, 0, 132, 1980000,
                                     INT64_C(80) << 30, INT64_C(3352320000000), 50 << 20, 3, 64, 32, 65536,
                                     233472, 65536, 49152, 1024});
    builder_row(builder, ROW_CONTEXT, &(struct context_row){rank->now, 1, 0, FIRST_STREAM, UNKNOWN});
    builder_fact(builder, "api", "work");
    if (options.light)
        builder_fact(builder, ENGINE_FACT, ENGINE_LIGHT);
    static const char *const calls[] = {"cudaMemcpyAsync", "cudaLaunchKernel", "cudaGraphLaunch",
                                        "cudaDeviceSynchronize"};
    static const char *const phases[] = {"forward", "backward", "optimizer"};
    for (size_t i = 0; i < COUNT_OF(calls); i++)
        rank->call_names[i] = builder_string(builder, calls[i]);
    rank->step_frame = builder_range_frame(builder, 0, "step", NULL);
    for (size_t i = 0; i < COUNT_OF(phases); i++)
        rank->phase_frames[i] = builder_range_frame(builder, rank->step_frame, phases[i], NULL);
    rank->kernel_names = must_calloc((size_t)options.kernels, sizeof(int64_t));
    for (int64_t kernel = 0; kernel < options.kernels; kernel++) {
        char *symbol = kernel_symbol(kernel);
        rank->kernel_names[kernel] = builder_string(builder, symbol);
        free(symbol);
    }
}

static void add_call(struct rank *rank, enum call call, int64_t range, int64_t until)
{
    int64_t start = rank->now + jittered(&rank->random, HOST_GAP_NS);
    rank->now = max64(start, until) + jittered(&rank->random, CALL_NS);
    builder_row(rank->builder, ROW_API,
                &(struct api_row){start, rank->now, ++rank->correlation, rank->pid, rank->call_names[call],
                                  API_RUNTIME, UNKNOWN, 0, range, 0});
}

static void add_range(struct rank *rank, int64_t frame, int64_t start)
{
    builder_row(rank->builder, ROW_RANGE,
                &(struct range_row){start, rank->now, rank->pid, frame, RANGE_PUSH_POP, UNKNOWN, UNKNOWN,
                                    PAYLOAD_NONE, UNKNOWN, UNKNOWN});
}

static int64_t all_done(const struct rank *rank)
{
    int64_t time = 0;
    for (int64_t stream = 0; stream < options.streams; stream++)
        time = max64(time, rank->stream_ends[stream]);
    return time;
}

static void place_work(struct rank *rank, struct work_row *work, int64_t stream, int64_t ns, int64_t range)
{
    int64_t start = max64(rank->now + 2000, rank->stream_ends[stream] + jittered(&rank->random, 1100));
    rank->stream_ends[stream] = start + jittered(&rank->random, ns);
    *work = (struct work_row){start, rank->stream_ends[stream], rank->correlation, 0,
                              1,     FIRST_STREAM + stream,     UNKNOWN,           UNKNOWN,
                              range};
}

static void add_batch(struct rank *rank)
{
    struct copy_row copy = {.bytes = BATCH_BYTES,
                            COPY_HTOD,
                            MEMORY_PINNED,
                            MEMORY_DEVICE,
                            UNKNOWN,
                            UNKNOWN,
                            UNKNOWN,
                            UNKNOWN,
                            UNKNOWN};
    add_call(rank, CALL_COPY, rank->step_frame, 0);
    place_work(rank, (struct work_row *)&copy, 0, BATCH_NS, rank->step_frame);
    copy.flags = WORK_ASYNC;
    row_clear((struct sampling_row *)&copy.issued);
    builder_row(rank->builder, ROW_COPY, &copy);
}

static void add_kernel(struct rank *rank, int64_t number, int64_t range, int64_t step_end)
{
    int64_t stream = number % options.streams, name = rank->kernel_names[number];
    int64_t issued = rank->now;
    bool counted = options.light && !options.graph && uniform(&rank->random) * (double)options.light >= 1;
    if (!options.graph || number == 0)
        add_call(rank, options.graph ? CALL_GRAPH : CALL_LAUNCH, range, 0);
    if ((!options.graph || number == 0) && !counted) {
        builder_row(rank->builder, ROW_LAUNCH,
                    &(struct launch_row){rank->correlation, options.graph ? LAUNCH_GRAPH : LAUNCH_KERNEL,
                                         options.graph ? 0 : name, 1, FIRST_STREAM + stream, UNKNOWN, range,
                                         0});
    }
    if (rank->launches++ >= rank->timed_launches)
        return;
    struct kernel_row kernel = {.name = name,
                                1 + number * 37 % 4096,
                                1,
                                1,
                                128 << number % 3,
                                1,
                                1,
                                16 + number * 8 % 112,
                                0,
                                number % 3 ? 0 : 32768,
                                number % 3 ? 32768 : 233472,
                                0,
                                0,
                                UNKNOWN,
                                UNKNOWN,
                                NAN,
                                UNKNOWN,
                                UNKNOWN,
                                UNKNOWN,
                                UNKNOWN};
    if (is_collective(number))
        rank->stream_ends[stream] = all_done(rank);
    place_work(rank, (struct work_row *)&kernel, stream,
               usual_ns[number] * (rank->number == options.straggler ? 115 : 100) / 100, range);
    if (is_collective(number) && !options.stages)
        kernel.end = rank->stream_ends[stream] =
            max64(kernel.end, step_end + (int64_t)(uniform(&rank->random) * 4000));
    if (options.graph) {
        kernel.graph = 1;
        kernel.node = (INT64_C(1) << 32) + number;
    }
    row_clear((struct sampling_row *)&kernel.issued);
    if (options.light) {
        kernel.issued = issued;
        kernel.weight = (double)options.light;
    }
    if (counted)
        builder_row(rank->builder, ROW_COUNTED,
                    &(struct counted_row){
                        issued, kernel.correlation, name, 1, kernel.stream, range, 0,
                        counted_grid((uint32_t)kernel.grid_x, 1, 1),
                        counted_block((uint32_t)kernel.block_x, 1, 1, (uint32_t)kernel.dynamic_shared)});
    else
        builder_row(rank->builder, ROW_KERNEL, &kernel);
}

static void add_numbered(struct rank *rank, int64_t number, int64_t range, int64_t step_end)
{
    char *name = must_asprintf("aten::linear, op_id = %" PRId64 ", sizes = [[32, 512, 768], [768, 768]]",
                               rank->launches);
    int64_t start = rank->now, frame = builder_range_frame(rank->builder, range, name, NULL);
    add_kernel(rank, number, frame, step_end);
    add_range(rank, frame, start);
    free(name);
}

static void add_step(struct rank *rank, int64_t step_end)
{
    int64_t start = rank->now, number = 0;
    add_batch(rank);
    for (int64_t phase = 0; phase < 3 && rank->launches < options.launches; phase++) {
        int64_t phase_start = rank->now;
        for (; number < options.kernels * (phase + 1) / 3 && rank->launches < options.launches; number++)
            (options.numbered ? add_numbered : add_kernel)(rank, number, rank->phase_frames[phase], step_end);
        add_range(rank, rank->phase_frames[phase], phase_start);
    }
    if (rank->launches > rank->timed_launches)
        return;
    int64_t waited_from = rank->now;
    add_call(rank, CALL_WAIT, rank->step_frame, all_done(rank));
    builder_row(
        rank->builder, ROW_SYNC,
        &(struct sync_row){waited_from, rank->now, rank->correlation, SYNC_CONTEXT, 1, UNKNOWN, UNKNOWN});
    add_range(rank, rank->step_frame, start);
    rank->now = options.stages ? max64(rank->now, step_end) : rank->now;
}

static bool write_rank(const char *folder, int64_t number, struct error *err)
{
    bool killed = (number + 1) * options.killed / 100 > number * options.killed / 100;
    int64_t start = EPOCH + number % options.hosts * options.skew, key[] = {options.seed, number};
    struct rank rank = {.number = number,
                        .pid = 1000 + number,
                        .now = start,
                        .random = hash_bytes(key, sizeof key, 0),
                        .timed_launches = options.launches - (killed ? IN_FLIGHT : 0)};
    char *path = must_asprintf("%s/generated-%" PRId64 ".wspy", folder, rank.pid);
    int fd = open(path, O_WRONLY | O_CREAT | O_TRUNC | O_CLOEXEC, 0666);
    free(path);
    if (fd < 0)
        return error_errno(err, "cannot write in %s", folder);
    rank.builder = builder_new(fd);
    describe(&rank);
    for (int64_t step = 1; rank.launches < options.launches; step++)
        add_step(&rank, start + step * step_ns);
    builder_row(rank.builder, ROW_ENDING,
                &(struct ending_row){rank.now, killed ? ENDED_SIGNAL : ENDED_EXIT, killed ? 9 : 0,
                                     killed || options.light ? UNKNOWN : 1});
    bool written = builder_finish(rank.builder, err);
    close(fd);
    free(rank.kernel_names);
    return written;
}

/* Most kernels are short and a few are long, whatever the seed. A step leaves room for a straggler. */
static void choose_durations(void)
{
    uint64_t random = 1;
    usual_ns = must_calloc((size_t)options.kernels, sizeof *usual_ns);
    step_ns = 2 * BATCH_NS;
    for (int64_t kernel = 0; kernel < options.kernels; kernel++) {
        usual_ns[kernel] = kernel ? (int64_t)(2000 * pow(100, pow(uniform(&random), 2))) : 250000;
        usual_ns[kernel] += kernel ? 0 : usual_ns[0] * options.slower / 100;
        step_ns += max64(usual_ns[kernel] + 1100, CALL_NS + HOST_GAP_NS) * 5 / 4;
    }
}

int main(int argc, char **argv)
{
    const struct number_option all[] = {OPTIONS(OPTION_ENTRY)};
    if (!read_options(argc, argv, all, COUNT_OF(all)) || options.kernels < 1 || options.hosts < 1 ||
        options.streams < 1 || options.streams > MAX_STREAMS)
        return show_usage("generate-profile", all, COUNT_OF(all));
    choose_durations();
    struct error err;
    bool good = file_make_folders(argv[1]) || error_errno(&err, "cannot make %s", argv[1]);
    for (int64_t number = 0; good && number < options.ranks; number++)
        good = write_rank(argv[1], number, &err);
    if (!good)
        fprintf(stderr, "generate-profile: %s\n", err.text);
    return !good;
}
