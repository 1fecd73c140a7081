/* The control block: shared memory through which warpspy drives an agent in a running process.
 *
 * It is a memfd of the agent's, opened through /proc/PID/fd. The kernel thus decides who may use it, it
 * crosses every kind of namespace, and it leaves no file behind. Its one user holds a lock on it, by which
 * the agent knows that this user is alive. */
#pragma once

#include "base/error.h"

#include <limits.h>
#include <linux/futex.h>
#include <stdatomic.h>
#include <sys/socket.h>
#include <sys/un.h>

#define CONTROL_NAME "warpspy-control"
#define CONTROL_LINK "/memfd:" CONTROL_NAME
#define CONTROL_ENTRY "warpspy_serve" /* What an injected thread runs. */
#define CONTROL_SETTINGS_BYTES 32768
#define CONTROL_WORK_DOES_NOT_FINISH \
    "work on its GPU does not finish, and CUPTI's start would block every launch until it does. If that " \
    "work is only slow, raise --hold-limit; for a hang or a persistent kernel, use `warpspy run`"
#define CONTROL_OLDER_AGENT \
    "it has the agent of an older warpspy in it, which stays until it ends and does not know %.*s. Leave " \
    "that " \
    "out, or restart the process"
#define GATE_RETURNS 1024
#define WATCHER_SLOTS 32
#define FOUND_CALLS_MOST 256

enum command {
    COMMAND_PREPARE,  /* Take the settings and load CUPTI. REPLY_NOT_YET: done, but CUDA is still starting. */
    COMMAND_START,    /* Begin a recording, then open the gate. */
    COMMAND_DRAIN,    /* Flush, and say whether finalizing is worth a try. */
    COMMAND_FINALIZE, /* Every thread is at the gate: finalize if the GPU is idle in time, then open it. */
    COMMAND_SLEEP,    /* End the recording and stay subscribed. The light engine leaves altogether. */
    COMMAND_QUESTION, /* REPLY_DONE if CUDA was running before the recording, and nothing was launched since.
                       */
    COMMAND_LOOK,     /* Record where each thread is, with the calls in `found`. */
};

enum reply {
    REPLY_DONE,
    REPLY_NOT_YET, /* The same command may work later. The message says what is in the way. */
    REPLY_REFUSED,
};

/* Opened by whoever is first: warpspy, the agent, or a thread that has waited its limit. */
enum gate_state {
    GATE_OPEN,
    GATE_CLOSED,
    GATE_LOCKED, /* CUPTI is starting or being finalized: only the agent opens it. */
};

/* A return address that was replaced by the stub's. */
struct gate_return {
    _Atomic uint64_t slot; /* Where on a stack; 0 for a free entry. */
    uint64_t address;
};

struct gate {
    _Atomic uint32_t state;
    _Atomic bool
        proving; /* The agent relies on its having stayed closed, so warpspy must not close it anew. */
    int64_t limit_ns;
    _Atomic int64_t since;      /* When the first thread arrived, by the process's steady clock; or 0. */
    _Atomic int64_t longest_ns; /* That any thread has waited. */
    /* Addresses in the process: of `state`, and of the stubs of arch/machine.h. */
    uint64_t state_address, stub_syscall, stub_anywhere, stub_return, finisher;
    struct gate_return returns[GATE_RETURNS];
};

/* Calls of CUDA and NCCL that warpspy has found on threads' stacks. */
struct found_calls {
    uint32_t count;
    struct found_call {
        int32_t thread; /* In the process's own namespace. */
        char function[60];
    } calls[FOUND_CALLS_MOST];
};

struct control {
    _Atomic uint64_t magic;           /* Set last. */
    int64_t pid;                      /* In its own namespace. A forked child has its parent's block. */
    _Atomic uint32_t asked, answered; /* A command is pending while they differ. */
    uint32_t command, reply;
    bool all_held;              /* For COMMAND_START: every thread is at the gate. */
    _Atomic bool exiting;       /* The process is, and every command is refused. */
    _Atomic bool in_cuda_start; /* The agent is serving from inside cuInit, so no thread needs holding. */
    char settings[CONTROL_SETTINGS_BYTES]; /* NAME=VALUE entries, each ended by a NUL; then an empty one. */
    struct error message;
    char recording[PATH_MAX];
    struct gate gate;
    struct found_calls found;
};

#define CONTROL_MAGIC (UINT64_C(0x6c72746379707377) + sizeof(struct control)) /* Changes with the layout. */

/* Sleeps while `word` holds `value`, for at most `ns`; UNKNOWN for no limit. May return early. */
void control_wait(_Atomic uint32_t *word, uint32_t value, int64_t ns);
void control_wake(_Atomic uint32_t *word);
/* Changes the gate's state if it is `from`, and wakes the threads there. */
void control_move_gate(struct gate *gate, enum gate_state from, enum gate_state to);

/* If it is open. The limit then runs from the next thread's arrival. */
static inline void control_close_gate(struct gate *gate)
{
    if (atomic_load(&gate->state) == GATE_OPEN)
        atomic_store(&gate->since, 0);
    control_move_gate(gate, GATE_OPEN, GATE_CLOSED);
}

static inline void control_open_gate(struct gate *gate)
{
    control_move_gate(gate, GATE_CLOSED, GATE_OPEN);
}

/* Where a `warpspy watch` of this user listens. A sleeping agent connects when CUDA starts, and waits until
 * the watcher hangs up. Returns the address's size. */
socklen_t control_watcher_address(struct sockaddr_un *address, int slot);
/* The pid at the other end of such a connection (0 if out of sight), or UNKNOWN if it is another user's. */
int64_t control_peer(int connection);
