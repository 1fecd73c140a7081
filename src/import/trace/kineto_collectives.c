/* torch.profiler copies the arguments of `record_param_comms` to the kernel that it launches. */
#include "base/hash.h"
#include "base/text.h"
#include "import/assembly/collectives.h"
#include "import/pytorch.h"
#include "import/trace/kineto.h"

#define MOST_ELEMENTS (INT64_C(1) << 56)

static int64_t datatype_of(const char *name)
{
    static const char *const names[DATATYPE_COUNT] = {"Char",   "Byte",     "Int",           "UInt32",
                                                      "Long",   "UInt64",   "Half",          "Float",
                                                      "Double", "BFloat16", "Float8_e4m3fn", "Float8_e5m2"};
    for (int64_t type = 0; name && type < DATATYPE_COUNT; type++)
        if (text_equals(name, names[type]))
            return type;
    return UNKNOWN;
}

/* As NCCL's call names them. */
static int64_t bytes_of(const struct trace_object *object, int64_t operation, int64_t ranks)
{
    int64_t in = number_of(object_arg(object, "In msg nelems")),
            out = number_of(object_arg(object, "Out msg nelems")),
            size = pytorch_type_bytes(object_arg(object, "dtype"));
    int64_t elements = operation == COLLECTIVE_ALL_GATHER || operation == COLLECTIVE_GATHER        ? in
                       : operation == COLLECTIVE_REDUCE_SCATTER || operation == COLLECTIVE_SCATTER ? out
                       : operation != COLLECTIVE_ALL_TO_ALL ? max64(in, out)
                       : ranks > 0 && in >= 0               ? in / ranks
                                                            : UNKNOWN;
    return elements < 0 || elements > MOST_ELEMENTS || size == UNKNOWN ? UNKNOWN : elements * size;
}

/* A group's name is the same on all its ranks. Groups that are made side by side can share it. */
static int64_t communicator_of(struct part *part, const struct trace_object *object, int64_t ranks)
{
    const char *name = object_arg(object, "Process Group Name"),
               *members = object_arg(object, "Process Group Ranks"),
               *purpose = object_arg(object, "Process Group Description");
    uint64_t id = members ? hash_bytes(members, strlen(members), 0) : 0;
    id = name ? hash_bytes(name, strlen(name), id) : id;
    char *title = name && purpose && !text_equals(purpose, "undefined")
                      ? must_asprintf("%s (%s)", purpose, name)
                      : NULL;
    int64_t number = collectives_add_communicator(
        part, (struct communicator_row){0, name || members ? (int64_t)id : UNKNOWN, UNKNOWN, ranks,
                                        builder_string(part->builder, title ? title : name)});
    free(title);
    return number;
}

void kineto_take_collective(struct part *part, const struct trace_object *object,
                            const struct kernel_row *kernel)
{
    int64_t operation = collectives_operation(object_arg(object, "Collective name")),
            ranks = max64(number_of(object_arg(object, "Group size")), UNKNOWN);
    if (operation == UNKNOWN || kernel->correlation == UNKNOWN || kernel->graph != UNKNOWN ||
        kernel->start == UNKNOWN)
        return;
    struct collective_row call =
        collectives_call(kernel->start, kernel->correlation, communicator_of(part, object, ranks), operation);
    call.bytes = bytes_of(object, operation, ranks);
    call.datatype = datatype_of(object_arg(object, "dtype"));
    if (operation == COLLECTIVE_SEND || operation == COLLECTIVE_RECEIVE) /* For these it is the peer's. */
        call.peer = max64(number_of(object_arg(object, "Rank")), UNKNOWN);
    part_add(part, ROW_COLLECTIVE, &call, NULL);
    collectives_add_carrier(part, kernel->start, call.batch, kernel->correlation);
}
