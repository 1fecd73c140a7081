#include "import/trace/xla.h"

#include "base/text.h"
#include "import/cupti_names.h"

#include <ctype.h>

#define STREAM_LANE "Stream" /* As in "Stream #7(Compute)". */

/* What follows `key` in details such as "regs:38 shm:0 grid:160,1,1"; NULL if it is not there. */
static const char *detail(const char *details, const char *key)
{
    for (const char *at = details; at && (at = strstr(at, key)); at++)
        if (at == details || isspace((uint8_t)at[-1]))
            return at + strlen(key);
    return NULL;
}

static int64_t leading_number(const char *text)
{
    return text && isdigit((uint8_t)*text) ? strtoll(text, NULL, 10) : UNKNOWN;
}

static int64_t number(const struct trace_event *event, const char *key)
{
    const char *text = object_arg(event->object, key);
    return leading_number(text ? text + strspn(text, "$") : NULL);
}

static void read_work(const struct trace_event *event, void *row)
{
    int64_t graph = number(event, "cuda_graph_id");
    *(struct work_row *)row = (struct work_row){event->start,
                                                event->end,
                                                number(event, "correlation_id"),
                                                event->group->device,
                                                number(event, "context_id"),
                                                leading_number(strchr(event->lane->name, '#') + 1),
                                                graph ? graph : UNKNOWN,
                                                graph ? number(event, "cuda_graph_node_id") : UNKNOWN};
}

static void take_kernel(struct part *part, const struct trace_event *event)
{
    static const char *const kept[] = {"hlo_module", "hlo_op", "tf_op", "name"};
    const char *details = object_arg(event->object, "kernel_details");
    struct kernel_row kernel;
    struct arguments list;
    list.count = 0;
    row_clear(&kernel);
    read_work(event, &kernel);
    kernel.name = builder_string(part->builder, event->name);
    kernel.registers = leading_number(detail(details, "regs:"));
    kernel.static_shared =
        leading_number(detail(details, detail(details, "shm:") ? "shm:" : "static_shared:"));
    kernel.dynamic_shared = leading_number(detail(details, "dynamic_shared:"));
    number_triple(detail(details, "grid:"), &kernel.grid_x, &kernel.grid_y, &kernel.grid_z);
    number_triple(detail(details, "block:"), &kernel.block_x, &kernel.block_y, &kernel.block_z);
    for (size_t i = 0; i < COUNT_OF(kept); i++)
        arguments_add_text(&list, part, kept[i], object_arg(event->object, kept[i]));
    part_add(part, ROW_KERNEL, &kernel, &list);
}

static int64_t memory_kind(const char *text)
{
    const char *label;
    for (int64_t kind = 0; text && (label = schema_label(ROW_COPY, COLUMN_INDEX(copy, source_kind), kind));
         kind++)
        if (text_starts(text, label) && text[strlen(label)] != '_')
            return kind;
    return MEMORY_UNKNOWN;
}

static void take_copy(struct part *part, const struct trace_event *event)
{
    static const char *const names[COPY_KIND_COUNT] = {[COPY_HTOD] = "MemcpyH2D",
                                                       [COPY_DTOH] = "MemcpyD2H",
                                                       [COPY_DTOD] = "MemcpyD2D",
                                                       [COPY_PTOP] = "MemcpyP2P"};
    const char *details = object_arg(event->object, "memcpy_details");
    struct copy_row copy;
    row_clear(&copy);
    read_work(event, &copy);
    copy.bytes = leading_number(detail(details, "size:"));
    copy.source_kind = memory_kind(detail(details, "kind_src:"));
    copy.target_kind = memory_kind(detail(details, "kind_dst:"));
    copy.flags = leading_number(detail(details, "async:")) == 1 ? WORK_ASYNC : 0;
    for (copy.kind = COPY_PTOP;
         copy.kind && !(names[copy.kind] && text_equals(event->name, names[copy.kind]));)
        copy.kind--;
    part_add(part, ROW_COPY, &copy, NULL);
}

static void take_memset(struct part *part, const struct trace_event *event)
{
    const char *details = object_arg(event->object, "memset_details");
    struct memset_row fill;
    row_clear(&fill);
    read_work(event, &fill);
    fill.bytes = leading_number(detail(details, "size:"));
    fill.memory_kind = memory_kind(detail(details, "kind:"));
    part_add(part, ROW_MEMSET, &fill, NULL);
}

static void take_replay(struct part *part, const struct trace_event *event)
{
    struct replay_row replay;
    row_clear(&replay);
    read_work(event, &replay);
    replay.weight = 1;
    part_add(part, ROW_REPLAY, &replay, NULL);
}

static bool is_named(const struct trace_event *event, const char *prefix)
{
    return text_starts(event->name, prefix) && !object_arg(event->object, "kernel_details");
}

/* Other lanes repeat the streams' time, by step, module or operator. */
static void take_gpu_event(struct trace *trace, struct part *part, const struct trace_event *event)
{
    const char *lane = event->lane->name ? event->lane->name : "XLA";
    if (!text_starts(lane, STREAM_LANE) || !strchr(lane, '#'))
        trace_add_span(trace, event, lane, event->group->device, NULL);
    else if (is_named(event, "Memcpy"))
        take_copy(part, event);
    else if (is_named(event, "Memset"))
        take_memset(part, event);
    else if (is_named(event, "CudaGraphExec"))
        take_replay(part, event);
    else if (is_named(event, "Memory") || is_named(event, "UnifiedMemory"))
        trace_add_span(trace, event, "Memory", event->group->device, NULL);
    else
        take_kernel(part, event);
}

/* XLA calls most launches and copies after their work, and does not say which function it used. */
static void take_call(struct part *part, const struct trace_event *event)
{
    const char *name = event->name;
    bool is_function = text_starts(name, "cu") && isupper((uint8_t)name[text_starts(name, "cuda") ? 4 : 2]) &&
                       !object_arg(event->object, "kernel_details");
    bool waits = leading_number(detail(object_arg(event->object, "memcpy_details"), "async:")) == 0;
    char *function = is_function                 ? must_strndup(name, strcspn(name, " "))
                     : is_named(event, "Memcpy") ? must_asprintf("%s%s", name, waits ? "" : "Async")
                     : is_named(event, "Mem")    ? must_strdup(name)
                                                 : must_strdup("LaunchKernel");
    struct api_row call;
    row_clear(&call);
    call.start = event->start;
    call.end = event->end;
    call.correlation = number(event, "correlation_id");
    call.thread = event->lane->thread;
    cupti_names_call(part, &call, function);
    call.layer = API_DRIVER;
    part_add(part, ROW_API, &call, NULL);
    free(function);
}

/* "$file.py:12 function". Built-in functions have no line. */
static void take_python(struct part *part, const struct trace_event *event)
{
    const char *file = event->name + 1, *blank = strrchr(file, ' ');
    const char *colon = blank ? memrchr(file, ':', (size_t)(blank - file)) : NULL;
    if (!colon)
        return;
    struct scope scope = {
        event->start, event->end, event->lane->thread, 0, part_frame(part, FRAME_PYTHON, blank + 1), UNKNOWN};
    char *path = must_strndup(file, (size_t)(colon - file));
    scope.frame.source = builder_string(part->builder, path);
    scope.frame.line = leading_number(colon + 1);
    part_add_scope(part, &scope);
    free(path);
}

void xla_take(struct trace *trace, const struct trace_event *event)
{
    struct part *part = trace_owner(trace, NULL);
    trace->origin = ORIGIN_XLA;
    if (!part)
        return;
    if (event->group->kind == GROUP_XLA_GPU)
        take_gpu_event(trace, part, event);
    else if (number(event, "correlation_id") != UNKNOWN)
        take_call(part, event);
    else if (event->name[0] == '$')
        take_python(part, event);
    else
        trace_add_range(part, event, NULL, event->start == event->end);
}
