#include "agent/session/window.h"

#include "agent/agent.h"
#include "agent/session/record.h"
#include "agent/session/session_file.h"
#include "agent/session/timebase.h"
#include "base/clock.h"

HOT_DATA _Atomic int64_t window_closed_at;

static _Atomic bool delayed, ended, program_wants_it, noted;
static int64_t started; /* On the steady clock. */

void window_before_cuda(const struct settings *settings)
{
    atomic_store(&window_closed_at, settings->from_start && !settings->delay_ns ? WINDOW_OPEN : 0);
}

static void note(int64_t time, enum window_state state)
{
    struct window_row row = {time, state};
    record_row(ROW_WINDOW, &row);
    noted = true;
}

void window_reset(void)
{
    started = clock_steady();
    delayed = agent.settings.delay_ns > 0;
    ended = false;
    program_wants_it = agent.settings.from_start;
    atomic_store(&window_closed_at, 0);
    noted = false;
    if (delayed || !program_wants_it || agent.origin == ORIGIN_ATTACH)
        note(timebase_now(), delayed ? WINDOW_DELAY : program_wants_it ? WINDOW_DETACHED : WINDOW_PROGRAM);
}

bool window_open_if_due(struct error *err)
{
    if (delayed || ended || !program_wants_it || window_is_open())
        return true;
    if (!agent.engine->trace_work(true, err))
        return false;
    if (noted)
        note(timebase_now(), WINDOW_RECORDING);
    atomic_store(&window_closed_at, WINDOW_OPEN);
    return true;
}

static void open_or_complain(void)
{
    struct error err;
    if (!window_open_if_due(&err))
        record_notice(SEVERITY_FAILURE, "%s", err.text);
}

/* With WINDOW_RECORDING the recording itself ends, which needs no row. */
static void close_now(enum window_state why)
{
    int64_t open = WINDOW_OPEN, now = timebase_now();
    if (atomic_compare_exchange_strong(&window_closed_at, &open, now) && why != WINDOW_RECORDING)
        note(now, why);
}

static void stop_tracing_work(void)
{
    struct error unused;
    agent.engine->trace_work(false, &unused);
}

void window_tick(void)
{
    int64_t age = clock_steady() - started - agent.settings.delay_ns;
    if (delayed && age >= 0) {
        delayed = false;
        open_or_complain();
    }
    /* A busy program is never idle while new work is traced. The last launches have had a tick to get
     * through. */
    if (ended && agent.origin == ORIGIN_RUN)
        stop_tracing_work();
    if (session_file_stopped() || (agent.settings.duration_ns && age >= agent.settings.duration_ns)) {
        ended = true;
        close_now(WINDOW_DURATION);
    }
}

void window_on_profiler_call(bool start)
{
    if (agent.settings.from_start)
        return;
    program_wants_it = start;
    if (start) {
        open_or_complain();
    } else {
        close_now(WINDOW_PROGRAM);
        stop_tracing_work();
    }
}

void window_end(void)
{
    ended = true;
    close_now(agent.origin == ORIGIN_ATTACH ? WINDOW_DETACHED : WINDOW_RECORDING);
}

bool window_has_ended(void)
{
    return ended;
}
