#include "agent/cupti/replays.h"

#include "agent/cupti/graph_choice.h"
#include "agent/cupti/origins.h"
#include "agent/cupti/pause.h"
#include "agent/events/stopwatch.h"

#define EVERY_NODE "every node of every graph replay is timed"

bool replays_sampled;
static _Atomic bool nodes_vary, ever_sampled;

static bool can_sample(struct error *err)
{
    const struct settings *settings = &agent.settings;
    if (*settings->metrics || settings->pc_sampling || !settings->concurrent)
        return error_set(err, "it does not go with counters, PC sampling or serialised kernels");
    if (agent.origin == ORIGIN_ATTACH)
        return error_set(err, "it is not safe in a process that warpspy must leave again. --light is");
    if (!cupti.can.wipes_graphs || !cupti.cuptiGetGraphExecId || !cupti.cuptiGetDeviceId)
        return error_set(err, "it needs CUPTI 13.0 Update 1 to 13.2. --light needs none");
    return stopwatch_open(err);
}

void replays_start(void)
{
    struct error err;
    bool wanted = agent.settings.graphs == GRAPHS_SAMPLED && agent.settings.gpu;
    replays_sampled = wanted && can_sample(&err);
    if (wanted && !replays_sampled)
        record_notice(SEVERITY_WARNING, EVERY_NODE " in spite of --graphs sample: %s", err.text);
    if (replays_sampled)
        record_fact(GRAPHS_FACT, GRAPHS_SAMPLE);
    ever_sampled |= replays_sampled;
    nodes_vary = false;
    pause_reset();
    graph_choice_reset();
}

bool replays_were_ever_sampled(void)
{
    return ever_sampled;
}

void replays_stop(void)
{
    if (replays_sampled)
        stopwatch_close();
}

/* Of a call that launches or changes one, it is the first argument. 0 if it is unknown. */
static uint32_t graph_of(const CUpti_CallbackData *data)
{
    CUgraphExec graph = *(const CUgraphExec *)data->functionParams;
    uint32_t id;
    return graph && cupti.cuptiGetGraphExecId(graph, &id) == CUPTI_SUCCESS ? id : 0;
}

static struct lap *start_lap(struct thread *thread, const struct launch_call *launch, CUstream stream,
                             int64_t id)
{
    uint32_t device;
    if (cupti.cuptiGetDeviceId(launch->data->context, &device) != CUPTI_SUCCESS)
        return NULL;
    const struct launch_row *call = launch->row;
    struct replay_row row;
    row_clear(&row);
    row.correlation = call->correlation;
    row.device = device;
    row.context = call->context;
    row.stream = call->stream;
    row.graph = id;
    row.range = call->range;
    row.capture_range = 0;
    row.stack = call->stack;
    row.flags = 0;
    row.issued = thread->replay.began;
    row.weight = 1;
    return stopwatch_start(
        &(struct timing){launch->data->context, stream, ROW_REPLAY, &row, .slow_call = true}, &thread->clock);
}

void replays_before(struct thread *thread, const struct api_function *function,
                    const struct launch_call *launch)
{
    struct replay_call *replay = &thread->replay;
    uint32_t correlation = launch->data->correlationId;
    *replay = (struct replay_call){graph_of(launch->data), quick_clock_read(&thread->clock)};
    if (!replay->graph)
        return;
    struct choice choice =
        graph_choice_make(replay->graph, pause_is_allowed() && !nodes_vary && !agent_exiting());
    CUstream stream = !launch->stream && function->per_thread_stream ? CU_STREAM_PER_THREAD : launch->stream;
    replay->wiping = choice.how == LAUNCH_WIPING;
    if (choice.how != LAUNCH_TRACED && pause_begin(replay->wiping) &&
        !(replay->lap = start_lap(thread, launch, stream, choice.id)))
        pause_end();
    if (replay->lap)
        thread->launch.node = choice.id;
    origins_note_replay(correlation, choice.id, replay->lap ? 0 : choice.weight, choice.lists_nodes);
}

void replays_after(struct thread *thread, const struct launch_call *launch)
{
    struct replay_call *replay = &thread->replay;
    bool made = !launch->failed && !launch->captured;
    enum launching how = !replay->lap ? LAUNCH_TRACED : replay->wiping ? LAUNCH_WIPING : LAUNCH_PAUSED;
    if (replay->lap && made)
        stopwatch_stop(replay->lap, &thread->clock);
    else if (replay->lap)
        stopwatch_cancel(replay->lap);
    bool untraced = replay->lap && pause_end();
    if (made)
        graph_choice_note(replay->graph, how, untraced, quick_clock_read(&thread->clock) - replay->began);
    replay->lap = NULL;
}

void replays_on_call(struct thread *thread, const struct api_function *function,
                     const CUpti_CallbackData *data)
{
    if (data->callbackSite == CUPTI_API_EXIT) {
        if (thread->replay.forbids_pause)
            pause_allow();
        thread->replay.forbids_pause = false;
        return;
    }
    if (function->role == ROLE_GRAPH_CHANGE)
        graph_choice_on_change(graph_of(data));
    if (function->role == ROLE_LAUNCH_GRAPH && !thread->call_in_window)
        graph_choice_on_unseen_launch(graph_of(data));
    if (function->role == ROLE_GRAPH_CONDITION && !atomic_exchange(&nodes_vary, true))
        record_notice(SEVERITY_INFO,
                      "the program made a conditional graph node, so replays can differ in what "
                      "they run; from then on " EVERY_NODE);
    if (function->role == ROLE_CONTEXT_END)
        stopwatch_drop(NULL, UNKNOWN);
    if (api_table_issues_work(function) && !thread->replay.lap && !thread->replay.forbids_pause) {
        thread->replay.forbids_pause = true;
        pause_forbid();
    }
}
