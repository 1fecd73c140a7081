/* Writes what the agent would have recorded of one rank. */
#include "job.h"

#include "base/hash.h"
#include "format/builder.h"

#include <fcntl.h>
#include <inttypes.h>
#include <unistd.h>

#define COMPUTE_STREAM 7
#define NCCL_STREAM 20
#define FIRST_NODE (INT64_C(1) << 32)

struct writing {
    const struct job *job;
    const struct rank *rank;
    struct builder *builder;
    uint64_t random;
    int64_t shift, from, pid, correlation, batch;
    int64_t frames[LINE_END], kernels[LINE_END], launch_name, graph_name, wait_name;
    int64_t sequences[GROUP_COUNT][4], ordinals[GROUP_COUNT][4];
};

static void name_things(struct writing *writing)
{
    static const char *const kernels[LINE_END] = {[LINE_FORWARD] = "gemm_forward",
                                                  [LINE_BACKWARD] = "gemm_backward",
                                                  [LINE_TENSOR] = "ncclDevKernel_AllReduce_Sum_bf16_RING_LL",
                                                  [LINE_EXCHANGE] = "ncclDevKernel_SendRecv",
                                                  [LINE_GRADIENTS] =
                                                      "ncclDevKernel_ReduceScatter_Sum_bf16_RING_LL",
                                                  [LINE_OPTIMIZER] = "adam_step",
                                                  [LINE_WEIGHTS] = "ncclDevKernel_AllGather_RING_LL"};
    struct builder *builder = writing->builder;
    for (int line = LINE_LOAD; line < LINE_END; line++) {
        writing->kernels[line] = builder_string(builder, kernels[line]);
        writing->frames[line] =
            builder_frame(builder, &(struct frame_row){.kind = FRAME_PYTHON,
                                                       builder_string(builder, "train"),
                                                       builder_string(builder, "train.py"),
                                                       line,
                                                       UNKNOWN});
    }
    writing->launch_name = builder_string(builder, "cudaLaunchKernel");
    writing->graph_name = builder_string(builder, "cudaGraphLaunch");
    writing->wait_name = builder_string(builder, "cudaDeviceSynchronize");
}

static void describe(const struct writing *writing)
{
    const struct rank *rank = writing->rank;
    struct builder *builder = writing->builder;
    char host[32];
    snprintf(host, sizeof host, "node%" PRId64, rank->number / options.tensor);
    builder_row(
        builder, ROW_PROCESS,
        &(struct process_row){writing->from + writing->shift, writing->pid, 1, builder_string(builder, host),
                              builder_string(builder, "python train.py"), 0, rank->number,
                              writing->job->rank_count, options.attached ? ORIGIN_ATTACH : ORIGIN_RUN});
    builder_row(builder, ROW_CONTEXT,
                &(struct context_row){writing->from + writing->shift, 1, 0, COMPUTE_STREAM, UNKNOWN});
    builder_row(builder, ROW_STREAM, &(struct stream_row){COMPUTE_STREAM, 1, 0, 3});
    builder_row(builder, ROW_STREAM, &(struct stream_row){NCCL_STREAM, 1, 0, 2});
    builder_fact(builder, "api", "work");
    builder_fact(builder, ENGINE_FACT, options.light ? ENGINE_LIGHT : ENGINE_CUPTI);
    const int64_t sizes[] = {options.tensor, options.data, options.stages};
    for (int64_t group = 0; group < GROUP_COUNT; group++) {
        int64_t key[] = {rank->shard, rank->replica, rank->stage}, own = key[group];
        key[group] = UNKNOWN;
        if (sizes[group] > 1)
            builder_row(builder, ROW_COMMUNICATOR,
                        &(struct communicator_row){
                            group + 1, (int64_t)hash_bytes(key, sizeof key, (uint64_t)options.seed),
                            options.attached ? UNKNOWN : own, sizes[group]});
    }
}

static struct collective_row row_of(const struct call *call)
{
    bool reduces = call->operation == COLLECTIVE_ALL_REDUCE || call->operation == COLLECTIVE_REDUCE_SCATTER;
    return (struct collective_row){.communicator = call->group + 1,
                                   call->operation,
                                   call->bytes,
                                   DATATYPE_BFLOAT16,
                                   reduces ? REDUCTION_SUM : UNKNOWN,
                                   call->group == GROUP_PIPELINE ? call->peer : UNKNOWN};
}

static void add_calls(struct writing *writing, int64_t number, int64_t time, bool recorded)
{
    const struct op *op = job_op(writing->job, writing->rank, number);
    writing->batch++;
    for (const struct call *call = op->calls; call < op->calls + op->count; call++) {
        size_t lane = call->group != GROUP_PIPELINE ? 0
                                                    : 2 * (size_t)(call->operation == COLLECTIVE_SEND) +
                                                          (call->peer > writing->rank->stage);
        struct collective_row row = row_of(call);
        row.sequence = writing->sequences[call->group][lane]++;
        if (!recorded)
            continue;
        row.time = time + writing->shift;
        row.batch = writing->batch;
        row.sequence = options.attached ? UNKNOWN : row.sequence;
        row.ordinal = writing->ordinals[call->group][lane]++;
        row.thread = writing->pid;
        row.stack = writing->frames[op->line];
        row.bytes += job_has_fault(writing->job, writing->rank, FAULT_DIFFERENT, number) ? 2 : 0;
        builder_row(writing->builder, ROW_COLLECTIVE, &row);
    }
    if (op->count && recorded)
        builder_row(writing->builder, ROW_CARRIER,
                    &(struct carrier_row){time + writing->shift, writing->batch,
                                          options.graph ? CARRIER_CAPTURED : CARRIER_KERNEL, UNKNOWN,
                                          writing->correlation, 1, NCCL_STREAM});
}

static void capture(struct writing *writing)
{
    for (int64_t number = 0; number < job_ops(writing->job, writing->rank); number++) {
        const struct op *op = job_op(writing->job, writing->rank, number);
        writing->correlation++;
        add_calls(writing, number, writing->from + number, true);
        for (size_t i = 0; i < op->count; i++) {
            struct collective_row row = row_of(&op->calls[i]);
            builder_row(writing->builder, ROW_COLLECTIVE_NODE,
                        &(struct collective_node_row){FIRST_NODE + number, (int64_t)i, writing->batch, 0,
                                                      writing->frames[op->line], row.communicator,
                                                      row.operation, row.bytes, row.datatype, row.reduction,
                                                      row.peer});
        }
    }
}

static void add_api(const struct writing *writing, int64_t name, enum line line, int64_t start, int64_t end)
{
    builder_row(writing->builder, ROW_API,
                &(struct api_row){start + writing->shift, end == UNKNOWN ? end : end + writing->shift,
                                  writing->correlation, writing->pid, name, API_RUNTIME, UNKNOWN, 0, 0,
                                  writing->frames[line]});
}

static void add_kernel(struct writing *writing, int64_t number, int64_t issued)
{
    const struct rank *rank = writing->rank;
    const struct op *op = job_op(writing->job, rank, number);
    int64_t node = options.graph ? FIRST_NODE + number % job_ops(writing->job, rank) : UNKNOWN;
    struct launch_row launch = {writing->correlation,
                                options.graph ? LAUNCH_NODE : LAUNCH_KERNEL,
                                writing->kernels[op->line],
                                1,
                                op->count ? NCCL_STREAM : COMPUTE_STREAM,
                                node,
                                0,
                                writing->frames[op->line]};
    if (uniform(&writing->random) * (double)options.light >= 1) {
        builder_row(writing->builder, ROW_COUNTED,
                    &(struct counted_row){issued + writing->shift, launch.correlation, launch.name, 1,
                                          launch.stream, 0, launch.stack, counted_grid(1024, 1, 1),
                                          counted_block(256, 1, 1, 0)});
        return;
    }
    if (!options.graph || number >= rank->done)
        builder_row(writing->builder, ROW_LAUNCH, &launch);
    if (number >= rank->done)
        return;
    struct kernel_row kernel;
    row_clear(&kernel);
    *(struct work_row *)&kernel = (struct work_row){rank->starts[number] + writing->shift,
                                                    rank->ends[number] + writing->shift,
                                                    launch.correlation,
                                                    0,
                                                    1,
                                                    launch.stream,
                                                    options.graph ? 1 : UNKNOWN,
                                                    node,
                                                    0,
                                                    0,
                                                    launch.stack};
    kernel.name = launch.name;
    kernel_set_shape(&kernel, counted_grid(1024, 1, 1), counted_block(256, 1, 1, 0));
    if (options.light) {
        kernel.issued = issued + writing->shift;
        kernel.weight = (double)options.light;
    }
    builder_row(writing->builder, ROW_KERNEL, &kernel);
}

/* A process that stands still says where, and how late it is. */
static void stand_still(const struct writing *writing, int64_t since, enum line line)
{
    for (int64_t time = since + NS_PER_S; time < writing->rank->horizon; time += NS_PER_S) {
        builder_row(writing->builder, ROW_CLOCK, &(struct clock_row){time + writing->shift, time});
        if (time == since + 2 * NS_PER_S)
            builder_row(writing->builder, ROW_WHEREABOUTS,
                        &(struct whereabouts_row){time + writing->shift, writing->pid, writing->frames[line],
                                                  line == LINE_WAIT ? writing->wait_name : 0});
    }
}

static void wait_in_vain(const struct writing *writing, int64_t since)
{
    add_api(writing, writing->wait_name, LINE_WAIT, since, UNKNOWN);
    const int64_t streams[] = {COMPUTE_STREAM, NCCL_STREAM};
    for (size_t i = 0; options.light && writing->rank->horizon > since + NS_PER_S && i < COUNT_OF(streams);
         i++)
        builder_row(writing->builder, ROW_PROGRESS,
                    &(struct progress_row){since + NS_PER_S + writing->shift, 1, streams[i],
                                           writing->correlation - 1, 0});
    stand_still(writing, since, LINE_WAIT);
}

/* Returns whether the host got through it. */
static bool add_step(struct writing *writing, int64_t step)
{
    const struct job *job = writing->job;
    const struct rank *rank = writing->rank;
    int64_t first = step * job_ops(job, rank), end = first + job_ops(job, rank),
            issued = rank->step_starts[step];
    for (int64_t number = first; number < end; number++) {
        issued = job_issued(job, rank, options.graph ? first : number);
        if (job_has_fault(job, rank, FAULT_NEVER_ISSUED, options.graph ? job->fault_op : number) &&
            job->fault_op < end) {
            stand_still(writing, issued, LINE_SAVE);
            return false;
        }
        bool launches = !options.graph || number == first;
        if (issued > rank->horizon)
            return false;
        writing->correlation += launches;
        if (!options.graph)
            add_calls(writing, number, issued, issued >= writing->from);
        if (issued < writing->from)
            continue;
        if (launches)
            add_api(writing, options.graph ? writing->graph_name : writing->launch_name,
                    number == first ? LINE_LOAD : job_op(job, rank, number)->line, issued,
                    issued + CALL_NS / 2);
        add_kernel(writing, number, issued);
    }
    writing->correlation++;
    issued += CALL_NS;
    if (rank->done < end) {
        wait_in_vain(writing, issued);
        return false;
    }
    if (issued >= writing->from) {
        add_api(writing, writing->wait_name, LINE_WAIT, issued, rank->ends[end - 1] + CALL_NS);
        builder_row(writing->builder, ROW_SYNC,
                    &(struct sync_row){issued + writing->shift,
                                       rank->ends[end - 1] + CALL_NS + writing->shift, writing->correlation,
                                       SYNC_CONTEXT, 1, UNKNOWN, UNKNOWN});
    }
    return true;
}

bool job_write(const struct job *job, const struct rank *rank, const char *folder, struct error *err)
{
    struct writing writing = {job, rank, .random = rank->random,
                              EPOCH + options.start * NS_PER_S +
                                  job_clock_ahead(rank->number / options.tensor),
                              .pid = 1000 + rank->number + options.start * job->rank_count};
    if (options.attached)
        writing.from = NS_PER_S + (int64_t)(uniform(&writing.random) * 2 * (double)job->step_ns);
    char *path = must_asprintf("%s/generated-%" PRId64 ".wspy", folder, writing.pid);
    int fd = open(path, O_WRONLY | O_CREAT | O_TRUNC | O_CLOEXEC, 0666);
    free(path);
    if (fd < 0)
        return error_errno(err, "cannot write in %s", folder);
    writing.builder = builder_new(fd);
    name_things(&writing);
    describe(&writing);
    if (options.graph)
        capture(&writing);
    for (int64_t step = 0; step < options.steps && add_step(&writing, step);)
        step++;
    builder_row(writing.builder, ROW_ENDING,
                rank->signal ? &(struct ending_row){UNKNOWN, ENDED_SIGNAL, rank->signal, UNKNOWN}
                             : &(struct ending_row){rank->horizon + writing.shift, ENDED_EXIT, 0,
                                                    options.light ? UNKNOWN : 1});
    bool written = builder_finish(writing.builder, err);
    close(fd);
    return written;
}
