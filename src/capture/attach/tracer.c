#include "capture/attach/tracer.h"

#include "base/clock.h"
#include "base/text.h"
#include "capture/attach/interruption.h"

#include <errno.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

#define LATE_PATIENCE_NS (5 * NS_PER_S)
#define POLL_NS (50 * NS_PER_US)

bool tracer_has_stack(const struct tracer *tracer, uint64_t sp, uint64_t bytes)
{
    const struct mapping *stack = proc_mapping_at(&tracer->image->mappings, sp);
    return stack && sp - stack->start >= bytes;
}

/* A new thread's stack is not among the mappings yet, and the first thread's grows as needed. */
static bool lacks_stack(const struct tracer *tracer, uint64_t sp, uint64_t bytes)
{
    const struct mapping *stack = proc_mapping_at(&tracer->image->mappings, sp);
    return stack && !text_equals(stack->path, "[stack]") && !tracer_has_stack(tracer, sp, bytes);
}

static bool place_finisher(struct tracer *tracer, struct tracee *tracee)
{
    struct gadgets gadgets;
    struct loan loan;
    if (!tracee->interrupted || lacks_stack(tracer, machine_sp(&tracee->regs), sizeof(struct machine_push)) ||
        !loan_find_gadgets(tracer->image, &gadgets) || !loan_begin(&loan, tracer->image, &gadgets, tracee))
        return false;
    loan.deadline = INT64_MAX; /* On its own way home, it would return from a call that we have cut short. */
    int64_t page = loan_map_page(&loan, PROT_READ | PROT_EXEC);
    struct machine_code code = machine_finisher();
    if (page > 0 && image_write(tracer->image, (uint64_t)page, code.bytes, code.size))
        tracer->finisher = (uint64_t)page;
    tracee->interrupted = loan_end(&loan);
    return tracee->interrupted && tracer->finisher;
}

static bool finish_transfer(struct tracer *tracer, struct tracee *tracee, const struct machine_syscall *call)
{
    machine_regs regs = tracee->regs;
    uint64_t sp = machine_sp(&regs);
    struct remainder rest;
    struct machine_push push;
    if (!interruption_remainder(tracer->image, call, sp - machine_red_zone, &rest) ||
        (!tracer->finisher && !place_finisher(tracer, tracee)))
        return false;
    machine_finish_call(&regs, tracer->finisher, rest.args, rest.done, rest.address, &push);
    if (lacks_stack(tracer, sp, sp - push.address) ||
        !image_write(tracer->image, rest.address, &rest.data, rest.size) ||
        !image_write(tracer->image, push.address, push.bytes, push.size))
        return false;
    tracee->regs = regs;
    return true;
}

/* If a signal handler is due after all, the kernel ends the call as that would have. */
static void repair(struct tracer *tracer, struct tracee *tracee, machine_regs *view)
{
    struct machine_syscall call = machine_syscall_of(&tracee->regs);
    *view = tracee->regs;
    if (!interruption_failed(&call) && !finish_transfer(tracer, tracee, &call))
        return;
    machine_set_result(view, RESTART_UNLESS_HANDLED);
    machine_set_result(&tracee->regs, RESTART_UNLESS_HANDLED);
    tracee->interrupted &= tracee_set_regs(tracee, &tracee->regs);
}

/* Its place among the late threads, or their number. */
static size_t place_of_late(const struct tracer *tracer, pid_t thread)
{
    size_t at = 0;
    while (at < tracer->late.count && tracer->late.at[at] != thread)
        at++;
    return at;
}

static enum stop await(struct tracer *tracer, pid_t thread, int64_t deadline, struct tracee *tracee,
                       machine_regs *view)
{
    enum stop stop = tracee_await(tracee, thread, deadline);
    size_t at = place_of_late(tracer, thread);
    if (stop == STOP_MISSED && at == tracer->late.count)
        vec_push(&tracer->late, thread);
    if (stop != STOP_MISSED && at < tracer->late.count)
        tracer->late.at[at] = tracer->late.at[--tracer->late.count];
    if (stop != STOP_MADE)
        return stop;
    repair(tracer, tracee, view);
    if (tracee->interrupted)
        return STOP_MADE;
    tracee_release(tracee);
    return STOP_MISSED;
}

enum stop tracer_stop(struct tracer *tracer, pid_t thread, int64_t deadline, struct tracee *tracee,
                      machine_regs *view)
{
    /* A late thread may have stopped by now, and would keep a second request for when it is lent. */
    bool asked = place_of_late(tracer, thread) < tracer->late.count;
    enum stop stop = asked ? STOP_MISSED : tracee_interrupt(thread);
    return stop == STOP_MISSED ? await(tracer, thread, deadline, tracee, view) : stop;
}

void tracer_release_late(struct tracer *tracer)
{
    struct tracee tracee;
    machine_regs view;
    for (size_t i = tracer->late.count; i-- > 0;)
        if (await(tracer, tracer->late.at[i], 0, &tracee, &view) == STOP_MADE)
            tracee_release(&tracee);
}

struct outcome {
    bool done;
    int cause;
    char context[];
};

static _Noreturn void trace(pid_t pid, void (*work)(struct tracer *tracer, void *context), void *context,
                            size_t size, struct outcome *outcome)
{
    setpgid(0, 0);
    struct tracer tracer = {image_open(pid)};
    if (!tracer.image) {
        outcome->cause = errno;
        _exit(0);
    }
    work(&tracer, context);
    for (int64_t deadline = clock_steady() + LATE_PATIENCE_NS;
         tracer_release_late(&tracer), tracer.late.count && clock_steady() < deadline;)
        clock_sleep(POLL_NS);
    memcpy(outcome->context, context, size);
    outcome->done = true;
    _exit(0);
}

bool tracer_run(pid_t pid, void (*work)(struct tracer *tracer, void *context), void *context, size_t size,
                struct error *err)
{
    struct outcome *outcome =
        mmap(NULL, sizeof *outcome + size, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
    if (outcome == MAP_FAILED)
        out_of_memory();
    sigset_t all, previous;
    sigfillset(&all);
    pthread_sigmask(SIG_SETMASK, &all, &previous);
    pid_t child = fork();
    if (child == 0)
        trace(pid, work, context, size, outcome);
    if (child < 0)
        outcome->cause = errno;
    pthread_sigmask(SIG_SETMASK, &previous, NULL);
    while (child > 0 && waitpid(child, NULL, 0) < 0 && errno == EINTR) {
    }
    bool done = outcome->done;
    if (done)
        memcpy(context, outcome->context, size);
    errno = outcome->cause ? outcome->cause : EINTR;
    munmap(outcome, sizeof *outcome + size);
    return done || error_errno(err, "it cannot be traced");
}
