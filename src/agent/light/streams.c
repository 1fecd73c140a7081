#include "agent/light/streams.h"

#include "agent/light/queues.h"
#include "agent/session/session.h"
#include "agent/session/timebase.h"
#include "base/hash.h"
#include "base/text.h"

#define STREAM_IS_DEFAULT 3

HOT_DATA _Atomic uint32_t streams_generation = 1;

/* One that has been forgotten is recorded again, which does no harm. */
static bool is_new(enum row_kind kind, int64_t id)
{
    uint64_t key = hash_bytes(&id, sizeof id, kind);
    bool known = record_recall(key);
    if (!known)
        record_remember(key, 1);
    return !known;
}

static int64_t attribute(CUdevice device, CUdevice_attribute which)
{
    int value;
    return api.cuDeviceGetAttribute(&value, which, device) == CUDA_SUCCESS ? value : UNKNOWN;
}
#define ATTRIBUTE(name) attribute(device, CU_DEVICE_ATTRIBUTE_##name)

static void record_device(CUdevice device)
{
    char name[256] = "", uuid_text[2 * sizeof(CUuuid) + 1] = "";
    CUuuid uuid;
    size_t bytes;
    api.cuDeviceGetName(name, sizeof name, device);
    if (api.cuDeviceGetUuid(&uuid, device) == CUDA_SUCCESS)
        text_hex(uuid_text, uuid.bytes, sizeof uuid.bytes);
    int64_t memory_khz = ATTRIBUTE(MEMORY_CLOCK_RATE), bus_bits = ATTRIBUTE(GLOBAL_MEMORY_BUS_WIDTH);
    int64_t threads = ATTRIBUTE(MAX_THREADS_PER_MULTIPROCESSOR), warp = ATTRIBUTE(WARP_SIZE);
    struct device_row row = {
        .id = device,
        .name = record_string(name),
        .uuid = record_string(uuid_text),
        .major = ATTRIBUTE(COMPUTE_CAPABILITY_MAJOR),
        .minor = ATTRIBUTE(COMPUTE_CAPABILITY_MINOR),
        .sms = ATTRIBUTE(MULTIPROCESSOR_COUNT),
        .clock_khz = ATTRIBUTE(CLOCK_RATE),
        .memory_bytes = api.cuDeviceTotalMem(&bytes, device) == CUDA_SUCCESS ? (int64_t)bytes : UNKNOWN,
        .memory_bytes_per_s = memory_khz > 0 && bus_bits > 0 ? 2 * memory_khz * 1000 * bus_bits / 8 : UNKNOWN,
        .l2_bytes = ATTRIBUTE(L2_CACHE_SIZE),
        .copy_engines = ATTRIBUTE(ASYNC_ENGINE_COUNT),
        .warps_per_sm = threads > 0 && warp > 0 ? threads / warp : UNKNOWN,
        .blocks_per_sm = ATTRIBUTE(MAX_BLOCKS_PER_MULTIPROCESSOR),
        .registers_per_sm = ATTRIBUTE(MAX_REGISTERS_PER_MULTIPROCESSOR),
        .shared_per_sm = ATTRIBUTE(MAX_SHARED_MEMORY_PER_MULTIPROCESSOR),
        .registers_per_block = ATTRIBUTE(MAX_REGISTERS_PER_BLOCK),
        .shared_per_block = ATTRIBUTE(MAX_SHARED_MEMORY_PER_BLOCK),
        .threads_per_block = ATTRIBUTE(MAX_THREADS_PER_BLOCK)};
    record_row(ROW_DEVICE, &row);
}

static int64_t stream_id(CUstream stream)
{
    unsigned long long id;
    return api.cuStreamGetId(stream, &id) == CUDA_SUCCESS ? (int64_t)id : UNKNOWN;
}

/* The context is the current one. */
static void record_context(CUcontext context, struct place place)
{
    CUdevice device = (CUdevice)place.device;
    CUdevResource share;
    if (is_new(ROW_DEVICE, device))
        record_device(device);
    bool green = api.cuCtxGetDevResource &&
                 api.cuCtxGetDevResource(context, &share, CU_DEV_RESOURCE_TYPE_SM) == CUDA_SUCCESS &&
                 share.sm.smCount < ATTRIBUTE(MULTIPROCESSOR_COUNT);
    struct context_row row = {timebase_now(), place.context, place.device,
                              api_is_capturing(CU_STREAM_LEGACY) ? UNKNOWN : stream_id(CU_STREAM_LEGACY),
                              green ? share.sm.smCount : UNKNOWN};
    record_row(ROW_CONTEXT, &row);
    session_watch_exit();
}

struct place streams_place(CUcontext context)
{
    struct place place = {UNKNOWN, UNKNOWN};
    unsigned long long id;
    CUdevice device;
    if (!context || api.cuCtxGetId(context, &id) != CUDA_SUCCESS ||
        api.cuCtxPushCurrent(context) != CUDA_SUCCESS)
        return place;
    struct manners manners = api_begin();
    if (api.cuCtxGetDevice(&device) == CUDA_SUCCESS) {
        place = (struct place){(int64_t)id, device};
        if (is_new(ROW_CONTEXT, place.context))
            record_context(context, place);
    }
    api.cuCtxPopCurrent(&context);
    api_end(manners);
    return place;
}

struct place streams_current_place(void)
{
    CUcontext context = NULL;
    api.cuCtxGetCurrent(&context);
    return streams_place(context);
}

static void record_stream(const struct known_stream *known)
{
    unsigned flags;
    int priority;
    struct stream_row row = {known->id, known->context_id, UNKNOWN, STREAM_IS_DEFAULT};
    if (api.cuStreamGetPriority(known->stream, &priority) == CUDA_SUCCESS)
        row.urgency = -priority;
    if (known->stream != CU_STREAM_LEGACY)
        row.flags = api.cuStreamGetFlags(known->stream, &flags) == CUDA_SUCCESS
                        ? 1 + (flags & CU_STREAM_NON_BLOCKING)
                        : UNKNOWN;
    record_row(ROW_STREAM, &row);
}

/* Asking a stream for anything but its status can spoil its capture. */
COLD_PATH bool streams_learn(struct known_stream *known, CUcontext current, CUstream stream)
{
    uint32_t generation = atomic_load(&streams_generation);
    struct manners manners = api_begin();
    CUcontext context = current;
    bool usable =
        !api_is_capturing(stream) && (context || api.cuStreamGetCtx(stream, &context) == CUDA_SUCCESS);
    if (usable) {
        struct place place = streams_place(context);
        *known = (struct known_stream){context,       stream,       generation,     stream_id(stream),
                                       place.context, place.device, known->unmarked};
        if (known->id != UNKNOWN && is_new(ROW_STREAM, known->id)) {
            record_stream(known);
            queues_note_stream(false);
        }
    }
    api_end(manners);
    return usable;
}
