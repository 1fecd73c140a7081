/* All that attaching knows about a processor. Another architecture is one more folder beside x86_64. */
#pragma once

#include "base/base.h"

#include <sys/types.h>
#include <sys/user.h>

/* ---- For the tracer, on a thread that ptrace has stopped. ---- */

typedef struct user_regs_struct machine_regs;

extern const uint16_t machine_elf_type;
extern const char machine_name[];
/* Bytes below the stack pointer that a function may be using. */
extern const size_t machine_red_zone;

#define MACHINE_DWARF_REGS 33
extern const unsigned machine_dwarf_sp;
/* Lists the registers in DWARF's order, and returns how many there are. */
unsigned machine_dwarf_regs(const machine_regs *regs, uint64_t values[static MACHINE_DWARF_REGS]);

uint64_t machine_pc(const machine_regs *regs);
uint64_t machine_sp(const machine_regs *regs);
/* False for a thread in another mode, such as 32-bit code. */
bool machine_is_native(const machine_regs *regs);
/* Where a function's return address is kept, given its caller's stack pointer. */
uint64_t machine_return_slot(uint64_t caller_sp);

struct machine_syscall {
    int64_t number; /* UNKNOWN if the thread is not stopped in one. */
    int64_t result;
    uint64_t args[6];
};
struct machine_syscall machine_syscall_of(const machine_regs *regs);
void machine_set_result(machine_regs *regs, int64_t result);

/* Memory that must be written to the thread's stack before its new registers are set. */
struct machine_push {
    uint64_t address;
    size_t size;
    uint8_t bytes[16384];
};

/* Sends the thread through one of the agent's stubs, after which it goes on where it was. With `in_syscall`,
 * the stub takes over the interrupted system call, which the kernel restarts or fails as it would have. */
void machine_detour(machine_regs *regs, uint64_t stub, bool in_syscall, struct machine_push *push);

struct machine_code {
    const void *bytes;
    size_t size;
};
/* The stub for machine_finish_call, which works wherever it is copied. */
struct machine_code machine_finisher(void);
/* For a thread whose system call has just returned a count: has the kernel "restart" it with `args` from the
 * finisher, which returns the sum of that count and `done`. A signal handler ends it with `done` alone, as it
 * would have ended the whole. The stack from `floor` up is left as it is. */
void machine_finish_call(machine_regs *regs, uint64_t finisher, const uint64_t args[static 6], int64_t done,
                         uint64_t floor, struct machine_push *push);

/* Sequences that every libc contains: a system call and a return; and the call of rt_sigreturn. */
extern const struct machine_code machine_syscall_gadget, machine_sigreturn_gadget;

/* The floating-point and vector registers. */
struct machine_vectors {
    size_t size;
    uint8_t bytes[12288];
};
bool machine_get_vectors(pid_t thread, struct machine_vectors *vectors);
bool machine_set_vectors(pid_t thread, const struct machine_vectors *vectors);

/* Builds a signal frame that puts the thread back as it is, with its system call restarted, and makes `regs`
 * those of a function that returns into that frame. */
void machine_homeward_frame(machine_regs *regs, const struct machine_vectors *vectors, uint64_t signal_mask,
                            uint64_t sigreturn_gadget, struct machine_push *push);
/* Aims those registers at the system call gadget, or at a function. */
void machine_aim_syscall(machine_regs *regs, uint64_t gadget, int64_t number, const uint64_t args[static 6]);
void machine_aim_call(machine_regs *regs, uint64_t function, uint64_t argument);

/* Code to copy into a process. Called with the address of a machine_launch, it starts a thread that loads a
 * library and runs its entry point; then it calls getpid, with pthread_create's result as the argument. */
struct machine_code machine_launcher(void);

struct machine_launch {
    uint64_t errno_location, pthread_create, dlopen, dlsym, dlerror; /* Addresses in that process. */
    uint64_t outcome; /* Address of a word that gets dlerror's text, or 1 once the entry point is found. */
    char entry[32];   /* The entry point's name. */
    char library[3072];
};

/* ---- For the agent. ---- */

/* Stubs that call machine_stub_hook with every register saved but the vector ones. */
void machine_stub_syscall(void);  /* For machine_detour, in a system call. */
void machine_stub_anywhere(void); /* For machine_detour, elsewhere. It is also where that call returns. */
void machine_stub_return(void);   /* Put in a return slot, in place of the real address. */

/* For machine_stub_return, `slot` is that slot and the result the real address; otherwise `slot` is 0. */
extern uint64_t (*machine_stub_hook)(uint64_t slot);
/* For the hook and what it calls. */
#define MACHINE_BARE \
    __attribute__((target("general-regs-only"), no_sanitize("address", "undefined", "thread")))
/* A system call that touches neither errno nor vector registers. */
int64_t machine_bare_syscall(int64_t number, uint64_t a, uint64_t b, uint64_t c, uint64_t d);

/* An entry point of the driver checks that the driver has not shut down, and passes its arguments on through
 * a pointer. This gives that pointer's address; 0 if the code does anything else first. */
#define MACHINE_ENTRY_BYTES 96
uintptr_t machine_entry_pointer(const uint8_t code[static MACHINE_ENTRY_BYTES]);

/* How the kernel marks a system call that it will restart. */
enum { RESTART_SYS = -512, RESTART_ALWAYS = -513, RESTART_UNLESS_HANDLED = -514, RESTART_BLOCK = -516 };

static inline bool machine_will_restart(const struct machine_syscall *call)
{
    return call->number != UNKNOWN && call->result <= RESTART_SYS && call->result >= RESTART_BLOCK;
}
