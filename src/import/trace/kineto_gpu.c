#include "base/text.h"
#include "import/pytorch.h"
#include "import/trace/kineto.h"

#include <math.h>
#include <strings.h>

#define NO_STREAM UINT32_MAX

static int64_t whole(const struct trace_event *event, const char *key)
{
    return max64(number_of(object_arg(event->object, key)), UNKNOWN);
}

static int64_t device_of(const struct trace_event *event)
{
    int64_t device = whole(event, "device");
    return device != UNKNOWN                 ? device
           : event->group->device != UNKNOWN ? event->group->device
                                             : max64(event->group->pid, 0);
}

/* Graph 0 is none. */
static void read_work(const struct trace_event *event, void *row)
{
    struct work_row *work = row;
    int64_t stream = whole(event, "stream"), graph = whole(event, "graph id");
    *work = (struct work_row){event->start,
                              event->end,
                              whole(event, "correlation"),
                              device_of(event),
                              whole(event, "context"),
                              stream == UNKNOWN ? event->lane->tid : stream,
                              graph ? graph : UNKNOWN,
                              graph ? whole(event, "graph node id") : UNKNOWN};
}

static void read_collective(struct part *part, const struct trace_object *object, struct arguments *list)
{
    static const char *const texts[] = {"Collective name", "dtype", "Process Group Name",
                                        "Process Group Description", "Process Group Ranks"};
    static const char *const numbers[] = {"In msg nelems", "Out msg nelems", "Group size"};
    for (size_t i = 0; i < COUNT_OF(texts); i++)
        arguments_add_text(list, part, texts[i], object_arg(object, texts[i]));
    for (size_t i = 0; i < COUNT_OF(numbers); i++)
        arguments_add_number(list, part, numbers[i], number_real(object_arg(object, numbers[i])),
                             VALUE_PLAIN);
    double elements =
        fmax(number_real(object_arg(object, numbers[0])), number_real(object_arg(object, numbers[1])));
    int64_t bytes = pytorch_type_bytes(object_arg(object, "dtype"));
    if (bytes != UNKNOWN)
        arguments_add_number(list, part, "Message size", elements * (double)bytes, VALUE_BYTES);
}

/* Shared memory is one figure, which occupancy needs whole. */
static void take_kernel(struct part *part, const struct trace_event *event, int64_t flags)
{
    struct kernel_row kernel;
    struct arguments list;
    list.count = 0;
    row_clear(&kernel);
    read_work(event, &kernel);
    kernel.flags = flags;
    kernel.name = builder_string(part->builder, event->name);
    number_triple(object_arg(event->object, "grid"), &kernel.grid_x, &kernel.grid_y, &kernel.grid_z);
    number_triple(object_arg(event->object, "block"), &kernel.block_x, &kernel.block_y, &kernel.block_z);
    kernel.registers = whole(event, "registers per thread");
    kernel.dynamic_shared = whole(event, "shared memory");
    kernel.static_shared = min64(kernel.dynamic_shared, 0);
    kernel.occupancy = number_real(object_arg(event->object, "theoretical occupancy %")) / 100;
    if (object_arg(event->object, "Collective name")) {
        read_collective(part, event->object, &list);
        kineto_take_collective(part, event->object, &kernel);
    }
    part_add(part, ROW_KERNEL, &kernel, &list);
}

/* The last label of that column that `text` begins with, in any case, and with a blank for an underscore. */
static int64_t value_named(enum row_kind kind, size_t column, const char *text)
{
    int64_t found = 0;
    const char *label;
    for (int64_t value = 0; text && (label = schema_label(kind, column, value)); value++) {
        size_t first = strcspn(label, "_");
        if (strncasecmp(text, label, first) == 0 &&
            (!label[first] || (text[first] && strncasecmp(text + first + 1, label + first + 1,
                                                          strlen(label + first + 1)) == 0)))
            found = value;
    }
    return found;
}

static int64_t memory_after(const char *name, const char *mark)
{
    const char *at = strstr(name, mark);
    return value_named(ROW_COPY, COLUMN_INDEX(copy, source_kind), at ? at + strlen(mark) : NULL);
}

static void take_copy(struct part *part, const struct trace_event *event, int64_t flags)
{
    struct copy_row copy;
    row_clear(&copy);
    read_work(event, &copy);
    const char *direction = strchr(event->name, ' ');
    copy.flags = flags;
    copy.bytes = whole(event, "bytes");
    copy.copies = whole(event, "copies");
    copy.kind = value_named(ROW_COPY, COLUMN_INDEX(copy, kind), direction ? direction + 1 : NULL);
    copy.source_kind = memory_after(event->name, "(");
    copy.target_kind = memory_after(event->name, "-> ");
    copy.source_device = whole(event, "fromDevice");
    copy.target_device = whole(event, "toDevice");
    part_add(part, ROW_COPY, &copy, NULL);
}

static void take_memset(struct part *part, const struct trace_event *event, int64_t flags)
{
    struct memset_row fill;
    row_clear(&fill);
    read_work(event, &fill);
    fill.flags = flags;
    fill.bytes = whole(event, "bytes");
    fill.memory_kind = memory_after(event->name, "(");
    part_add(part, ROW_MEMSET, &fill, NULL);
}

static void take_replay(struct part *part, const struct trace_event *event, int64_t flags)
{
    struct replay_row replay;
    row_clear(&replay);
    read_work(event, &replay);
    replay.flags = flags;
    replay.weight = 1;
    part_add(part, ROW_REPLAY, &replay, NULL);
}

static void take_untimed(struct part *part, const struct trace_event *event, int64_t flags)
{
    struct trace_event untimed = *event;
    untimed.start = untimed.end = UNKNOWN;
    (text_starts(event->name, "Memcpy ")    ? take_copy
     : text_starts(event->name, "Memset (") ? take_memset
                                            : take_kernel)(part, &untimed, flags);
}

static void take_sync(struct part *part, const struct trace_event *event, int64_t flags)
{
    (void)flags;
    int64_t stream = whole(event, "stream");
    struct sync_row sync = {event->start,
                            event->end,
                            whole(event, "correlation"),
                            SYNC_CONTEXT,
                            whole(event, "context"),
                            stream == NO_STREAM ? UNKNOWN : stream,
                            whole(event, "wait_on_cuda_event_id")};
    if (text_starts(event->name, "Stream"))
        sync.kind = strstr(event->name, "Wait") ? SYNC_STREAM_WAIT : SYNC_STREAM;
    else if (text_starts(event->name, "Event"))
        sync.kind = SYNC_EVENT;
    part_add(part, ROW_SYNC, &sync, NULL);
}

static void take_unified(struct part *part, const struct trace_event *event, int64_t flags)
{
    (void)flags;
    struct unified_row unified;
    row_clear(&unified);
    unified.start = event->start;
    unified.end = event->end;
    unified.kind = value_named(ROW_UNIFIED, COLUMN_INDEX(unified, kind), event->name);
    unified.value = whole(event, "bytes");
    *(unified.kind == UNIFIED_DTOH ? &unified.source : &unified.target) = event->group->device;
    part_add(part, ROW_UNIFIED, &unified, NULL);
}

/* Its times are no kernel's, so it is a span with the counters as its arguments. */
static void take_counters(struct trace *trace, struct part *part, const struct trace_event *event)
{
    const struct trace_object *object = event->object;
    struct arguments list = {0};
    vec_each (member, &object->args)
        arguments_add_number(&list, part, object->bytes.at + member->key,
                             number_real(object->bytes.at + member->text), VALUE_PLAIN);
    assembly_leave_out(&trace->assembly, "counter values", (int64_t)(object->args.count - list.count));
    trace_add_span(trace, event, "Kernels with counters", device_of(event), &list);
}

bool kineto_take_gpu(struct trace *trace, const struct trace_event *event, const char *category)
{
    static const struct {
        const char *category;
        void (*take)(struct part *part, const struct trace_event *event, int64_t flags);
        int64_t flags;
    } takers[] = {
        {"kernel", take_kernel},
        {"Kernel", take_kernel},
        {"gpu_memcpy", take_copy},
        {"Memcpy", take_copy},
        {"gpu_memset", take_memset},
        {"Memset", take_memset},
        {"cuda_sync", take_sync},
        {"graph_replay", take_replay},
        {"unfinished", take_untimed, WORK_UNFINISHED},
        {"untimed", take_untimed},
        {"unified_memory", take_unified},
        {"cuda_profiler_range"},
    };
    for (size_t i = 0; i < COUNT_OF(takers); i++) {
        if (*category != *takers[i].category || !text_equals(category, takers[i].category))
            continue;
        struct part *part = trace_owner(trace, event->group);
        if (part && takers[i].take)
            takers[i].take(part, event, takers[i].flags);
        else if (part)
            take_counters(trace, part, event);
        return true;
    }
    return text_equals(category,
                       "gpu_user_annotation"); /* Ranges reach the GPU's rows through their calls. */
}

void kineto_take_device(struct trace *trace, const struct trace_object *object)
{
    struct part *part = trace_owner(trace, NULL);
    if (!part)
        return;
    struct device_row device;
    row_clear(&device);
    device.id = number_of(object_text(object, "id"));
    device.name = builder_string(part->builder, object_text(object, "name"));
    device.major = number_of(object_text(object, "computeMajor"));
    device.minor = number_of(object_text(object, "computeMinor"));
    device.sms = number_of(object_text(object, "numSms"));
    device.memory_bytes = number_of(object_text(object, "totalGlobalMem"));
    device.registers_per_sm = number_of(object_text(object, "regsPerMultiprocessor"));
    device.shared_per_sm = number_of(object_text(object, "sharedMemPerMultiprocessor"));
    device.registers_per_block = number_of(object_text(object, "regsPerBlock"));
    device.shared_per_block = number_of(object_text(object, "sharedMemPerBlock"));
    device.threads_per_block = number_of(object_text(object, "maxThreadsPerBlock"));
    int64_t threads = number_of(object_text(object, "maxThreadsPerMultiprocessor"));
    if (number_of(object_text(object, "warpSize")) == 32)
        device.warps_per_sm = threads > 0 ? threads / 32 : UNKNOWN;
    else
        device.major = device.minor = UNKNOWN; /* Another maker's numbers are no compute capability. */
    builder_row(part->builder, ROW_DEVICE, &device);
}
