/* What the stand-in driver shares with the stand-in CUPTI and the scripted program.
 *
 * The GPU is a calculation: each piece of work is given its start and end on the wall clock when it is
 * issued, and has finished once that end has passed. */
#pragma once

#include "base/clock.h"

#include <cupti.h>
#include <pthread.h>
#include <stdatomic.h>

#define NEVER INT64_MAX
#define MAX_CONTEXTS 64
#define MAX_STREAMS 1024

struct CUfunc_st {
    const char *name;
    int64_t ns; /* How long it runs. */
    bool faults;
    bool is_kernel; /* A CUkernel, which a launch takes too. */
    /* In place of `ns`, for a kernel whose end depends on its first argument. It may take a while to say. */
    int64_t (*end)(const void *argument, int64_t start);
};

/* What a thread's later work has beyond its call's own arguments. 0 for none. */
struct traits {
    int64_t early_ns; /* A kernel starts this long before the one ahead of it ends. */
    unsigned carveout, cluster_blocks, active_clusters, shared_bytes;
    unsigned copies; /* Of a batch. */
};
extern _Thread_local struct traits standin_traits;

struct CUstream_st {
    CUcontext context;
    uint32_t id;
    int64_t busy_until;
    CUgraph capture;
    uint64_t capture_id;
    bool captures_globally;
};

struct CUctx_st {
    uint32_t id, device;
    CUstream null_stream;
    _Atomic int64_t fault_time; /* NEVER while it is healthy. */
    uint16_t green_sms;         /* 0 unless it is a green context. */
    _Atomic int *captures;      /* That are open. */
    pthread_t handler;
    pthread_rwlock_t lock; /* A copy that waits shares it. Making or destroying an event needs it alone. */
    _Atomic bool destroyed;
};

struct CUevent_st {
    int64_t time;
    CUcontext context; /* NULL for the program's own, which cuEventCreate did not make. */
};

/* A kernel, copy or memset. The issuer sets the first group of members and the GPU the second. */
struct work {
    CUpti_ActivityKind kind;
    CUfunction function;
    unsigned grid[3], block[3], shared_bytes;
    uint64_t bytes;
    uint8_t copy_kind, value;
    bool async;
    uint64_t node;
    const void *argument;

    CUstream stream;
    uint32_t correlation;
    int64_t start, end;
    struct traits traits;
};

struct CUgraphNode_st {
    struct work work;
    CUgraphNode next;
};

struct CUgraph_st {
    uint32_t id, node_count;
    CUgraphNode first, last;
};

struct CUgraphExec_st {
    struct CUgraph_st graph;
};

/* One API call in progress. */
struct call {
    CUpti_CallbackDomain domain;
    CUpti_CallbackId id;
    const char *name;
    const void *params;
    const char *symbol;
    uint32_t correlation;
    uint64_t tool_data;
    int64_t start;
    int result;
};

/* How CUPTI hears of what the driver does. */
struct tool {
    void (*call)(struct call *call, CUpti_ApiCallbackSite site);
    void (*resource)(CUpti_CallbackIdResource event, CUpti_ResourceData *data);
    void (*work)(const struct work *work);
    void (*memory)(CUpti_ActivityMemoryOperationType action, uint64_t address, uint64_t bytes);
    void (*migration)(uint64_t bytes);
    void (*drop)(size_t records);
};

struct machine {
    const struct tool *_Atomic tool;
    _Atomic bool started, ever_traced;
    _Atomic int64_t driver_entries, driver_exits, issued;
    _Atomic int64_t events, events_recorded, global_captures;
    struct CUctx_st contexts[MAX_CONTEXTS];
    struct CUstream_st streams[MAX_STREAMS];
    _Atomic int context_count, stream_count;
};
extern struct machine standin;

#define TELL_TOOL(event, ...) \
    do { \
        const struct tool *listener = standin.tool; \
        if (listener) \
            listener->event(__VA_ARGS__); \
    } while (0)

/* The number in an environment variable. */
int64_t standin_setting(const char *name, int64_t fallback);
/* Whether STANDIN_REFUSE, a list with commas, holds this word. */
bool standin_refuses(const char *word);
/* Aborts. For what would hang or corrupt a real process. */
_Noreturn void standin_misuse(const char *what);

/* Starts a thread of the driver's own. They are how warpspy tells that CUDA runs, and in how many contexts.
 */
pthread_t standin_start_thread(const char *name);
/* Waits for all work, as CUPTI does. It is misuse if that would be long. */
void standin_drain(void);

/* Begins the definition of an entry point in the driver's form, which calls its body through a pointer. */
#define ENTRY(name, ...) \
    static CUresult body_##name(__VA_ARGS__); \
    __attribute__((used, visibility("hidden"), section("slots"))) __typeof__(body_##name) *slot_##name = \
        body_##name; \
    __asm__(".pushsection .text\n.globl " #name "\n.type " #name ", @function\n" #name ":\n.cfi_startproc\n" \
            "cmpl $0x321cba00, standin_shut_down(%rip)\nje 1f\n1: push %rbp\n.cfi_def_cfa_offset 16\n" \
            ".cfi_offset %rbp, -16\nmov %rsp, %rbp\n.cfi_def_cfa_register %rbp\nsub $8, %rsp\n" \
            ".irp at, 48, 40, 32, 24, 16\npush \\at(%rbp)\n.endr\ncall *slot_" #name "(%rip)\n" \
            "leave\n.cfi_def_cfa %rsp, 8\nret\n.cfi_endproc\n.size " #name ", . - " #name "\n.popsection"); \
    static CUresult body_##name(__VA_ARGS__)

/* How many of those pointers lead out of the driver. */
int standin_redirected(void);

void standin_enter(struct call *call);
int standin_exit(struct call *call, int result);
/* Of the calling thread's outermost call. */
uint32_t standin_correlation(void);

/* The body of an API function: tells the tool of the call before and after `work`, and returns its result. */
#define TRACED(domain, id, name, params, symbol, work) \
    struct call call = {domain, id, name, params, symbol}; \
    standin_enter(&call); \
    return standin_exit(&call, work)
#define DRIVER_CALL(name, params, symbol, work) \
    TRACED(CUPTI_CB_DOMAIN_DRIVER_API, CUPTI_DRIVER_TRACE_CBID_##name, #name, params, symbol, work)
#define DRIVER(name, work, ...) DRIVER_CALL(name, (&(name##_params){__VA_ARGS__}), NULL, work)

/* The calling thread's context, or NULL. */
CUcontext standin_context(void);
/* The stream that a handle means in a context. */
CUstream standin_stream(CUcontext context, CUstream handle);
/* Queues work on a stream, or adds it to the graph that the stream is capturing. */
CUresult standin_issue(CUstream handle, struct work work);
/* Holds a stream up until `time`; returns when it will be idle. */
int64_t standin_hold(CUstream handle, int64_t time);
/* Success, unless the context has faulted. */
CUresult standin_health(CUcontext context);
/* For a call that spoils another thread's global capture, unless this thread's mode is relaxed. */
void standin_mind_captures(void);
/* Sleeps until then, or until the context faults. */
CUresult standin_wait(int64_t until);
/* When all that is queued in a context will have finished. */
int64_t standin_idle_time(CUcontext context);
void standin_add_node(CUgraph graph, const struct work *work, CUgraphNode original);
