/* One process's CUDA calls and GPU work, each linked to what it had to wait for.
 *
 * The links come from the order of each stream and from the times: whatever was held up is taken to have
 * waited for the last thing that ended before it went on. That holds for events, graphs and the default
 * stream alike, and needs nothing that an imported file lacks.
 *
 * Calls and work are kept packed, and are read by value with flow_call and flow_work. Those are inlined, so
 * only the members that are used are unpacked. */
#pragma once

#include "analysis/estimate.h"
#include "analysis/explain/excerpt.h"
#include "analysis/kinds.h"
#include "base/packed.h"
#include "profile/gaps.h"
#include "table/table.h"

/* No call, or no work. */
#define NO_INDEX UINT32_MAX
/* Calls, and pieces of work, that are read of one process. Each takes about 10 bytes. */
#define FLOW_MOST_ITEMS 200000000
#define FLOW_MOST_DEVICES 256
/* From a launch call to an idle GPU's starting on it, and between two pieces of work that were both queued.
 */
#define LAUNCH_LATENCY_NS 5000
#define QUEUE_SPACING_NS 1500
#define LONG_GAP_LEAST_NS (100 * NS_PER_US)

enum call_role { CALL_OTHER, CALL_LAUNCH, CALL_GRAPH, CALL_COPY, CALL_WAIT, CALL_ALLOCATE, CALL_LOAD };

/* What the calls of one function from one place share. */
struct site {
    int64_t name, stack, thread;
    enum call_role role;
    bool may_wait;                /* For GPU work, by the function's contract. */
    int64_t frame;                /* The user's, in its stack. */
    bool has_own_line, is_python; /* That frame. */
    int64_t least_ns;             /* Its fastest call. */
    uint32_t a_call;              /* Its last; NO_INDEX on a thread that is left out. */
};

struct call {
    int64_t start, end;
    uint32_t correlation, site;
    uint32_t after;   /* The call that returned last before this one began, on any thread. */
    uint32_t work;    /* The first work that it issued. */
    uint32_t awaited; /* The work that it could not return before. */
};

/* What the runs of one kernel, copy or memset from one place share. */
struct shape {
    int64_t kind; /* A row_kind. */
    int64_t device, stream, stack;
    int64_t name;             /* Of a kernel. */
    int64_t copy_kind, bytes; /* Of a copy. */
    int64_t pageable, in_graph;
};

struct work {
    int64_t start, end;
    uint32_t shape, call;
    uint32_t previous; /* In its stream. */
    uint32_t after;    /* In another stream, if that held it up. */
    int64_t
        delay_ns; /* How long it waited for the GPU for no reason that the recording shows; 0 if not long. */
    bool issued_late; /* The GPU could have begun it earlier, had it been issued earlier. */
};

/* Time that the driver or the profiler took from a thread that drives the GPU. */
struct stall {
    int64_t start, end;
    bool loading; /* Or else the profiler's own. */
    bool tuning;  /* The calls within it are a compiler's, and not the program's. */
};

/* The members of struct call and struct work. See flow_set_link for those that are indices. */
struct packed_calls {
    struct packed start, end, correlation, site, after, work, awaited;
    uint32_t count;
};

struct packed_works {
    struct packed start, end, shape, call, previous, after, delay_ns, issued_late;
    uint32_t count;
};

struct flow {
    const struct profile *profile;
    const struct process *process;
    struct excerpt excerpt;
    gap_list unrecorded; /* The process's own, and what the excerpt skips. */
    VEC(struct site) sites;
    VEC(struct shape) shapes;
    VEC(struct kernel_class) classes;   /* By shape. */
    struct packed_calls calls;          /* By start. Only of threads that issue GPU work or wait for it. */
    struct packed_works works;          /* By start. Only what was timed, or see rebuild.h. */
    VEC(struct stall) stalls;           /* By start. */
    VEC(struct cpu_sample_row) samples; /* Of the host's stacks, by thread and time. See host_samples.h. */
    VEC(int64_t) devices;
    VEC(double) company_ns; /* By shape: its runs' durations, each times the kernels running as it began. */
    int64_t long_gap_ns;    /* Host time between two calls that is more than the cost of issuing work. */
    int64_t longest_gap_ns; /* Between two calls. */
    uint32_t last;          /* The work that ended last. */
    struct figure busy; /* Of a sampled process, whose `works` are rebuilt: how well its GPU time is known. */
    bool has_delays;    /* Some work has a `delay_ns`. */
    bool disturbed;     /* Counter collection changed the times. */
    bool cut_short;     /* There was more than FLOW_MOST_ITEMS. */
    bool has_own_lines; /* Some site has. */
    bool traced;        /* By CUPTI, under warpspy. */
};

/* Honours the profile's filter. For `most_work`, see excerpt_choose. */
void flow_load(struct flow *flow, const struct profile *profile, const struct process *process,
               int64_t most_work);
/* All of it, but a replay that was timed as a whole stays one piece of work. */
void flow_load_for_loops(struct flow *flow, const struct profile *profile, const struct process *process);
void flow_free(struct flow *flow);
/* Warns if it was cut short. */
void flow_note_loss(const struct flow *flow, struct report *report);
/* From the name of a CUDA function. */
enum call_role flow_role_of(const char *function);
/* With these a rule can tell at once that it has nothing to look at. */
bool flow_has_role(const struct flow *flow, enum call_role role);
bool flow_has_shape(const struct flow *flow, bool (*test)(const struct shape *shape));
/* For flow_load: fills in what each call and piece of work waited for, `company_ns` and `last`. */
void flow_link(struct flow *flow);
/* For flow_load: adds to the stalls the ranges in which these threads compile or tune. */
void flow_find_tuning(struct flow *flow, const struct idmap *driving);
/* For flow_load, once it is linked: fills in the devices, the classes, the sites' frames and the gaps. */
void flow_describe(struct flow *flow);

/* A number that runs along with its item's index, as a link to a neighbour does, packs best as the
 * difference. */
static inline void flow_set_link(struct packed *links, uint32_t index, uint32_t to)
{
    if (to != NO_INDEX)
        packed_set(links, index, (INT64_C(1) << 32) + to - index);
}

static ALWAYS_INLINE uint32_t flow_get_link(const struct packed *links, uint32_t index)
{
    return packed_is_known(links, index) ? (uint32_t)(index + packed_known(links, index)) : NO_INDEX;
}

static ALWAYS_INLINE struct call flow_call(const struct flow *flow, uint32_t index)
{
    const struct packed_calls *calls = &flow->calls;
    return (struct call){
        packed_known(&calls->start, index),        packed_known(&calls->end, index),
        flow_get_link(&calls->correlation, index), (uint32_t)packed_known(&calls->site, index),
        flow_get_link(&calls->after, index),       flow_get_link(&calls->work, index),
        flow_get_link(&calls->awaited, index)};
}

static ALWAYS_INLINE struct work flow_work(const struct flow *flow, uint32_t index)
{
    const struct packed_works *works = &flow->works;
    return (struct work){packed_known(&works->start, index),
                         packed_known(&works->end, index),
                         (uint32_t)packed_known(&works->shape, index),
                         flow_get_link(&works->call, index),
                         flow_get_link(&works->previous, index),
                         flow_get_link(&works->after, index),
                         packed_is_known(&works->delay_ns, index) ? packed_known(&works->delay_ns, index) : 0,
                         packed_is_known(&works->issued_late, index)};
}

/* Of the work that this one had to follow, that which ended last; or NO_INDEX. */
static ALWAYS_INLINE uint32_t work_blocker(struct work work)
{
    return work.after != NO_INDEX ? work.after : work.previous;
}

static ALWAYS_INLINE const struct site *flow_site(const struct flow *flow, struct call call)
{
    return &flow->sites.at[call.site];
}

static ALWAYS_INLINE enum call_role flow_role(const struct flow *flow, uint32_t call)
{
    return flow_site(flow, flow_call(flow, call))->role;
}

static ALWAYS_INLINE const struct shape *flow_shape(const struct flow *flow, struct work work)
{
    return &flow->shapes.at[work.shape];
}

static inline struct kernel_class flow_class(const struct flow *flow, const struct shape *shape)
{
    return flow->classes.at[shape - flow->shapes.at];
}

/* The end of the work that follows `first` and has the same call: of a graph's nodes, unless other work runs
 * beside them. */
static inline uint32_t flow_issued_end(const struct flow *flow, uint32_t first)
{
    uint32_t call = flow_work(flow, first).call, end = first + 1;
    while (call != NO_INDEX && end < flow->works.count && flow_work(flow, end).call == call)
        end++;
    return end;
}

/* The shape of the first work that a call issued, or NULL. */
static ALWAYS_INLINE const struct shape *flow_issued(const struct flow *flow, struct call call)
{
    return call.work == NO_INDEX ? NULL : flow_shape(flow, flow_work(flow, call.work));
}

static ALWAYS_INLINE int64_t flow_recorded_ns(const struct flow *flow, int64_t from, int64_t to)
{
    return to - from - gaps_ns(&flow->unrecorded, from, to);
}

/* Recorded host time between the call before and this one. */
static ALWAYS_INLINE int64_t flow_gap_ns(const struct flow *flow, struct call call)
{
    return call.after == NO_INDEX ? 0 : flow_recorded_ns(flow, flow_call(flow, call.after).end, call.start);
}

/* A copy between the host and a device. */
static inline bool shape_is_transfer(const struct shape *shape)
{
    return shape->kind == ROW_COPY && shape->copy_kind >= COPY_HTOD && shape->copy_kind <= COPY_ATOH;
}

static inline bool shape_is_upload(const struct shape *shape)
{
    return shape->kind == ROW_COPY && (shape->copy_kind == COPY_HTOD || shape->copy_kind == COPY_HTOA);
}

/* How long a call was held up by work that earlier calls had issued. */
static ALWAYS_INLINE int64_t flow_blocked_ns(const struct flow *flow, struct call call)
{
    uint32_t earlier = call.awaited;
    if (earlier != NO_INDEX && earlier == call.work)
        earlier = work_blocker(flow_work(flow, earlier));
    return earlier == NO_INDEX ? 0 : max64(0, min64(flow_work(flow, earlier).end, call.end) - call.start);
}
