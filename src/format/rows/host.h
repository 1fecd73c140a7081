/* Rows for what host threads do. See schema.h for the notation. */
#pragma once

enum api_layer { API_RUNTIME, API_DRIVER };
#define API_LAYER_LABELS "runtime", "driver"

enum launch_kind {
    LAUNCH_KERNEL,
    LAUNCH_GRAPH,
    LAUNCH_NODE,      /* A kernel of a launched graph that is slow to finish. */
    LAUNCH_WITHDRAWN, /* The launch with this correlation failed, or was only captured into a graph. */
    LAUNCH_AWAITED,   /* A blocking copy has returned, so earlier launches on its stream have finished. */
    LAUNCH_COPY,      /* These two are being timed as samples. Their `node` is bytes << 4 | copy_kind. */
    LAUNCH_MEMSET,
};
#define LAUNCH_KIND_LABELS "kernel", "graph", "node", "withdrawn", "awaited", "copy", "memset"

enum sync_kind { SYNC_CONTEXT, SYNC_STREAM, SYNC_EVENT, SYNC_STREAM_WAIT, SYNC_EVENT_RECORD };
#define SYNC_KIND_LABELS "context", "stream", "event", "stream_wait", "event_record"

enum memory_action { MEMORY_ALLOCATE, MEMORY_RELEASE };
#define MEMORY_ACTION_LABELS "allocate", "release"

enum range_kind {
    RANGE_PUSH_POP,
    RANGE_START_END,
    RANGE_MARK,
    RANGE_STRAY_END, /* The end of a range whose start was not recorded; it begins when it ends. */
};
#define RANGE_KIND_LABELS "push_pop", "start_end", "mark", "stray_end"

enum payload_kind { PAYLOAD_NONE, PAYLOAD_UNSIGNED, PAYLOAD_SIGNED, PAYLOAD_REAL };
#define PAYLOAD_KIND_LABELS "none", "unsigned", "signed", "real"

enum overhead_kind {
    OVERHEAD_OTHER,
    OVERHEAD_COMPILER,
    OVERHEAD_FLUSH,
    OVERHEAD_INSTRUMENTATION,
    OVERHEAD_RESOURCE,
    OVERHEAD_MODULE_LOADING,
    OVERHEAD_FUNCTION_LOADING,
    OVERHEAD_QUEUE_FULL,
    OVERHEAD_BUFFER_REQUEST,
    OVERHEAD_UNIFIED_SETUP
};
#define OVERHEAD_KIND_LABELS \
    "other", "compiler", "flush", "instrumentation", "resource", "module_loading", "function_loading", \
        "queue_full", "buffer_request", "unified_setup"

/* clang-format off */
#define API_COLUMNS(C, E) \
    C(start, TIME, "when the call began") \
    C(end, END, "when it returned; unknown if it never did") \
    C(correlation, SERIAL, "id that the call's GPU work carries too; unique within the process", .role = HOLDS_CORRELATION) \
    C(thread, INT, "thread id") \
    C(name, STRING, "function, without a version suffix", .role = HOLDS_NAME) \
    E(layer, API_LAYER, "which API") \
    C(callback, INT, "CUPTI's callback id within that API", .role = HOLDS_DETAIL) \
    C(result, INT, "the call's error code; 0 is success") \
    C(range, FRAME, "innermost NVTX range around the call", .role = HOLDS_RANGE) \
    C(stack, FRAME, "innermost stack frame of the call")

#define LAUNCH_COLUMNS(C, E) \
    C(correlation, SERIAL, "the API call", .role = HOLDS_CORRELATION) \
    E(kind, LAUNCH_KIND, "what was launched") \
    C(name, STRING, "the kernel's symbol", .role = HOLDS_KERNEL) \
    C(context, INT, "context id") \
    C(stream, INT, "stream id", .role = HOLDS_STREAM) \
    C(node, INT, "graph node id; for a graph that is timed as a whole, the graph's id; for a copy or memset, 16 times its bytes plus its direction") \
    C(range, FRAME, "innermost NVTX range around the call", .role = HOLDS_RANGE) \
    C(stack, FRAME, "innermost stack frame of the call")

#define SYNC_COLUMNS(C, E) \
    C(start, TIME, "when the call began") \
    C(end, END, "when it returned") \
    C(correlation, SERIAL, "the API call", .role = HOLDS_CORRELATION) \
    E(kind, SYNC_KIND, "the host waits for a context, stream or event; a stream waits for an event; an event is recorded") \
    C(context, INT, "context id") \
    C(stream, INT, "stream id, where the call names one", .role = HOLDS_STREAM) \
    C(event, ADDRESS, "event handle, where the call names one; handles are reused")

#define MEMORY_COLUMNS(C, E) \
    C(time, TIME, "when it happened") \
    C(correlation, SERIAL, "the API call", .role = HOLDS_CORRELATION) \
    E(action, MEMORY_ACTION, "what happened") \
    E(memory_kind, MEMORY_KIND, "kind of memory") \
    C(address, ADDRESS, "first byte") \
    C(bytes, INT, "size", .unit = VALUE_BYTES) \
    C(device, INT, "device id", .role = HOLDS_DEVICE) \
    C(context, INT, "context id") \
    C(stream, INT, "stream id, for a stream-ordered call", .role = HOLDS_STREAM)

#define RANGE_COLUMNS(C, E) \
    C(start, TIME, "when it opened") \
    C(end, END, "when it closed; equal to start for a mark; unknown if it never closed") \
    C(thread, INT, "thread that opened it") \
    C(frame, FRAME, "its name, its domain and the ranges around it", .role = HOLDS_RANGE) \
    E(kind, RANGE_KIND, "how it was made") \
    C(category, INT, "NVTX category") \
    C(color, INT, "ARGB colour", .role = HOLDS_DETAIL) \
    E(payload_kind, PAYLOAD_KIND, "how to read the payload") \
    C(payload, INT, "the payload's bits") \
    C(end_thread, INT, "thread that closed it, if another")

#define OVERHEAD_COLUMNS(C, E) \
    C(start, TIME, "when it began") \
    C(end, END, "when it ended") \
    C(correlation, SERIAL, "the API call that it delayed", .role = HOLDS_CORRELATION) \
    E(kind, OVERHEAD_KIND, "what the driver or CUPTI was doing") \
    C(thread, INT, "thread id")

#define CPU_SAMPLE_COLUMNS(C, E) \
    C(time, TIME, "when it was taken") \
    C(thread, INT, "thread id") \
    C(stack, FRAME, "innermost stack frame") \
    C(weight_ns, INT, "time that the sample stands for", .unit = VALUE_NS) \
    C(idle, INT, "1 if it was taken only because no CUDA call had been made for a while")

#define WHEREABOUTS_COLUMNS(C, E) \
    C(time, TIME, "when it was seen; the same for all threads of one look") \
    C(thread, INT, "thread id") \
    C(stack, FRAME, "its innermost Python frame") \
    C(call, STRING, "the function of CUDA or NCCL that it was in, if any")
/* clang-format on */
