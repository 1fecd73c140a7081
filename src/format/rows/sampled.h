/* Rows for recordings that count all GPU work and time a part of it. See schema.h for the notation, and
 * docs/format.md for how they fit together. */
#pragma once

#include "base/base.h"

#define ENGINE_FACT "engine"
#define ENGINE_CUPTI "cupti" /* Also of a recording that does not say. */
#define ENGINE_LIGHT "light"
#define GRAPHS_FACT "graphs"
#define GRAPHS_SAMPLE "sample"

enum node_kind { NODE_KERNEL, NODE_COPY, NODE_MEMSET, NODE_KIND_COUNT };
#define NODE_KIND_LABELS "kernel", "copy", "memset"

/* A launch's shape in two words. CUDA's limits leave room for every part. */
static inline int64_t counted_grid(uint32_t x, uint32_t y, uint32_t z)
{
    return (int64_t)((uint64_t)(z & 0xffff) << 47 | (uint64_t)(y & 0xffff) << 31 | (x & 0x7fffffff));
}

static inline int64_t counted_block(uint32_t x, uint32_t y, uint32_t z, uint32_t dynamic_shared)
{
    return (int64_t)((uint64_t)(dynamic_shared & 0x7ffffff) << 36 | (uint64_t)(z & 0xfff) << 24 |
                     (y & 0xfff) << 12 | (x & 0xfff));
}

/* Kernels, copies, memsets and replays end with these columns: see sampling_row. */
/* clang-format off */
#define SAMPLING_COLUMNS(C, E) \
    C(issued, TIME, "when the call that issued it began, where only a sample is timed", .role = HOLDS_DETAIL) \
    C(weight, REAL, "for a timed sample, one over the probability with which it was picked", .role = HOLDS_DETAIL) \
    C(excess_ns, INT, "what timing it with events added, which has been subtracted", .unit = VALUE_NS) \
    C(excess_error_ns, INT, "how far the mean of such corrections may be off", .unit = VALUE_NS, .role = HOLDS_DETAIL) \
    C(stratum, INT, "the same for launches that are estimated from the same samples; readers work it out", .role = HOLDS_DETAIL)

#define COUNTED_COLUMNS(C, E) \
    C(time, TIME, "when the call began") \
    C(correlation, SERIAL, "the API call", .role = HOLDS_CORRELATION) \
    C(name, STRING, "the kernel's symbol", .role = HOLDS_KERNEL) \
    C(context, INT, "context id") \
    C(stream, INT, "stream id", .role = HOLDS_STREAM) \
    C(range, FRAME, "innermost NVTX range around the call", .role = HOLDS_RANGE) \
    C(stack, FRAME, "innermost stack frame of the call") \
    C(grid, INT, "blocks along x, y and z, in 31, 16 and 16 bits from the lowest") \
    C(block, INT, "threads along x, y and z in 12 bits each from the lowest, then bytes of dynamic shared memory")

#define REPLAY_COLUMNS(C, E) \
    WORK_COLUMNS(C, E) \
    SAMPLING_COLUMNS(C, E)

#define NODE_COLUMNS(C, E) \
    C(graph, INT, "graph id") \
    C(node, SERIAL, "graph node id") \
    E(kind, NODE_KIND, "what it does") \
    C(name, STRING, "a kernel's symbol", .role = HOLDS_KERNEL) \
    C(grid, INT, "a kernel's blocks along x, y and z, in 31, 16 and 16 bits from the lowest") \
    C(block, INT, "its threads along x, y and z in 12 bits each from the lowest, then bytes of dynamic shared memory") \
    C(bytes, INT, "bytes copied or set", .unit = VALUE_BYTES) \
    E(copy_kind, COPY_KIND, "a copy's direction") \
    C(capture_range, FRAME, "innermost NVTX range around the call that made it", .role = HOLDS_CAPTURE_RANGE) \
    C(stack, FRAME, "innermost stack frame of that call")

#define PROGRESS_COLUMNS(C, E) \
    C(time, TIME, "when it was seen") \
    C(context, INT, "context id") \
    C(stream, INT, "stream id", .role = HOLDS_STREAM) \
    C(correlation, SERIAL, "an API call that issued work to the stream", .role = HOLDS_CORRELATION) \
    C(reached, INT, "1 if the stream had finished that work and all before it; 0 if it had not, or if a wait for it had long not returned")
/* clang-format on */
