/* NCCL's calls. Each pushes an NVTX range with a payload, and the outermost end of a group launches one
 * kernel for each communicator. */
#include "nccl/inside.h"

#include <dlfcn.h>
#include <nvtx3/nvToolsExtPayload.h>
#include <stdlib.h>
#include <string.h>

#define FIRST_WITH_IDS 22500
#define PAYLOAD_TYPE ((int32_t)0xDFBD0009)
#define NO_VALUE INT32_MIN

static int version;
static bool silent;
static size_t payload_padding;
static const struct nccl_plugin *plugin;
static int plugin_mask;

static _Thread_local int depth;
static _Thread_local struct plan *group;

__attribute__((constructor)) static void read_settings(void)
{
    version = standin_setting("STANDIN_NCCL_VERSION", 22809);
    silent = standin_setting("NCCL_NVTX_DISABLE", 0);
    payload_padding = standin_setting("STANDIN_NCCL_PADDING", 0);
}

/* Handles are made at their first use and kept, even the null ones of a time without a tool. */
struct handle {
    _Atomic bool made;
    void *_Atomic value;
};

static void *keep(struct handle *handle, void *value)
{
    handle->value = value;
    handle->made = true;
    return value;
}

#define ONCE(handle, make) ((handle)->made ? (handle)->value : keep(handle, make))

static nvtxDomainHandle_t domain(void)
{
    static struct handle handle;
    return ONCE(&handle, nvtxDomainCreateA("NCCL"));
}

static void push(struct handle *handle, const char *name, const nvtxPayloadData_t *data)
{
    if (silent)
        return;
    nvtxEventAttributes_t event = {NVTX_VERSION, sizeof event, .messageType = NVTX_MESSAGE_TYPE_REGISTERED,
                                   .message.registered =
                                       ONCE(handle, nvtxDomainRegisterStringA(domain(), name))};
    if (data) {
        event.payloadType = PAYLOAD_TYPE;
        event.reserved0 = 1;
        event.payload.ullValue = (uintptr_t)data;
    }
    nvtxDomainRangePushEx(domain(), &event);
}

static int pop(int result)
{
    if (!silent)
        nvtxDomainRangePop(domain());
    return result;
}

#define PUSH(data) \
    static struct handle handle; \
    push(&handle, __func__, data)

struct payload {
    nvtxPayloadData_t data;
    uint64_t words[8];
};

/* The communicator's id, where this version has it, and then `size` bytes. */
static const nvtxPayloadData_t *fill(struct payload *payload, enum schema schema, comm_t comm,
                                     const void *rest, size_t size)
{
    size_t id_size = version >= FIRST_WITH_IDS ? 8 : 0;
    *payload =
        (struct payload){{NVTX_PAYLOAD_SCHEMA_ID_STATIC_START + schema,
                          id_size + (id_size ? (size + 7) / 8 * 8 : size) + payload_padding, payload->words},
                         {comm ? comm->hash : 0}};
    memcpy((char *)payload->words + id_size, rest, size);
    return &payload->data;
}

static const nvtxPayloadData_t *describe(struct payload *payload, enum schema schema, comm_t comm)
{
    return fill(payload, schema, comm, (int[]){comm->ranks, comm->rank, 0}, 3 * sizeof(int));
}

int ncclGetVersion(int *number)
{
    *number = version;
    return NCCL_SUCCESS;
}

int ncclGetUniqueId(unique_id *id)
{
    *id = (unique_id){"unique"};
    return NCCL_SUCCESS;
}

static int init(comm_t *made, int ranks, const unique_id *id, int rank, bool blocking)
{
    comm_t comm = *made = calloc(1, sizeof *comm);
    *comm = (struct communicator){UINT64_C(0xcbf29ce484222325), rank, ranks, blocking};
    for (const char *letter = id->text; *letter; letter++)
        comm->hash = (comm->hash ^ (uint8_t)*letter) * UINT64_C(0x100000001b3);
    meeting_join(comm);
    const char *path = getenv("NCCL_PROFILER_PLUGIN");
    if (path && (plugin = dlsym(dlopen(path, RTLD_NOW), "ncclProfiler_v4")))
        plugin->init(&comm->plugin_context, &plugin_mask, NULL, comm->hash, 1, ranks, rank, NULL);
    struct payload payload;
    if (silent || version < FIRST_WITH_IDS)
        return pop(NCCL_SUCCESS);
    /* A call that does not block returns before the id is known. */
    nvtxRangePopPayload(domain(),
                        describe(&payload, blocking ? INIT_RANK : INIT_RANK_CONFIG,
                                 blocking ? comm : &(struct communicator){0, rank, ranks}),
                        1);
    return blocking ? NCCL_SUCCESS : NCCL_IN_PROGRESS;
}

int ncclCommInitRank(comm_t *comm, int ranks, unique_id id, int rank)
{
    PUSH(NULL);
    return init(comm, ranks, &id, rank, true);
}

int ncclCommInitRankConfig(comm_t *comm, int ranks, unique_id id, int rank, struct nccl_config *config)
{
    PUSH(NULL);
    return init(comm, ranks, &id, rank, !config || config->blocking);
}

int ncclCommDestroy(comm_t comm)
{
    PUSH(describe(&(struct payload){0}, DESTROY, comm));
    if (plugin)
        plugin->finalize(comm->plugin_context);
    free(comm);
    return pop(NCCL_SUCCESS);
}

int ncclCommCount(comm_t comm, int *ranks)
{
    PUSH(NULL);
    *ranks = comm->ranks;
    return pop(NCCL_SUCCESS);
}

int ncclCommUserRank(comm_t comm, int *rank)
{
    PUSH(NULL);
    *rank = comm->rank;
    return pop(NCCL_SUCCESS);
}

int ncclCommGetAsyncError(comm_t comm, int *state)
{
    *state = comm->state;
    return NCCL_SUCCESS;
}

static void append(struct plan **plan, struct task task)
{
    size_t count = *plan ? (*plan)->count : 0;
    *plan = realloc(*plan, sizeof **plan + (count + 1) * sizeof task);
    (*plan)->count = count + 1;
    (*plan)->tasks[count] = task;
}

static void launch(struct plan *plan)
{
#define KERNEL(name, length) \
    { \
        "_Z" #length "ncclDevKernel_" name "24ncclDevKernelArgsStorageILm4096EE", .end = meeting_end \
    }
    static struct CUfunc_st kernels[] = {[ALL_GATHER] = KERNEL("AllGather_RING_LL", 31),
                                         [ALL_REDUCE] = KERNEL("AllReduce_Sum_f32_RING_LL", 39),
                                         [BROADCAST] = KERNEL("Broadcast_RING_LL", 31),
                                         [REDUCE_SCATTER] = KERNEL("ReduceScatter_Sum_f32_RING_LL", 43),
                                         [REDUCE] = KERNEL("Reduce_Sum_f32_RING_LL", 36),
                                         [SEND] = KERNEL("SendRecv", 22)};
    const struct task *last = &plan->tasks[plan->count - 1];
    if (last->operation != SEND && last->operation != RECEIVE)
        meeting_connect(last->comm);
    cuLaunchKernel(&kernels[min64(last->operation, SEND)], 2, 1, 1, 544, 1, 1, 0, last->stream,
                   (void *[]){plan}, NULL);
    for (const struct task *task = plan->tasks; plugin && task <= last; task++) {
        void *event;
        if (plugin_mask & NCCL_PLUGIN_COLLECTIVE && task->operation < SEND)
            plugin->start_event(task->comm->plugin_context, &event, (uint8_t[256]){NCCL_PLUGIN_COLLECTIVE});
    }
    if (!standin_stream(standin_context(), last->stream)->capture) /* Otherwise the graph keeps it. */
        free(plan);
}

struct job {
    struct plan *group;
    CUcontext context;
};

static void launch_all(struct plan *all)
{
    for (size_t first = 0; first < all->count; first++) {
        comm_t comm = all->tasks[first].comm;
        struct plan *plan = NULL;
        for (size_t i = first; comm && i < all->count; i++)
            if (all->tasks[i].comm == comm) {
                append(&plan, all->tasks[i]);
                all->tasks[i].comm = NULL;
            }
        if (plan) {
            launch(plan);
            comm->state = NCCL_SUCCESS;
        }
    }
    free(all);
}

static void *launch_in_background(void *argument)
{
    struct job job = *(struct job *)argument;
    free(argument);
    cuCtxSetCurrent(job.context);
    launch_all(job.group);
    return NULL;
}

static int end_group(void)
{
    if (!depth)
        return NCCL_INVALID_USAGE;
    if (--depth || !group)
        return NCCL_SUCCESS;
    struct job job = {group, standin_context()};
    pthread_t thread;
    group = NULL;
    if (job.group->tasks->comm->blocking) {
        launch_all(job.group);
        return NCCL_SUCCESS;
    }
    for (size_t i = 0; i < job.group->count; i++)
        job.group->tasks[i].comm->state = NCCL_IN_PROGRESS;
    pthread_create(&thread, NULL, launch_in_background, memcpy(malloc(sizeof job), &job, sizeof job));
    pthread_detach(thread);
    return NCCL_IN_PROGRESS;
}

int ncclGroupStart(void)
{
    PUSH(NULL);
    depth++;
    return pop(NCCL_SUCCESS);
}

int ncclGroupEnd(void)
{
    PUSH(NULL);
    return pop(end_group());
}

static int enqueue(struct handle *handle, const char *name, struct task task, int type, int reduction)
{
    static const uint8_t sizes[] = {1, 1, 4, 4, 8, 8, 2, 4, 8, 2, 1, 1};
    bool pair = task.operation == SEND || task.operation == RECEIVE, has_peer = task.peer != NO_VALUE;
    struct {
        size_t bytes;
        int values[2];
    } rest = {task.bytes *= sizes[type], {has_peer ? task.peer : reduction, reduction}};
    push(handle, name,
         fill(&(struct payload){0}, task.operation, task.comm, &rest,
              has_peer || reduction != NO_VALUE ? sizeof rest : sizeof rest.bytes));
    if (!task.comm || (has_peer && (task.peer < 0 || task.peer >= task.comm->ranks)))
        return pop(NCCL_INVALID_ARGUMENT);
    if (!pair && (!task.bytes || task.comm->ranks == 1))
        return pop(NCCL_SUCCESS);
    depth++;
    append(&group, task);
    return pop(end_group());
}

#define ENQUEUE(operation, reduction, peer) \
    static struct handle handle; \
    return enqueue(&handle, __func__, (struct task){operation, count, peer, comm, stream}, type, reduction)
#define BUFFERS UNUSED const void *in, UNUSED void *out, size_t count, int type
#define PLACE comm_t comm, CUstream stream

/* clang-format off */
int ncclAllReduce(BUFFERS, int reduction, PLACE) { ENQUEUE(ALL_REDUCE, reduction, NO_VALUE); }
int ncclReduceScatter(BUFFERS, int reduction, PLACE) { ENQUEUE(REDUCE_SCATTER, reduction, NO_VALUE); }
int ncclReduce(BUFFERS, int reduction, int root, PLACE) { ENQUEUE(REDUCE, reduction, root); }
int ncclAllGather(BUFFERS, PLACE) { ENQUEUE(ALL_GATHER, NO_VALUE, NO_VALUE); }
int ncclAlltoAll(BUFFERS, PLACE) { ENQUEUE(ALL_TO_ALL, NO_VALUE, NO_VALUE); }
int ncclBroadcast(BUFFERS, int root, PLACE) { ENQUEUE(BROADCAST, NO_VALUE, root); }
int ncclGather(BUFFERS, int root, PLACE) { ENQUEUE(GATHER, NO_VALUE, root); }
int ncclScatter(BUFFERS, int root, PLACE) { ENQUEUE(SCATTER, NO_VALUE, root); }
int ncclSend(UNUSED const void *in, size_t count, int type, int peer, PLACE) { ENQUEUE(SEND, NO_VALUE, peer); }
int ncclRecv(UNUSED void *out, size_t count, int type, int peer, PLACE) { ENQUEUE(RECEIVE, NO_VALUE, peer); }
/* clang-format on */

int ncclBcast(void *buffer, size_t count, int type, int root, PLACE)
{
    return ncclBroadcast(buffer, buffer, count, type, root, comm, stream);
}
