/* Samples the native stacks of running threads.
 *
 * Each thread has a timer on its own CPU clock, so a thread that sleeps in a system call is never
 * interrupted. The signal is SIGURG, which is ignored by default: one left over at an exec harms nothing. */
#include "agent/feature.h"
#include "agent/session/record.h"
#include "agent/session/thread_name.h"
#include "agent/session/timebase.h"
#include "agent/session/window.h"
#include "agent/stacks/native_stack.h"
#include "agent/stacks/stack_key.h"
#include "arch/inline.h"
#include "base/clock.h"
#include "base/file.h"
#include "base/text.h"

#include <dirent.h>
#include <errno.h>
#include <signal.h>
#include <stdio.h>
#include <ucontext.h>
#include <unistd.h>

#define MOST_THREADS 1024
#define MOST_HZ 1000
#define SLOTS 1024 /* Samples that can wait for the next tick. */
#define HANDLER_FRAMES 4

enum slot_state { FREE, FILLING, FULL };

static struct slot {
    _Atomic enum slot_state state;
    struct cpu_sample_row row;
    size_t first, count;
    void *addresses[STACK_MAX_FRAMES];
} slots[SLOTS];

static struct sampled {
    pid_t id;
    bool seen;
    timer_t timer;
} threads[MOST_THREADS];

static size_t thread_count;
static bool said_full;
static _Atomic size_t next_slot;
static _Atomic int64_t dropped;
static int64_t period_ns, last_tick;

static void take_sample(struct slot *slot, const siginfo_t *info, char *address)
{
    slot->row = (struct cpu_sample_row){timebase_now(), gettid(), 0, period_ns * (1 + info->si_overrun), 0};
    slot->count = native_stack_unwind(slot->addresses, STACK_MAX_FRAMES);
    slot->first = 0;
    while (slot->first < slot->count && slot->first < HANDLER_FRAMES &&
           slot->addresses[slot->first] != address)
        slot->first++;
    if (slot->first == slot->count || slot->addresses[slot->first] != address) {
        slot->first = 0;
        slot->count = 1;
    }
    slot->addresses[slot->first] = address + 1; /* As if it were a return address. */
}

static void on_signal(int signal, siginfo_t *info, void *context)
{
    (void)signal;
    if (info->si_code != SI_TIMER || !window_is_open())
        return;
    int host_errno = errno;
    struct slot *slot = &slots[atomic_fetch_add(&next_slot, 1) % SLOTS];
    if (atomic_compare_exchange_strong(&slot->state, &(enum slot_state){FREE}, FILLING)) {
        take_sample(slot, info, arch_interrupted_address(context));
        atomic_store(&slot->state, FULL);
    } else {
        atomic_fetch_add(&dropped, 1);
    }
    errno = host_errno;
}

/* Records the thread's name; false if the thread is one of ours. */
static bool introduce(pid_t id)
{
    char path[64], name[32];
    snprintf(path, sizeof path, "/proc/self/task/%d/comm", id);
    if (file_read_small(path, name, sizeof name) <= 0)
        return true;
    name[strcspn(name, "\n")] = '\0';
    thread_name_record(id, name);
    return !text_starts(name, "warpspy-");
}

static void see_thread(pid_t id)
{
    for (size_t i = 0; i < thread_count; i++) {
        if (threads[i].id == id) {
            threads[i].seen = true;
            return;
        }
    }
    struct sampled *thread = &threads[thread_count];
    struct sigevent event = {.sigev_notify = SIGEV_THREAD_ID, .sigev_signo = SIGURG, ._sigev_un._tid = id};
    clockid_t clock = (clockid_t)(~(unsigned)id << 3 | 6); /* The kernel's name for a thread's CPU clock. */
    if (thread_count == MOST_THREADS && !said_full) {
        said_full = true;
        record_notice(SEVERITY_WARNING, "the process had over %d threads, and the others have no CPU samples",
                      MOST_THREADS);
    }
    if (thread_count == MOST_THREADS || !introduce(id) || timer_create(clock, &event, &thread->timer) != 0)
        return;
    timer_settime(thread->timer, 0,
                  &(struct itimerspec){clock_timespec(period_ns), clock_timespec(period_ns)}, NULL);
    thread->id = id;
    thread->seen = true;
    thread_count++;
}

static void drop_unseen_threads(void)
{
    for (size_t i = thread_count; i-- > 0;) {
        bool seen = threads[i].seen;
        threads[i].seen = false;
        if (!seen) {
            timer_delete(threads[i].timer);
            threads[i] = threads[--thread_count];
        }
    }
}

static void follow_threads(void)
{
    DIR *tasks = opendir("/proc/self/task");
    if (!tasks)
        return;
    int64_t id;
    for (const struct dirent *entry; (entry = readdir(tasks));)
        if (text_to_int(entry->d_name, &id))
            see_thread((pid_t)id);
    closedir(tasks);
    drop_unseen_threads();
}

static void record_samples(void)
{
    for (struct slot *slot = slots; slot < slots + SLOTS; slot++) {
        if (atomic_load(&slot->state) != FULL)
            continue;
        slot->row.stack = native_stack_record(slot->addresses + slot->first, slot->count - slot->first, 0);
        record_row_patiently(ROW_CPU_SAMPLE, &slot->row);
        atomic_store(&slot->state, FREE);
    }
    int64_t lost = atomic_exchange(&dropped, 0), now = timebase_now();
    if (lost)
        record_loss(LOSS_LIMIT, last_tick, now, lost);
    last_tick = now;
}

static bool signal_is_free(void)
{
    struct sigaction current;
    return sigaction(SIGURG, NULL, &current) == 0 &&
           (current.sa_handler == SIG_DFL || current.sa_sigaction == on_signal);
}

static bool start(void)
{
    if (!agent.settings.cpu_sample_hz)
        return false;
    if (!signal_is_free()) {
        record_notice(SEVERITY_FAILURE,
                      "host stacks were not sampled, because the program uses SIGURG itself");
        return false;
    }
    period_ns = NS_PER_S / min64(agent.settings.cpu_sample_hz, MOST_HZ);
    said_full = false;
    last_tick = timebase_now();
    native_stack_start();
    sigaction(SIGURG, &(struct sigaction){.sa_sigaction = on_signal, .sa_flags = SA_SIGINFO | SA_RESTART},
              NULL);
    follow_threads();
    return true;
}

static void tick(void)
{
    if (signal_is_free())
        follow_threads();
    else
        drop_unseen_threads();
    record_samples();
}

static void stop(void)
{
    drop_unseen_threads();
    record_samples();
    if (signal_is_free())
        signal(SIGURG, SIG_DFL);
}

static void forked(void)
{
    thread_count = 0;
}

const struct feature feature_cpu_sampling = {
    .any_engine = true, .start = start, .tick = tick, .stop = stop, .forked = forked};
