/* Injects a library into a process, or holds its threads at the gate, again and again. Each time is a process
 * of its own, and every other one is killed at a random instant: alone, or with its tracer. Prints how many
 * succeeded and were killed.
 *
 *   intruder inject|hold|stop|late PID LIBRARY TIMES SEED none|warpspy|both     To hold, give the agent.
 *
 * `stop` only stops each thread, over and over, as soon as it has been let go. `late` borrows the first
 * thread after it has missed the time to stop.
 */
#include "base/alloc.h"
#include "base/clock.h"
#include "base/file.h"
#include "capture/attach/channel.h"
#include "capture/attach/hold.h"
#include "capture/attach/inject.h"
#include "capture/attach/tracer.h"
#include "capture/proc.h"

#include <signal.h>
#include <stdio.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/pidfd.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

void out_of_memory(void)
{
    abort();
}

static bool inject(pid_t pid, const char *library, struct error *err)
{
    int64_t paused;
    return inject_library(pid, library, "guest_enter", &paused, err);
}

static bool hold(pid_t pid, const char *agent, struct error *err)
{
    struct channel channel;
    int64_t paused;
    if (channel_open(&channel, pid, err) != CHANNEL_OPEN &&
        !inject_library(pid, agent, CONTROL_ENTRY, &paused, err))
        return false;
    while (!channel.block && proc_alive(pid))
        channel_open(&channel, pid, err);
    bool held = channel.block && hold_threads(pid, &channel.block->gate, 50 * NS_PER_MS, 25 * NS_PER_MS, err);
    if (channel.block)
        control_open_gate(&channel.block->gate);
    return held;
}

static void stop_back_to_back(struct tracer *tracer, void *unused)
{
    enum { STOPS = 200, MOST_GAP_NS = 20000 };
    (void)unused;
    unsigned random = (unsigned)getpid();
    pids threads = {0};
    proc_threads(tracer->image->pid, &threads);
    vec_each (thread, &threads) {
        for (int i = 0; i < STOPS; i++) {
            struct tracee tracee;
            machine_regs view;
            if (tracer_stop(tracer, *thread, clock_steady() + NS_PER_S, &tracee, &view) == STOP_MADE)
                tracee_release(&tracee);
            for (int64_t until = clock_steady() + rand_r(&random) % MOST_GAP_NS; clock_steady() < until;) {
            }
        }
    }
    vec_free(&threads);
}

static void borrow_late(struct tracer *tracer, void *context)
{
    bool *returned = context;
    struct tracee tracee;
    struct gadgets gadgets;
    struct loan loan;
    machine_regs view;
    if (!loan_find_gadgets(tracer->image, &gadgets))
        return;
    for (enum stop stop; (stop = tracer_stop(tracer, tracer->image->pid, 0, &tracee, &view)) != STOP_MADE;) {
        if (stop != STOP_MISSED)
            return;
        clock_sleep(NS_PER_MS);
    }
    *returned = loan_begin(&loan, tracer->image, &gadgets, &tracee) && loan_map_page(&loan, PROT_NONE) > 0 &&
                loan_end(&loan);
    tracee_release(&tracee);
}

static bool intrude(const char *action, pid_t pid, const char *library, struct error *err)
{
    bool returned = false;
    if (strcmp(action, "stop") == 0)
        return tracer_run(pid, stop_back_to_back, &returned, 0, err);
    if (strcmp(action, "late") == 0)
        return tracer_run(pid, borrow_late, &returned, sizeof returned, err) &&
               (returned || error_set(err, "the thread had to find its own way back"));
    return (strcmp(action, "hold") == 0 ? hold : inject)(pid, library, err);
}

/* Waits until the child has a tracer, so that the kill falls where it matters. Returns its pid, or 0. */
static pid_t await_tracer(pid_t child)
{
    char path[64], children[64] = "";
    snprintf(path, sizeof path, "/proc/%d/task/%d/children", child, child);
    while (file_read_small(path, children, sizeof children) == 0 && proc_alive(child)) {
    }
    return (pid_t)atol(children);
}

static void kill_soon(pid_t child, bool with_tracer, unsigned *random)
{
    pid_t tracer = await_tracer(child);
    int tracer_fd = with_tracer && tracer ? pidfd_open(tracer, 0) : -1;
    int64_t instant = clock_steady() + rand_r(random) % (200 * NS_PER_US << rand_r(random) % 5);
    while (clock_steady() < instant) {
    }
    kill(child, SIGKILL);
    if (tracer_fd >= 0) {
        pidfd_send_signal(tracer_fd, SIGKILL, NULL, 0);
        close(tracer_fd);
    }
}

int main(int argc, char **argv)
{
    if (argc != 7)
        return 2;
    pid_t pid = (pid_t)atol(argv[2]);
    unsigned random = (unsigned)atol(argv[5]);
    prctl(PR_SET_CHILD_SUBREAPER, 1);
    long succeeded = 0, killed = 0;
    for (long round = 0; round < atol(argv[4]); round++) {
        pid_t child = fork();
        if (child == 0) {
            struct error err;
            bool done = intrude(argv[1], pid, argv[3], &err);
            if (!done)
                fprintf(stderr, "%s\n", err.text);
            _exit(!done);
        }
        if (strcmp(argv[6], "none") != 0 && round % 2)
            kill_soon(child, strcmp(argv[6], "both") == 0, &random);
        int status;
        waitpid(child, &status, 0);
        while (wait(NULL) > 0) { /* Its tracer. */
        }
        succeeded += status == 0;
        killed += WIFSIGNALED(status) && WTERMSIG(status) == SIGKILL;
        if (WIFSIGNALED(status) && WTERMSIG(status) != SIGKILL)
            return 1;
    }
    printf("%ld %ld\n", succeeded, killed);
    return 0;
}
