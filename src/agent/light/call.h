/* One call of the driver by the program, from the detour that it arrives in until it returns. */
#pragma once

#include "agent/agent.h"
#include "agent/light/relaxed.h"
#include "agent/nvtx/range_stack.h"
#include "agent/session/window.h"
#include "agent/stacks/stacks.h"
#include "cuda/slots.h"

#define NO_ARGUMENT 0 /* Arguments are counted from 1. */

struct call;

enum entry_flag {
    ENTRY_PER_THREAD = 1, /* A NULL stream is the thread's own. */
    ENTRY_UNLISTED = 2,   /* It gets no api row. */
    ENTRY_ALWAYS = 4,     /* It is followed while the window is closed too. */
    ENTRY_GUARD = 8,      /* And for as long as there are events of ours. */
};

/* An entry point of the driver. */
struct entry {
    struct redirection redirection;
    _Atomic int64_t name_id;           /* 0 if it is not listed in this session. */
    void (*follow)(struct call *call); /* Makes the call, with call_make. */
    uint8_t flags;
    uint8_t stream; /* Which argument that is, if any. */
    uint8_t form;   /* These two mean what `follow` says. */
    uint8_t size;
    const char *symbol, *name;
};

struct call {
    const uintptr_t *arguments;
    const struct entry *entry;
    struct thread *thread;
    bool in_window; /* Also false once the call has outlasted its session. */
    CUresult result;
    struct api_row row;
};

extern _Atomic int64_t call_last_correlation;
extern _Atomic bool call_has_stacks;

static inline uintptr_t call_argument(const struct call *call, int position)
{
    return call->arguments[position - 1];
}

static inline void *call_pointer(const struct call *call, int position)
{
    return (void *)call_argument(call, position); /* NOLINT(performance-no-int-to-ptr) */
}

/* Its stream, which is the default one if it names none. Never NULL. */
static inline CUstream call_stream(const struct call *call, CUstream named)
{
    return named ? named : call->entry->flags & ENTRY_PER_THREAD ? CU_STREAM_PER_THREAD : CU_STREAM_LEGACY;
}

static inline CUstream call_own_stream(const struct call *call)
{
    return call_stream(call, call->entry->stream ? call_pointer(call, call->entry->stream) : NULL);
}

static ALWAYS_INLINE CUresult call_pass_on(const struct entry *entry, const uintptr_t *a)
{
    return entry->redirection.original(a[0], a[1], a[2], a[3], a[4], a[5], a[6], a[7], a[8], a[9], a[10]);
}

static inline void call_begin(struct call *call)
{
    struct thread *thread = call->thread;
    int64_t name = RELAXED(call->entry->name_id);
    call->in_window = window_is_open();
    call->row = (struct api_row){
        .end = UNKNOWN,
        .correlation = atomic_fetch_add_explicit(&call_last_correlation, 1, memory_order_relaxed) + 1,
        .thread = thread->id,
        .name = call->in_window ? name : 0,
        .layer = API_DRIVER,
        .callback = UNKNOWN,
        .result = UNKNOWN,
        .range = range_stack_path(thread),
        .stack = RELAXED(call_has_stacks) && call->in_window ? stacks_here() : 0};
    call->row.start = quick_clock_read(&thread->clock);
}

/* Whether the session in which it began is still the one being recorded. */
static ALWAYS_INLINE bool call_is_current(const struct call *call)
{
    return call->thread->epoch == RELAXED(record_epoch);
}

/* Passes it on to the driver, and says whether it succeeded. Meanwhile it shows in the ring, in case it never
 * returns. */
static inline bool call_make(struct call *call)
{
    struct ring_thread *slot = call->thread->slot;
    if (call->row.name) {
        row_copy_fresh(&slot->call, &call->row, sizeof call->row);
        atomic_store_explicit(&slot->in_call, 1, memory_order_release);
    }
    call->result = call_pass_on(call->entry, call->arguments);
    call->in_window &= call_is_current(call);
    return call->result == CUDA_SUCCESS;
}

/* The `follow` of a call that has no row but its own. */
void call_follow(struct call *call);

/* Completes its row, which the caller must then record. False if it has none. */
static inline bool call_close(struct call *call)
{
    if (!call->row.name || !call->in_window)
        return false;
    call->row.end = quick_clock_read(&call->thread->clock);
    call->row.result = call->result;
    atomic_store_explicit(&call->thread->slot->in_call, 0, memory_order_release);
    return true;
}

void call_end(struct call *call);
/* Whether it is the thread's first call to report that work has faulted on the GPU. Before call_end. */
bool call_met_fault(const struct call *call);
