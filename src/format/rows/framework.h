/* Rows for what a framework such as PyTorch does. Its operators and modules are frames of the stack tree. See
 * schema.h for the notation, and docs/format.md for how they fit together. */
#pragma once

/* What was hooked, such as "PyTorch". */
#define OPS_FACT "ops"
/* A level: the energy that a GPU has used, in joules, from any origin. */
#define ENERGY_LEVEL "energy_joules"

enum tensor_action { TENSOR_ALLOCATE, TENSOR_RELEASE, TENSOR_FAILURE };
#define TENSOR_ACTION_LABELS "allocate", "release", "failure"

/* clang-format off */
#define OPERATOR_COLUMNS(C, E) \
    C(start, TIME, "when the call began") \
    C(end, END, "when it returned") \
    C(thread, INT, "thread id") \
    C(stack, FRAME, "the operator's own frame") \
    C(captured, INT, "1 if its work went into a graph, and did not run", .role = HOLDS_DETAIL)

#define TENSOR_COLUMNS(C, E) \
    C(time, TIME, "when it happened") \
    E(action, TENSOR_ACTION, "what happened; a failure is an out-of-memory error") \
    C(address, ADDRESS, "first byte") \
    C(bytes, INT, "size of the block, or what was asked for in vain", .unit = VALUE_BYTES) \
    C(device, INT, "device id", .role = HOLDS_DEVICE) \
    C(stack, FRAME, "innermost stack frame of an allocation or a failure") \
    C(allocated, INT, "what tensors held on that device afterwards", .unit = VALUE_BYTES) \
    C(reserved, INT, "what the allocator had taken from CUDA by then", .unit = VALUE_BYTES)
/* clang-format on */
