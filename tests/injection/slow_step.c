/* Preloaded into a tracer, it makes the first system call of a borrowed thread seem to take seconds, as one
 * does that waits for a lock in the kernel. */
#include "base/clock.h"

#include <stdarg.h>
#include <stdio.h>
#include <sys/ptrace.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

#define SLOW_NS (3 * NS_PER_S)

static int64_t slow_until;

__attribute__((visibility("default"))) long ptrace(enum __ptrace_request request, ...)
{
    va_list list;
    va_start(list, request);
    pid_t thread = va_arg(list, pid_t);
    void *address = va_arg(list, void *), *data = va_arg(list, void *);
    va_end(list);
    if (request == PTRACE_SYSCALL && !slow_until) {
        slow_until = clock_steady() + SLOW_NS;
        fputs("slow\n", stderr);
    }
    return syscall(SYS_ptrace, request, thread, address, data);
}

__attribute__((visibility("default"))) int waitid(idtype_t type, id_t id, siginfo_t *info, int options)
{
    return clock_steady() < slow_until ? 0 : (int)syscall(SYS_waitid, type, id, info, options, NULL);
}
