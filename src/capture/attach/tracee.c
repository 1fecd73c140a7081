#include "capture/attach/tracee.h"

#include "base/clock.h"

#include <elf.h>
#include <errno.h>
#include <sched.h>
#include <sys/ptrace.h>
#include <sys/uio.h>
#include <sys/wait.h>

#define SYSCALL_STOP (SIGTRAP | 0x80)
#define INTERRUPT_STOP (SIGTRAP | PTRACE_EVENT_STOP << 8)
#define EAGER_POLLS 50
#define POLL_NS (20 * NS_PER_US)

/* Returns the kind of stop, 0 at the deadline, or -1 if the thread has ended. */
static int await_stop(struct tracee *tracee, int64_t deadline)
{
    for (int polls = 0;; polls++) {
        siginfo_t info = {0};
        if (waitid(P_PID, (id_t)tracee->thread, &info, WSTOPPED | WEXITED | WNOHANG | WNOWAIT | __WALL) != 0)
            return -1;
        if (info.si_pid && info.si_code != CLD_TRAPPED && info.si_code != CLD_STOPPED) {
            waitpid(tracee->thread, NULL,
                    __WALL | WNOHANG); /* Until then its process can neither end nor exec. */
            return -1;
        }
        if (info.si_pid) {
            tracee->signal = info.si_status < SYSCALL_STOP && info.si_status < NSIG ? info.si_status : 0;
            return info.si_status;
        }
        if (clock_steady() > deadline)
            return 0;
        if (polls < EAGER_POLLS)
            sched_yield();
        else
            clock_sleep(POLL_NS);
    }
}

static bool move_regs(enum __ptrace_request request, pid_t thread, machine_regs *regs)
{
    struct iovec span = {regs, sizeof *regs};
    return ptrace(request, thread, NT_PRSTATUS, &span) == 0 && span.iov_len == sizeof *regs;
}

bool tracee_set_regs(const struct tracee *tracee, const machine_regs *regs)
{
    return move_regs(PTRACE_SETREGSET, tracee->thread, (machine_regs *)regs);
}

enum stop tracee_interrupt(pid_t thread)
{
    /* The interrupt also succeeds on a thread that is still ours because it could not be let go before. */
    int refusal = ptrace(PTRACE_SEIZE, thread, 0, PTRACE_O_TRACESYSGOOD) == 0 ? 0 : errno;
    if (ptrace(PTRACE_INTERRUPT, thread, 0, 0) == 0)
        return STOP_MISSED;
    errno = refusal;
    return !refusal || refusal == ESRCH ? STOP_GONE : STOP_DENIED;
}

enum stop tracee_await(struct tracee *tracee, pid_t thread, int64_t deadline)
{
    *tracee = (struct tracee){.thread = thread};
    int stop = await_stop(tracee, deadline);
    if (stop <= 0)
        return stop ? STOP_GONE : STOP_MISSED;
    tracee->interrupted = stop == INTERRUPT_STOP;
    if (move_regs(PTRACE_GETREGSET, thread, &tracee->regs) && machine_is_native(&tracee->regs))
        return STOP_MADE;
    tracee_release(tracee);
    errno = ENOEXEC;
    return STOP_DENIED;
}

bool tracee_step(struct tracee *tracee, machine_regs *regs, int64_t deadline)
{
    return ptrace(PTRACE_SYSCALL, tracee->thread, 0, 0) == 0 &&
           await_stop(tracee, deadline) == SYSCALL_STOP && move_regs(PTRACE_GETREGSET, tracee->thread, regs);
}

void tracee_release(struct tracee *tracee)
{
    ptrace(PTRACE_DETACH, tracee->thread, 0, (long)tracee->signal);
}
