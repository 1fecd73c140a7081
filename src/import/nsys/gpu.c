#include "import/nsys/tables.h"

#define ACTIVITY "CUPTI_ACTIVITY_KIND_"
#define WORK "globalPid @start @end correlationId deviceId contextId streamId graphId graphNodeId"
#define NO_ID UINT32_MAX
#define NODE_BITS 32 /* A node's id begins with its graph's. */

enum { PROCESS, START, END, CORRELATION, DEVICE, CONTEXT, STREAM, GRAPH, NODE, OWN };
enum { MIGRATION_HTOD = 11, MIGRATION_DTOH, MIGRATION_DTOD };

static int64_t id_of(int64_t value)
{
    return value > 0 && value != NO_ID ? value : UNKNOWN;
}

static struct part *read_work(struct nsys *nsys, const struct nsys_row *row, void *work)
{
    const int64_t *at = row->at;
    int64_t graph = at[GRAPH] > 0 ? at[GRAPH] : at[NODE] > 0 ? max64(at[NODE] >> NODE_BITS, 1) : UNKNOWN;
    *(struct work_row *)work = (struct work_row){
        at[START],  at[END], id_of(at[CORRELATION]),           at[DEVICE], id_of(at[CONTEXT]),
        at[STREAM], graph,   at[NODE] > 0 ? at[NODE] : UNKNOWN};
    return nsys_part(nsys, at[PROCESS]);
}

/* They are numbered one lower than CUPTI's, with "unknown" last. */
static int64_t memory_kind(int64_t theirs)
{
    return theirs >= 0 && theirs < MEMORY_MANAGED_STATIC ? theirs + 1 : MEMORY_UNKNOWN;
}

/* The mangled name gives the same text as in our own recordings, which NVIDIA's demangling does not. */
static void take_kernel(struct nsys *nsys, const struct nsys_row *row)
{
    struct kernel_row kernel;
    row_clear(&kernel);
    struct part *part = read_work(nsys, row, &kernel);
    const int64_t *at = row->at + OWN;
    if (!part)
        return;
    kernel.name = 0;
    for (int i = 0; i < 3 && !kernel.name; i++)
        kernel.name = nsys_name(nsys, part, at[i]);
    memcpy(&kernel.grid_x, at + 3,
           (COLUMN_INDEX(kernel, local_memory) - COLUMN_INDEX(kernel, grid_x) + 1) * sizeof *at);
    kernel.cluster_blocks = at[14] > 0 ? at[14] * at[15] * at[16] : UNKNOWN;
    kernel.active_clusters = at[14] > 0 ? at[17] : UNKNOWN;
    part_add(part, ROW_KERNEL, &kernel, NULL);
}

/* Migrations of unified memory count as copies, as they do in `nsys stats`. */
static void take_copy(struct nsys *nsys, const struct nsys_row *row)
{
    static const enum copy_kind migrations[] = {COPY_HTOD, COPY_DTOH, COPY_DTOD};
    struct copy_row copy;
    row_clear(&copy);
    struct part *part = read_work(nsys, row, &copy);
    const int64_t *at = row->at + OWN;
    bool migrates = at[1] >= MIGRATION_HTOD && at[1] <= MIGRATION_DTOD;
    copy.bytes = at[0];
    copy.kind = migrates                               ? migrations[at[1] - MIGRATION_HTOD]
                : at[1] > 0 && at[1] < COPY_KIND_COUNT ? at[1]
                                                       : COPY_UNKNOWN;
    copy.source_kind = migrates ? MEMORY_MANAGED : memory_kind(at[2]);
    copy.target_kind = migrates ? MEMORY_MANAGED : memory_kind(at[3]);
    if (copy.kind == COPY_PTOP)
        memcpy(&copy.source_device, at + 4, 4 * sizeof *at);
    if (part)
        part_add(part, ROW_COPY, &copy, NULL);
}

static void take_memset(struct nsys *nsys, const struct nsys_row *row)
{
    struct memset_row fill;
    row_clear(&fill);
    struct part *part = read_work(nsys, row, &fill);
    fill.bytes = row->at[OWN];
    fill.value = row->at[OWN + 1];
    fill.memory_kind = memory_kind(row->at[OWN + 2]);
    if (part)
        part_add(part, ROW_MEMSET, &fill, NULL);
}

static void take_replay(struct nsys *nsys, const struct nsys_row *row)
{
    struct replay_row replay;
    row_clear(&replay);
    struct part *part = read_work(nsys, row, &replay);
    replay.weight = 1;
    if (part)
        part_add(part, ROW_REPLAY, &replay, NULL);
}

static void take_sync(struct nsys *nsys, const struct nsys_row *row)
{
    static const enum sync_kind kinds[] = {SYNC_EVENT, SYNC_STREAM_WAIT, SYNC_STREAM, SYNC_CONTEXT};
    const int64_t *at = row->at;
    struct part *part = nsys_part(nsys, at[PROCESS]);
    if (part && at[OWN] >= 1 && at[OWN] <= (int64_t)COUNT_OF(kinds))
        part_add(part, ROW_SYNC,
                 &(struct sync_row){at[START], at[END], id_of(at[CORRELATION]), kinds[at[OWN] - 1],
                                    id_of(at[CONTEXT]), id_of(at[STREAM]), id_of(at[OWN + 1])},
                 NULL);
}

static void take_memory(struct nsys *nsys, const struct nsys_row *row)
{
    const int64_t *at = row->at;
    struct part *part = nsys_part(nsys, at[PROCESS]);
    if (part)
        part_add(part, ROW_MEMORY,
                 &(struct memory_row){at[START], id_of(at[CORRELATION]),
                                      at[OWN] ? MEMORY_RELEASE : MEMORY_ALLOCATE, memory_kind(at[OWN + 1]),
                                      at[OWN + 2], at[OWN + 3], at[DEVICE], id_of(at[CONTEXT]),
                                      id_of(at[STREAM])},
                 NULL);
}

void nsys_import_gpu(struct nsys *nsys)
{
    nsys_read(nsys, ACTIVITY "KERNEL",
              WORK " mangledName demangledName shortName gridX gridY gridZ blockX blockY blockZ "
                   "registersPerThread staticSharedMemory dynamicSharedMemory sharedMemoryExecuted "
                   "localMemoryPerThread clusterX clusterY clusterZ maxActiveClusters",
              take_kernel, NULL);
    nsys_read(nsys, ACTIVITY "MEMCPY",
              WORK " bytes copyKind srcKind dstKind srcDeviceId srcContextId dstDeviceId dstContextId",
              take_copy, NULL);
    nsys_read(nsys, ACTIVITY "MEMSET", WORK " bytes value memKind", take_memset, NULL);
    nsys_read(nsys, ACTIVITY "GRAPH_TRACE", WORK, take_replay, NULL);
    nsys_read(nsys, ACTIVITY "SYNCHRONIZATION", WORK " syncType eventId", take_sync, NULL);
    nsys_read(nsys, "CUDA_GPU_MEMORY_USAGE_EVENTS", WORK " memoryOperationType memKind address bytes",
              take_memory, NULL);
}
