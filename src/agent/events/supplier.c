#include "agent/events/supplier.h"

#include "agent/events/api.h"
#include "agent/session/thread.h"
#include "agent/session/worker.h"
#include "base/clock.h"
#include "base/file.h"
#include "protocol/control.h"

#include <errno.h>
#include <stdio.h>
#include <unistd.h>

#define STUCK_NS (200 * NS_PER_US) /* A step takes a few microseconds. */
#define LOOK_NS (500 * NS_PER_US)
#define HOLD_NS (40 * NS_PER_MS) /* Under the least --hold-limit. */
#define RESPITE_NS (10 * HOLD_NS)
#define SCHEDULING_PATIENCE_NS NS_PER_S

static bool work(void);

static struct worker worker = {.name = "warpspy-events", .period_ns = 3600 * NS_PER_S, .work = work};
static bool (*take_step)(void);
static _Atomic pid_t own_thread;
static _Atomic uint32_t called, answered;
static _Atomic int64_t step_began; /* 0 while it has no work. */

/* Set once in a while for work that is stuck, and 0 again when all is done. */
HOT_DATA _Atomic int64_t supplier_way_until;
static pthread_mutex_t way_lock = PTHREAD_MUTEX_INITIALIZER;
static int64_t uncounted_way, longest_hold_ns;

static void count_hold(void)
{
    if (uncounted_way)
        longest_hold_ns = max64(longest_hold_ns, min64(clock_steady() - uncounted_way, HOLD_NS));
    uncounted_way = 0;
}

static bool work(void)
{
    thread_ignore_calls();
    own_thread = gettid();
    uint32_t number = called;
    struct manners manners = api_begin();
    do
        step_began = clock_steady();
    while (take_step());
    api_end(manners);
    pthread_mutex_lock(&way_lock);
    step_began = supplier_way_until = 0;
    count_hold();
    answered = number;
    pthread_mutex_unlock(&way_lock);
    control_wake(&answered);
    return true;
}

bool supplier_start(bool (*step)(void), struct error *err)
{
    if (worker.started && !worker.stopping) /* The last session left it at work. */
        return true;
    take_step = step;
    return worker_start(&worker) || error_set(err, "cannot start a thread");
}

void supplier_stop(void)
{
    worker_stop(&worker, SCHEDULING_PATIENCE_NS);
}

void supplier_call(void)
{
    called++;
    worker_wake(&worker);
}

/* One that only waits for a CPU is not. */
static bool is_stuck(void)
{
    int64_t began = step_began;
    if (!began || clock_steady() - began < STUCK_NS)
        return false;
    char path[64], status[64];
    snprintf(path, sizeof path, "/proc/self/task/%d/stat", own_thread);
    file_read_small(path, status, sizeof status);
    return !strstr(status, ") R");
}

static void claim_way(int64_t hold_ns)
{
    pthread_mutex_lock(&way_lock);
    int64_t now = clock_steady(), last = supplier_way_until;
    if (answered != called && (!last || now - last > RESPITE_NS)) {
        count_hold();
        uncounted_way = now;
        supplier_way_until = now + hold_ns;
    }
    pthread_mutex_unlock(&way_lock);
}

static bool await(int64_t deadline, bool briefly)
{
    int host_errno = errno;
    uint32_t number = called, seen;
    while ((int32_t)((seen = answered) - number) < 0) {
        int64_t way = supplier_way_until;
        if (clock_steady() > (briefly && way ? way : deadline))
            break;
        if (is_stuck())
            claim_way(HOLD_NS);
        control_wait(&answered, seen, LOOK_NS);
    }
    errno = host_errno;
    return (int32_t)(seen - number) >= 0;
}

bool supplier_await(int64_t deadline)
{
    return await(deadline, false);
}

bool supplier_await_briefly(void)
{
    bool finished = await(clock_steady() + SCHEDULING_PATIENCE_NS, true);
    if (!finished && !supplier_way_until) /* It gets no CPU. The next thread need not wait for it too. */
        claim_way(0);
    return finished;
}

COLD_PATH void supplier_wait_for_way(void)
{
    int host_errno = errno;
    int64_t until = supplier_way_until;
    for (uint32_t seen; seen = answered, supplier_way_until == until && clock_steady() < until;)
        control_wait(&answered, seen, max64(until - clock_steady(), 0));
    errno = host_errno;
}

int64_t supplier_take_longest_hold(void)
{
    pthread_mutex_lock(&way_lock);
    count_hold();
    int64_t longest = longest_hold_ns;
    longest_hold_ns = 0;
    pthread_mutex_unlock(&way_lock);
    return longest;
}
