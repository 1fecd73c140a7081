/* What the agent keeps for each of the program's threads. */
#pragma once

#include "agent/frameworks/autograd.h"
#include "agent/nccl/call.h"
#include "agent/session/quick_clock.h"
#include "agent/session/record.h"
#include "cuda/cupti.h"

#define THREAD_STREAM_CACHE 64
#define RANGE_BORROWED UINT64_MAX /* Pushed by the thread that an autograd thread works for. */

struct open_range {
    struct range_row row; /* With no start if it opened outside the current session. */
    const void *domain;
    int64_t name, domain_name;
    int64_t path;   /* The frame of this range inside those now below it. */
    uint64_t cover; /* 0 if this thread pushed it; otherwise a cover's number, or RANGE_BORROWED. */
};

struct known_stream {
    CUcontext context;
    CUstream stream;
    uint32_t generation;
    int64_t id;
    /* For the light engine alone. */
    int64_t context_id, device;
    uint32_t unmarked; /* Pieces of work since the last event of ours. */
    uint32_t waits;    /* Of the thread, when it launched `unproven`: see light/queues.h. */
    CUfunction unproven;
};

/* For the light engine. */
struct light_thread {
    int64_t next_mark, marks; /* The earliest time for one, and how many it has made. */
    uint64_t streams_used;    /* A bit for each in the cache. */
    int64_t last_work;        /* A correlation id. */
    CUfunction unproven;      /* The last such function since the thread's last wait. */
    int64_t unproven_work, unproven_stream;
    uint16_t stratum; /* Of its last launch. */
    bool faulted;
    bool on_several; /* There were others, on other streams. */
    uint32_t waits;
};

/* What a call in progress means to cupti/replays.c. */
struct replay_call {
    uint32_t graph;
    int64_t began;
    struct lap *lap; /* If it is a replay that is timed as a whole. */
    bool wiping, forbids_pause;
};

struct thread {
    int64_t id;
    uint32_t epoch;
    struct quick_clock clock;
    uint64_t random;
    struct light_thread light;
    struct nccl_thread nccl;
    struct ring *ring;
    struct ring_thread *slot; /* Never NULL: `spare` when the ring has none free. */
    bool busy;                /* In the agent, or one of ours: its CUDA calls are not recorded. */

    /* The outermost CUDA call in progress is slot->call. */
    bool in_call, call_in_window;
    CUpti_CallbackDomain call_domain;
    int64_t noted_correlation; /* A driver call shares that of the runtime call around it. */
    struct launch_row launch;
    bool launching, captured;
    bool waited;       /* For the GPU, in this call. */
    int context_calls; /* In progress, that hold off flushes. */
    int64_t sync_start;
    struct replay_call replay;

    struct open_range *ranges;
    size_t range_count, range_capacity, foreign_count; /* The last are those that it did not push. */
    size_t ranges_refused; /* Pushes past the depth limit, whose pops are still to come. */
    bool covers_left_out;
    uint64_t covers_version;     /* Of the covers in `ranges`. */
    const struct caller *lender; /* Of the borrowed ones. */
    uint64_t lender_version;
    struct autograd autograd;
    struct open_operators *operators;    /* Of frameworks/operators.c; NULL without --ops. */
    uint32_t work_issued, work_captured; /* These rise with each call that does so. */

    struct known_stream streams[THREAD_STREAM_CACHE];
    struct ring_thread spare;
};

/* Set where NVTX is followed only during a session, so that pops may have been missed since the last. */
extern _Atomic bool thread_drops_old_ranges;

/* The calling thread's state, fit for the current session; NULL when out of memory. */
struct thread *thread_self(void);
/* Shows the open ranges from `first` up in the ring, where they survive a kill, and to autograd threads. */
void thread_publish_ranges(struct thread *thread, size_t first);
/* The same for one that has just been pushed. Reading its row back so soon would stall the processor. */
void thread_publish_push(struct thread *thread, struct range_row row);
/* In the child of a fork. */
void thread_forked(void);
/* Makes CUDA calls of the calling thread go unrecorded. For threads of ours. */
void thread_ignore_calls(void);
