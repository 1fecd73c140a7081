#include "base/text.h"
#include "import/cupti_names.h"
#include "import/pytorch.h"
#include "import/trace/kineto.h"

#define DEVICE_TYPE_CPU 0

static int64_t number(const struct trace_event *event, const char *key)
{
    return number_of(object_arg(event->object, key));
}

static void take_call(struct part *part, const struct trace_event *event)
{
    struct api_row call;
    row_clear(&call);
    call.start = event->start;
    call.end = object_arg(event->object, "never ended") ? UNKNOWN : event->end;
    call.correlation = number(event, "correlation");
    call.thread = event->lane->thread;
    call.callback = number(event, "cbid");
    call.result = number(event, "result");
    cupti_names_call(part, &call, event->name);
    part_add(part, ROW_API, &call, NULL);
}

static void take_operator(struct part *part, const struct trace_event *event)
{
    const struct trace_object *object = event->object;
    const char *stack = object_arg(object, "Call stack"), *id = object_arg(object, "External id");
    int64_t sequence = number(event, "Sequence number");
    struct scope scope = {
        event->start,
        event->end,
        event->lane->thread,
        number_of(id ? id : object_arg(object, "external id")),
        pytorch_operator(part, event->name, sequence >= 0 && number(event, "Fwd thread id") > 0),
        sequence,
        stack ? pytorch_stack(part, stack) : 0};
    pytorch_describe_inputs(part, &scope.frame, object_arg(object, "Input Dims"),
                            object_arg(object, "Input type"), object_arg(object, "Concrete Inputs"));
    part_add_scope(part, &scope);
}

static void take_region(struct part *part, const struct trace_event *event, bool instant)
{
    struct trace_event range = *event;
    range.end = object_arg(event->object, "never ended") ? UNKNOWN : event->end;
    trace_add_range(part, &range, object_arg(event->object, "domain"), instant);
    if (pytorch_region_is_operator(event->name))
        take_operator(part, event);
}

/* Before 2022, regions had no category of their own. */
static bool is_old_region(const char *name)
{
    return strchr(name, '#') && !strstr(name, "::");
}

static void take_python(struct part *part, const struct trace_event *event)
{
    struct scope scope = {event->start, event->end, event->lane->thread, number(event, "Python id"),
                          .sequence = UNKNOWN};
    if (pytorch_python_frame(part, event->name, &scope.frame))
        part_add_scope(part, &scope);
}

static void take_tensor(struct trace *trace, struct part *part, const struct trace_event *event)
{
    int64_t bytes = 0;
    number_scaled(object_arg(event->object, "Bytes"), 0, &bytes);
    bool failed = text_equals(event->name, "[OutOfMemory]");
    struct tensor_row tensor = {event->start,
                                failed      ? TENSOR_FAILURE
                                : bytes < 0 ? TENSOR_RELEASE
                                            : TENSOR_ALLOCATE,
                                failed ? UNKNOWN : number(event, "Addr"),
                                llabs(bytes),
                                number(event, "Device Id"),
                                0,
                                number(event, "Total Allocated"),
                                number(event, "Total Reserved")};
    if (number(event, "Device Type") == DEVICE_TYPE_CPU)
        assembly_leave_out(&trace->assembly, "allocations and releases of tensors on the host", 1);
    else if (!failed && tensor.address == UNKNOWN)
        assembly_leave_out(&trace->assembly, "allocations and releases of tensors without an address", 1);
    else
        part_add_tensor(part, &tensor, event->lane->thread);
}

enum what { CALL, OPERATOR, REGION, PYTHON, TENSOR, OVERHEAD, NOTHING, FOREIGN };

static enum what what_is(const char *category, const char *name)
{
    static const struct {
        const char *category;
        enum what what;
    } known[] = {{"cpu_op", OPERATOR},  {"python_function", PYTHON}, {"cuda_runtime", CALL},
                 {"cuda_driver", CALL}, {"user_annotation", REGION}, {"Operator", OPERATOR},
                 {"Runtime", CALL},     {"overhead", OVERHEAD},      {"Trace", NOTHING}};
    for (size_t i = 0; i < COUNT_OF(known); i++)
        if (text_equals(category, known[i].category))
            return known[i].what;
    if (text_equals(name, "[memory]") || text_equals(name, "[OutOfMemory]"))
        return TENSOR;
    return text_starts(name, "Iteration Start: ") || text_equals(name, "Record Window End") ? NOTHING
                                                                                            : FOREIGN;
}

bool kineto_take_host(struct trace *trace, const struct trace_event *event, const char *category,
                      bool instant)
{
    enum what what = what_is(category, event->name);
    if (what >= NOTHING)
        return what == NOTHING;
    struct part *part = what == OVERHEAD ? trace_owner(trace, event->group) : trace_host(trace, event->group);
    if (!part)
        return true;
    if (what == CALL)
        take_call(part, event);
    else if (what == REGION || (what == OPERATOR && is_old_region(event->name)))
        take_region(part, event, instant);
    else if (what == OPERATOR)
        take_operator(part, event);
    else if (what == PYTHON)
        take_python(part, event);
    else if (what == TENSOR)
        take_tensor(trace, part, event);
    else
        part_add(part, ROW_OVERHEAD,
                 &(struct overhead_row){event->start, event->end, UNKNOWN, cupti_names_overhead(event->name),
                                        UNKNOWN},
                 NULL);
    return true;
}
