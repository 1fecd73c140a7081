#include "agent/session/session.h"

#include "agent/feature.h"
#include "agent/nvtx/ranges.h"
#include "agent/session/describe.h"
#include "agent/session/session_file.h"
#include "agent/session/thread.h"
#include "agent/session/ticker.h"
#include "agent/session/timebase.h"
#include "agent/session/window.h"
#include "agent/stacks/stacks.h"
#include "base/clock.h"
#include "format/segment.h"

#include <pthread.h>
#include <stdlib.h>
#include <unistd.h>

#define CHANGE_PATIENCE_NS (5 * NS_PER_S)

static pthread_mutex_t setup_lock = PTHREAD_MUTEX_INITIALIZER;
static bool cuda_started, keeping_early_rows;
static int exit_status;

static bool change(enum agent_state from, enum agent_state to)
{
    return atomic_compare_exchange_strong(&agent.state, &from, to);
}

static bool begin_tracing(struct error *err)
{
    if (!agent.engine->start(err))
        return false;
    window_reset();
    stacks_start();
    features_start();
    return window_open_if_due(err) && agent.engine->start_thread(err);
}

static void close_recording(enum ending how, int64_t status)
{
    bool settled = agent.engine->conclude();
    window_end();
    ranges_finish();
    session_file_close(&(struct ending_row){timebase_now(), how, status, settled});
    FEATURES_CALL(all_features, finished, session_file_path());
    features_clear();
}

/* In two stages: CUDA is drained while it still works, and the file is closed last of all, so that calls
 * from the program's own destructors are in it. */
static void on_exit_begun(int status, void *unused)
{
    (void)unused;
    exit_status = status & 0xff;
    for (int64_t deadline = clock_steady() + CHANGE_PATIENCE_NS;
         agent.state == AGENT_CHANGING && clock_steady() < deadline;)
        clock_sleep(NS_PER_MS);
    if (!change(AGENT_RECORDING, AGENT_EXITING) || !ticker_stop())
        return;
    struct thread *thread = thread_self();
    if (thread)
        thread->busy = true;
    FEATURES_CALL(active_features, stop);
    agent.engine->await_work();
    if (thread)
        thread->busy = false;
}

__attribute__((destructor)) static void on_exit_ending(void)
{
    if (!change(AGENT_EXITING, AGENT_OFF))
        return;
    agent.engine->ignore_calls(false);
    close_recording(ENDED_EXIT, exit_status);
}

/* Handlers run newest first, and CUDA and CUPTI add theirs as they go; so ours is added again now and then.
 */
void session_watch_exit(void)
{
    static _Atomic int times;
    if (atomic_fetch_add(&times, 1) < 16)
        on_exit(on_exit_begun, NULL);
}

static void keep_early_rows(void)
{
    session_file_keep_early_rows();
    keeping_early_rows = true;
}

static void on_fork_child(void)
{
    if (agent.engine)
        agent.engine->ignore_calls(false);
    ticker_forget();
    session_file_forget();
    thread_forked();
    features_clear();
    pthread_mutex_init(&setup_lock, NULL);
    if (cuda_started)
        agent.state = AGENT_OFF;
    else if (keeping_early_rows)
        keep_early_rows();
    FEATURES_CALL(all_features, forked);
}

__attribute__((constructor)) static void on_load(void)
{
    timebase_set();
    pthread_atfork(NULL, NULL, on_fork_child);
}

bool session_start(const struct engine *engine, const struct settings *settings, enum origin origin,
                   struct error *err)
{
    if (!change(AGENT_IDLE, AGENT_CHANGING))
        return error_set(err, agent.state == AGENT_OFF ? "the process cannot use CUDA any more"
                                                       : "it is being recorded already");
    engine->forget_earlier();
    pthread_mutex_lock(&setup_lock);
    if (cuda_started || !keeping_early_rows)
        timebase_set();
    cuda_started = true;
    agent.engine = engine;
    agent.settings = *settings;
    agent.origin = origin;
    agent.has_launched = false;
    bool opened = session_file_open(&agent.settings, err);
    pthread_mutex_unlock(&setup_lock);
    if (opened)
        describe_process();
    else if (origin == ORIGIN_RUN)
        session_file_complain(settings, err->text);
    bool started = opened && begin_tracing(err);
    if (opened && !started) {
        record_notice(SEVERITY_FAILURE, "%s", err->text);
        agent.engine->ignore_calls(true);
        close_recording(ENDED_DETACHED, UNKNOWN);
        if (origin == ORIGIN_ATTACH) /* Whoever attached is told instead. */
            segment_remove_all(session_file_path());
    }
    if (started)
        session_watch_exit();
    agent.state = started ? AGENT_RECORDING : AGENT_IDLE;
    return started;
}

void session_stop(bool leave)
{
    bool in_session = change(AGENT_RECORDING, AGENT_CHANGING);
    if (!in_session && !(leave && agent.engine && change(AGENT_IDLE, AGENT_CHANGING)))
        return;
    if (in_session) {
        window_end();
        leave = ticker_stop() && leave;
        FEATURES_CALL(active_features, stop);
        agent.engine->stop(leave);
    }
    agent.engine->release(leave);
    if (in_session)
        close_recording(ENDED_DETACHED, UNKNOWN);
    agent.state = AGENT_IDLE;
}

void session_keep_early_rows(const struct settings *settings)
{
    pthread_mutex_lock(&setup_lock);
    if (!cuda_started && !keeping_early_rows) {
        window_before_cuda(settings);
        keep_early_rows();
    }
    pthread_mutex_unlock(&setup_lock);
}
