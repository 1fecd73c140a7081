/* Rows for communication between ranks. See schema.h for the notation, and docs/format.md for how they fit
 * together. */
#pragma once

/* The version of NCCL whose calls were followed, such as "2.28.9". */
#define NCCL_FACT "nccl"

enum collective_operation {
    COLLECTIVE_ALL_REDUCE,
    COLLECTIVE_ALL_GATHER,
    COLLECTIVE_REDUCE_SCATTER,
    COLLECTIVE_ALL_TO_ALL,
    COLLECTIVE_BROADCAST,
    COLLECTIVE_REDUCE,
    COLLECTIVE_GATHER,
    COLLECTIVE_SCATTER,
    COLLECTIVE_SEND,
    COLLECTIVE_RECEIVE,
    COLLECTIVE_OPERATION_COUNT
};
#define COLLECTIVE_OPERATION_LABELS \
    "all_reduce", "all_gather", "reduce_scatter", "all_to_all", "broadcast", "reduce", "gather", "scatter", \
        "send", "receive"

/* These two keep NCCL's numbers. */
enum collective_datatype {
    DATATYPE_INT8,
    DATATYPE_UINT8,
    DATATYPE_INT32,
    DATATYPE_UINT32,
    DATATYPE_INT64,
    DATATYPE_UINT64,
    DATATYPE_FLOAT16,
    DATATYPE_FLOAT32,
    DATATYPE_FLOAT64,
    DATATYPE_BFLOAT16,
    DATATYPE_FLOAT8_E4M3,
    DATATYPE_FLOAT8_E5M2,
    DATATYPE_COUNT
};
#define COLLECTIVE_DATATYPE_LABELS \
    "int8", "uint8", "int32", "uint32", "int64", "uint64", "float16", "float32", "float64", "bfloat16", \
        "float8_e4m3", "float8_e5m2"

enum collective_reduction {
    REDUCTION_SUM,
    REDUCTION_PRODUCT,
    REDUCTION_MAX,
    REDUCTION_MIN,
    REDUCTION_AVERAGE,
    REDUCTION_CUSTOM,
};
#define COLLECTIVE_REDUCTION_LABELS "sum", "product", "max", "min", "average", "custom"

enum carrier_kind {
    CARRIER_KERNEL,
    CARRIER_CAPTURED, /* The launch went into a graph. It cancels a `kernel` row with its correlation. */
    CARRIER_NONE,     /* The call returned, and no kernel was launched. */
    CARRIER_FAILED,   /* The call returned an error. */
};
#define CARRIER_KIND_LABELS "kernel", "captured", "none", "failed"

/* What a `collective` row and a `collective_node` row both say. */
/* clang-format off */
#define COLLECTIVE_CALL_COLUMNS(C, E) \
    C(communicator, INT, "the communicator's number") \
    E(operation, COLLECTIVE_OPERATION, "what it does") \
    C(bytes, INT, "the count that the call names, in bytes: one rank's share for all-gather, reduce-scatter, all-to-all, gather and scatter", .unit = VALUE_BYTES) \
    E(datatype, COLLECTIVE_DATATYPE, "type of the elements") \
    E(reduction, COLLECTIVE_REDUCTION, "how elements are combined, where they are") \
    C(peer, INT, "the root, or the other end of a send or receive, as a rank in the communicator")

#define COMMUNICATOR_COLUMNS(C, E) \
    C(number, INT, "what this process's rows know it by, from 1; a later row replaces an earlier one") \
    C(id, ADDRESS, "the same on all its ranks, and different for every other communicator") \
    C(rank, INT, "this member's rank in it") \
    C(ranks, INT, "how many ranks it has") \
    C(name, STRING, "its name, where an imported file has one")

#define COLLECTIVE_COLUMNS(C, E) \
    C(time, TIME, "when the call began") \
    C(batch, SERIAL, "the same for calls that are launched together, as those of a group are") \
    C(sequence, SERIAL, "how many collectives of any operation the communicator had before it; for a send or receive, how many with that peer and direction; unknown unless all were seen") \
    C(ordinal, SERIAL, "the same, counted from wherever this recording joined, which differs between ranks", .role = HOLDS_DETAIL) \
    C(thread, INT, "thread id") \
    C(range, FRAME, "innermost NVTX range around the call", .role = HOLDS_RANGE) \
    C(stack, FRAME, "innermost stack frame of the call") \
    COLLECTIVE_CALL_COLUMNS(C, E)

#define CARRIER_COLUMNS(C, E) \
    C(time, TIME, "when the launch began, or the call returned without one") \
    C(batch, SERIAL, "the collectives that it is about") \
    E(kind, CARRIER_KIND, "a kernel was launched for them, or captured into a graph; or their call returned without a launch, or with an error") \
    C(communicator, INT, "if the batch has several communicators, the one that the kernel is for, where that is known") \
    C(correlation, SERIAL, "the launch", .role = HOLDS_CORRELATION) \
    C(context, INT, "context id") \
    C(stream, INT, "stream id", .role = HOLDS_STREAM)

#define COLLECTIVE_NODE_COLUMNS(C, E) \
    C(node, SERIAL, "graph node id, as the kernels of replays have it") \
    C(member, INT, "its place among the collectives of that node, from 0") \
    C(batch, SERIAL, "that of the call that was captured") \
    C(capture_range, FRAME, "innermost NVTX range around that call", .role = HOLDS_CAPTURE_RANGE) \
    C(stack, FRAME, "innermost stack frame of that call") \
    COLLECTIVE_CALL_COLUMNS(C, E)
/* clang-format on */
