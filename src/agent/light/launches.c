#include "agent/light/launches.h"

#include "agent/light/functions.h"
#include "agent/light/issue.h"
#include "agent/nccl/batches.h"

#include <stdlib.h>

struct kernel {
    CUfunction function;
    int64_t grid, block;
    const CUlaunchConfig *config; /* Or NULL. */
};

static HOT_DATA _Atomic bool launches_block;

void launches_start(void)
{
    const char *blocking = getenv("CUDA_LAUNCH_BLOCKING");
    launches_block = blocking && strtol(blocking, NULL, 10);
}

static void describe_attributes(const CUlaunchConfig *config, struct kernel_row *row)
{
    for (unsigned i = 0; config && config->attrs && i < config->numAttrs; i++) {
        const CUlaunchAttributeValue *value = &config->attrs[i].value;
        int64_t blocks = (int64_t)value->clusterDim.x * value->clusterDim.y * value->clusterDim.z;
        if (config->attrs[i].id == CU_LAUNCH_ATTRIBUTE_CLUSTER_DIMENSION && blocks)
            row->cluster_blocks = blocks;
    }
}

static void describe(const struct kernel *kernel, struct kernel_row *row)
{
    kernel_set_shape(row, kernel->grid, kernel->block);
    functions_describe(kernel->function, row);
    describe_attributes(kernel->config, row);
}

static struct counted_row counted(const struct call *call, const struct known_stream *stream,
                                  const struct kernel *kernel, int64_t name)
{
    return (struct counted_row){
        call->row.start, call->row.correlation, name,         stream->context_id, stream->id,
        call->row.range, call->row.stack,       kernel->grid, kernel->block};
}

static __attribute__((noinline)) void count(const struct call *call, const struct known_stream *stream,
                                            struct kernel kernel, int64_t name)
{
    struct counted_row row = counted(call, stream, &kernel, name);
    record_row(ROW_COUNTED, &row);
}

/* A launch that blocks may never return, so it shows in the recording first. False if no call was made. */
static COLD_PATH bool launch_with_care(struct call *call, struct known_stream *stream,
                                       const struct kernel *kernel, int64_t name, struct pick pick)
{
    struct kernel_row row;
    struct launch_row launch = issue_launch_row(call, stream, LAUNCH_KERNEL);
    launch.name = name;
    if (pick.chance > 0) {
        issue_fill(call, stream, ROW_KERNEL, &row);
        row.name = name;
        describe(kernel, &row);
        if (issue_timed(call, stream, pick, ROW_KERNEL, &row, launch))
            return true;
    }
    if (!pick.blocks)
        return false;
    record_row(ROW_LAUNCH, &launch);
    bool made = call_make(call);
    issue_withdraw(call, launch, true);
    if (!made || !call->in_window)
        return true;
    count(call, stream, *kernel, name);
    record_row(ROW_PROGRESS, (&(struct progress_row){timebase_now(), launch.context, launch.stream,
                                                     launch.correlation, true}));
    return true;
}

static __attribute__((noinline)) struct stratum *find_unexpected(uint16_t previous, CUfunction function,
                                                                 uint64_t key, int64_t *name)
{
    struct stratum *stratum = sampler_find(key, name);
    if (!stratum || !*name) { /* A name is missing if the ring was full. */
        *name = functions_name(function);
        stratum = sampler_add(key, *name, functions_count_stratum((uintptr_t)function));
    }
    sampler_expect(previous, stratum);
    return stratum;
}

/* Each thread's first launch comes here. */
static __attribute__((noinline)) void tell_nccl(const struct call *call, const struct known_stream *stream,
                                                CUstream handle, CUfunction function)
{
    agent_note_launch();
    batches_launch(call->thread, &(struct batch_launch){
                                     call->thread->nccl.wrapped ? NULL : functions_symbol(function), handle,
                                     call->row.correlation, stream ? stream->context_id : UNKNOWN,
                                     stream ? stream->id : UNKNOWN});
}

static COLD_PATH void capture(struct call *call, CUstream handle, CUfunction function)
{
    CUgraphNode node = issue_captured(call, handle);
    if (node && call->thread->nccl.carried)
        batches_capture(call->thread, issue_node_key(node, functions_name(function)));
}

static ALWAYS_INLINE void launch(struct call *call, CUstream handle, struct kernel kernel)
{
    struct known_stream *stream = call->in_window ? streams_find(call->thread, handle) : NULL;
    if (!call->thread->nccl.indifferent)
        tell_nccl(call, stream, handle, kernel.function);
    if (!stream) {
        capture(call, handle, kernel.function);
        return;
    }
    issue_note_stream(call, stream);
    int64_t name;
    uint64_t key = sampler_key((uintptr_t)kernel.function,
                               (uint64_t)kernel.grid * UINT64_C(0x94d049bb133111eb) + (uint64_t)kernel.block);
    uint16_t *previous = &call->thread->light.stratum;
    struct stratum *stratum = sampler_find_next(*previous, key, &name);
    if (!stratum || !name)
        stratum = find_unexpected(*previous, kernel.function, key, &name);
    *previous = sampler_look_ahead(stratum);
    bool blocks = RELAXED(launches_block);
    bool allowed =
        RELAXED(stratum->trusted) || blocks || queues_allow(call, stream, stratum, kernel.function);
    float chance = allowed ? sampler_pick(stratum, &call->thread->random) : 0;
    if ((chance > 0 || blocks) &&
        launch_with_care(call, stream, &kernel, name, (struct pick){chance, stratum, key, blocks}))
        return;
    if (!call_make(call) || !call->in_window)
        return;
    issue_count(call, stream);
    if (call_close(call)) {
        struct counted_row row = counted(call, stream, &kernel, name);
        record_counted_call(&row, &call->row);
    } else {
        count(call, stream, kernel, name);
    }
}

#define NUMBER(position) (uint32_t) call_argument(call, position)

static struct kernel kernel_of(const struct call *call, CUstream *stream)
{
    const CUlaunchConfig *config = call_pointer(call, 1);
    if (call->entry->form == LAUNCH_CONFIGURED) {
        *stream = call_stream(call, config->hStream);
        return (struct kernel){
            call_pointer(call, 2), counted_grid(config->gridDimX, config->gridDimY, config->gridDimZ),
            counted_block(config->blockDimX, config->blockDimY, config->blockDimZ, config->sharedMemBytes),
            config};
    }
    *stream = call_stream(call, call_pointer(call, 9));
    return (struct kernel){call_pointer(call, 1), counted_grid(NUMBER(2), NUMBER(3), NUMBER(4)),
                           counted_block(NUMBER(5), NUMBER(6), NUMBER(7), NUMBER(8))};
}

HOT_PATH void launches_follow(struct call *call)
{
    CUstream stream;
    if (!call_pointer(call, 1)) {
        call_follow(call);
        return;
    }
    struct kernel kernel = kernel_of(call, &stream);
    launch(call, stream, kernel);
}

void launches_follow_old(struct call *call)
{
    int64_t grid = call->entry->form ? counted_grid(NUMBER(2), NUMBER(3), 1) : counted_grid(1, 1, 1);
    launch(call, call_own_stream(call), (struct kernel){call_pointer(call, 1), grid, UNKNOWN});
}

void launches_follow_many_devices(struct call *call)
{
    const CUDA_LAUNCH_PARAMS *first = call_pointer(call, 1);
    if (!call_make(call) || !call->in_window)
        return;
    for (const CUDA_LAUNCH_PARAMS *each = first; each < first + NUMBER(2); each++) {
        const struct known_stream *stream = streams_find(call->thread, each->hStream);
        struct kernel kernel = {
            each->function, counted_grid(each->gridDimX, each->gridDimY, each->gridDimZ),
            counted_block(each->blockDimX, each->blockDimY, each->blockDimZ, each->sharedMemBytes)};
        if (stream)
            count(call, stream, kernel, functions_name(each->function));
    }
}
