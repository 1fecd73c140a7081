#include "agent/session/ticker.h"

#include "agent/feature.h"
#include "agent/session/session_file.h"
#include "agent/session/thread.h"
#include "agent/session/window.h"
#include "agent/session/worker.h"
#include "base/clock.h"
#include "protocol/control.h"

#include <unistd.h>

#define HANDOVER_NS NS_PER_S
#define PATIENCE_NS (5 * NS_PER_S)

static bool tick(void);

static struct worker worker = {.name = "warpspy-flush", .work = tick};
static struct ticking job;
static _Atomic pid_t owner;
static _Atomic uint32_t ticks_begun, ticks_done;
static _Atomic bool last_wanted;

static bool tick(void)
{
    thread_ignore_calls();
    uint32_t number = ++ticks_begun;
    window_tick();
    if (number % (AGENT_TICK_NS / job.period_ns) == 0)
        FEATURES_CALL(active_features, tick);
    bool idle = job.fetch(atomic_exchange(&last_wanted, false));
    ticks_done = number;
    control_wake(&ticks_done);
    /* After an attach, whoever attached decides when and how to leave. */
    if (window_has_ended() && agent.origin == ORIGIN_RUN && (idle || session_file_stopped()))
        job.finish(false);
    return true;
}

bool ticker_start(const struct ticking *ticking, struct error *err)
{
    if (!worker_stop(&worker, NS_PER_S))
        return error_set(err, "the last recording's thread is stuck in the driver");
    owner = getpid();
    job = *ticking;
    worker.period_ns = job.period_ns;
    return worker_start(&worker) || error_set(err, "cannot start a thread");
}

bool ticker_stop(void)
{
    return worker_stop(&worker, PATIENCE_NS);
}

void ticker_forget(void)
{
    worker_forget(&worker);
}

void ticker_wake(void)
{
    worker_wake(&worker);
}

void ticker_await(bool last)
{
    if (owner != getpid() || !worker.started || worker.stopping ||
        pthread_equal(worker.thread, pthread_self()))
        return;
    last_wanted = last;
    uint32_t begun = ticks_begun;
    int64_t deadline = clock_steady() + HANDOVER_NS;
    ticker_wake();
    for (uint32_t done; (int32_t)((done = ticks_done) - begun) <= 0 && clock_steady() < deadline;)
        control_wait(&ticks_done, done, AGENT_TICK_NS);
}
