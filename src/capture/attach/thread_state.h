/* What a stopped thread is in the middle of, judged by unwinding its stack. */
#pragma once

#include "capture/attach/image.h"

struct thread_state {
    bool complete;    /* The stack was unwound to its end. */
    bool waiting;     /* It is blocked in a system call that will be restarted. */
    bool lock_free;   /* It can hold no lock of the allocator, the loader or libc's threads. */
    bool in_cuda;     /* It is, or may be, inside the driver, CUPTI or the agent. */
    bool cudas_own;   /* One of those started it. */
    uint64_t way_out; /* The return slot by which it will leave them, holding no such lock; or 0. */
};

struct thread_state thread_state_of(struct image *image, pid_t thread, const machine_regs *regs);

typedef VEC(uint64_t) addresses;
/* Those of its frames that are in CUDA or NCCL, outermost first. None for a thread that they started. */
addresses thread_state_library_frames(struct image *image, pid_t thread, const machine_regs *regs);
