#include "capture/attach/attachment.h"

#include "base/clock.h"
#include "base/text.h"
#include "capture/attach/hold.h"
#include "capture/attach/inject.h"
#include "capture/attach/precheck.h"
#include "capture/attach/survey.h"
#include "capture/install.h"
#include "format/recovery.h"
#include "format/segment.h"
#include "profile/symbols.h"
#include "table/units.h"

#include <stdio.h>
#include <unistd.h>

#define ANSWER_NS (15 * NS_PER_S)
#define BLOCK_WAIT_NS (2 * NS_PER_S)
#define CUDA_START_NS (30 * NS_PER_S)
#define WORK_PATIENCE_NS (5 * NS_PER_S)
#define START_GATHER_NS (20 * NS_PER_MS)
/* Where threads must wait for a CPU, that grows to one part in so many of the limit. */
#define GATHER_PARTS 5
#define CONTEXT_GATHER_NS (2 * NS_PER_S)
#define LEAVE_ATTEMPTS 4
#define RESPITE_NS (50 * NS_PER_MS)      /* Between holds. */
#define LEAST_RESPITE_NS (5 * NS_PER_MS) /* Between tries to start. */
#define MOST_RESPITE_NS (500 * NS_PER_MS)
#define SURVEY_AFTER_NS (500 * NS_PER_MS)
#define FOLD_WAIT_NS (3 * NS_PER_S)

static struct gate *gate_of(const struct attachment *attachment)
{
    return &attachment->channel.block->gate;
}

static enum channel_outcome await_channel(struct attachment *attachment, int64_t wait_ns, struct error *err)
{
    enum channel_outcome outcome;
    int64_t deadline = clock_steady() + wait_ns;
    while ((outcome = channel_open(&attachment->channel, attachment->pid, err)) == CHANNEL_ABSENT &&
           clock_steady() < deadline && proc_alive(attachment->pid))
        clock_sleep(NS_PER_MS);
    return outcome;
}

static bool inject(struct attachment *attachment, const struct precheck *precheck, struct error *err)
{
    char *own = install_find(INSTALL_AGENT, err), path[PATH_MAX];
    snprintf(path, sizeof path, "%s", *precheck->agent ? precheck->agent : own ? own : "");
    bool ready =
        own && (*precheck->agent || !attachment->stage || stage_library(attachment->stage, path, err));
    free(own);
    if (!ready || !inject_library(attachment->pid, path, CONTROL_ENTRY, &attachment->borrowed_ns, err))
        return false;
    enum channel_outcome outcome = await_channel(attachment, BLOCK_WAIT_NS, err);
    if (outcome == CHANNEL_ABSENT)
        error_set(err, "the agent in it has no control block: it is out of descriptors, or closed that one");
    return outcome == CHANNEL_OPEN;
}

/* Every refusal that can be foreseen comes before anything is put in the process. */
static bool reach(struct attachment *attachment, struct settings *settings, struct error *err)
{
    pid_t pid = attachment->pid;
    struct precheck precheck;
    if (!precheck_process(pid, &precheck, err) || (!settings->light && !precheck_no_rival(&precheck, err)))
        return false;
    enum channel_outcome outcome = await_channel(attachment, precheck.agent_is_due ? BLOCK_WAIT_NS : 0, err);
    if (outcome == CHANNEL_FAILED || (outcome == CHANNEL_ABSENT && !precheck_ptrace(pid, err)) ||
        (!settings->light && !precheck_choose_cupti(pid, &precheck, settings->cupti, err)))
        return false;
    if (!precheck.shares_our_files) {
        attachment->stage = stage_open(pid, settings->output, err);
        if (!attachment->stage ||
            (!settings->light && *settings->cupti && !stage_library(attachment->stage, settings->cupti, err)))
            return false;
    }
    return outcome == CHANNEL_OPEN || inject(attachment, &precheck, err);
}

static bool hold(struct attachment *attachment, int64_t gather_ns, struct error *err)
{
    return precheck_ptrace(attachment->pid, err) &&
           hold_threads(attachment->pid, gate_of(attachment), attachment->hold_limit_ns, gather_ns, err);
}

/* Starting needs no thread held, but does need those inside the driver to be getting somewhere. */
static bool hold_for_start(struct attachment *attachment, int64_t gather_ns, int64_t deadline,
                           struct error *err)
{
    struct control *block = attachment->channel.block;
    block->all_held = !block->in_cuda_start && hold(attachment, gather_ns, err);
    if (block->all_held || !hold_has_straggler(&block->gate))
        return true;
    while (hold_has_straggler(&block->gate)) {
        if (!channel_alive(&attachment->channel))
            return error_set(err, "it has ended");
        if (clock_steady() > deadline)
            return error_set(err, CONTROL_WORK_DOES_NOT_FINISH);
        control_close_gate(&block->gate); /* Others may have opened it. Its wait ends with the GPU idle. */
        clock_sleep(NS_PER_MS);
    }
    block->all_held = hold(attachment, attachment->gather_ns, err);
    return true;
}

/* Busy threads can keep CUPTI from a lock for good. If one hold is not enough for it, it gets more. */
static enum reply start_while_held(struct attachment *attachment, struct error *err)
{
    struct channel *channel = &attachment->channel;
    struct error unused;
    int64_t deadline = clock_steady() + ANSWER_NS + attachment->hold_limit_ns;
    atomic_store(&channel->block->gate.proving, true);
    bool answered = false, sent = channel_send(channel, COMMAND_START, ANSWER_NS, err);
    while (sent && !(answered = channel_await(channel, attachment->hold_limit_ns + RESPITE_NS, err)) &&
           channel_alive(channel) && clock_steady() < deadline)
        if (!channel->block->in_cuda_start && !channel->block->gate.proving)
            hold(attachment, START_GATHER_NS, &unused);
    return answered ? channel_reply(channel, err) : REPLY_REFUSED;
}

/* While CUDA is starting it is worth waiting long for its threads: they then stop before their first launch.
 */
static bool start(struct attachment *attachment, const struct settings *settings, struct error *err)
{
    if (!channel_put_settings(&attachment->channel, settings, err))
        return false;
    atomic_store(&gate_of(attachment)->longest_ns, 0);
    gate_of(attachment)->limit_ns = attachment->hold_limit_ns;
    if (settings->light) /* It needs no thread held. */
        return channel_ask(&attachment->channel, COMMAND_PREPARE, ANSWER_NS, err) == REPLY_DONE &&
               channel_ask(&attachment->channel, COMMAND_START, ANSWER_NS, err) == REPLY_DONE;
    struct error obstacle = {0}; /* On a busy host, the last try may show only that a thread had no CPU. */
    for (int64_t began = clock_steady(), respite = LEAST_RESPITE_NS;; clock_sleep(respite)) {
        enum reply reply = channel_ask(&attachment->channel, COMMAND_PREPARE, ANSWER_NS, err);
        bool young = reply == REPLY_NOT_YET;
        int64_t deadline = began + max64(young ? CUDA_START_NS : WORK_PATIENCE_NS, attachment->hold_limit_ns);
        if (reply != REPLY_REFUSED)
            reply =
                hold_for_start(attachment, young ? CONTEXT_GATHER_NS : attachment->gather_ns, deadline, err)
                    ? start_while_held(attachment, err)
                    : REPLY_REFUSED;
        control_open_gate(gate_of(attachment));
        if (reply == REPLY_NOT_YET && attachment->channel.block->all_held)
            obstacle = *err;
        else if (reply == REPLY_NOT_YET && *obstacle.text)
            *err = obstacle;
        if (reply != REPLY_NOT_YET || clock_steady() > deadline)
            return reply == REPLY_DONE;
        if (!young && !attachment->channel.block->all_held)
            attachment->gather_ns = max64(
                min64(2 * attachment->gather_ns, attachment->hold_limit_ns / GATHER_PARTS), START_GATHER_NS);
        respite = young ? LEAST_RESPITE_NS : min64(2 * respite, MOST_RESPITE_NS);
    }
}

/* The process chose the name, so only its last part is believed. */
static bool find_recording(struct attachment *attachment, const char *folder, struct error *err)
{
    char *told = must_strndup(attachment->channel.block->recording, PATH_MAX - 1);
    attachment->recording = attachment->stage
                                ? stage_follow(attachment->stage, text_basename(told), folder, err)
                                : must_asprintf("%s/%s", folder, text_basename(told));
    free(told);
    return attachment->recording;
}

static bool begin_with(struct attachment *attachment, struct settings settings, const char *folder,
                       struct error *err)
{
    attachment->light = settings.light;
    if (reach(attachment, &settings, err) && start(attachment, &settings, err) &&
        find_recording(attachment, folder, err)) {
        attachment->survey_at = clock_steady() + SURVEY_AFTER_NS;
        return true;
    }
    channel_close(&attachment->channel);
    stage_close(attachment->stage);
    attachment->stage = NULL;
    return false;
}

/* A recording without the keeper's seal would grow for good. */
static bool is_bounded(struct attachment *attachment, int64_t keeper, struct error *err)
{
    struct segment_head head;
    if (!keeper || (segment_head_of(attachment->recording, &head)
                        ? segment_is_kept_by(&head, text_basename(attachment->recording), keeper)
                        : access(attachment->recording, R_OK) != 0))
        return true;
    attachment_end(attachment);
    segment_remove_all(attachment->recording);
    free(attachment->recording);
    return error_set(err, CONTROL_OLDER_AGENT, INT_MAX, "--keep or --keep-size");
}

bool attachment_begin(struct attachment *attachment, pid_t pid, const struct attach_options *options,
                      struct error *err)
{
    struct settings settings = options->settings;
    struct error unused;
    *attachment = (struct attachment){
        pid, options->hold_limit_ns ? options->hold_limit_ns : DEFAULT_HOLD_LIMIT_NS, START_GATHER_NS,
        .channel.fd = -1, .has_stacks = settings.stacks || settings.cpu_sample_hz};
    if (begin_with(attachment, settings, options->settings.output, err))
        return is_bounded(attachment, settings.keeper, err);
    if (!options->either_engine)
        return false;
    settings.light = !settings.light;
    error_set(&attachment->other_engine, "%s, because %s",
              settings.light ? "recorded lightly" : "recorded with CUPTI", err->text);
    snprintf(settings.other_engine, sizeof settings.other_engine, "%s", attachment->other_engine.text);
    return begin_with(attachment, settings, options->settings.output, &unused) &&
           is_bounded(attachment, settings.keeper, err);
}

/* The agent sees no call that began before it came. */
static void survey_if_stuck(struct attachment *attachment)
{
    struct channel *channel = &attachment->channel;
    struct error unused;
    attachment->survey_at = 0;
    if (channel_ask(channel, COMMAND_QUESTION, ANSWER_NS, &unused) != REPLY_DONE)
        return;
    channel->block->found.count = 0;
    if (precheck_ptrace(attachment->pid, &unused))
        attachment->borrowed_ns =
            max64(attachment->borrowed_ns,
                  survey_calls(attachment->pid, gate_of(attachment), &channel->block->found));
    channel_ask(channel, COMMAND_LOOK, ANSWER_NS, &unused);
}

bool attachment_tend(struct attachment *attachment)
{
    if (attachment->survey_at && clock_steady() >= attachment->survey_at)
        survey_if_stuck(attachment);
    if (attachment->stage)
        stage_copy_news(attachment->stage);
    return channel_alive(&attachment->channel);
}

static enum reply try_to_finalize(struct attachment *attachment, struct error *why)
{
    enum reply reply = channel_ask(&attachment->channel, COMMAND_DRAIN, ANSWER_NS, why);
    if (reply != REPLY_DONE)
        return reply;
    if (!precheck_ptrace(attachment->pid, why))
        return REPLY_REFUSED;
    reply = hold(attachment, attachment->hold_limit_ns / 2, why)
                ? channel_ask(&attachment->channel, COMMAND_FINALIZE, ANSWER_NS, why)
                : REPLY_NOT_YET;
    control_open_gate(gate_of(attachment));
    return reply;
}

static enum reply take_cupti_out(struct attachment *attachment, struct error *why)
{
    struct error unused;
    enum reply reply = REPLY_NOT_YET;
    for (int attempt = 0; attempt < LEAVE_ATTEMPTS && reply == REPLY_NOT_YET; attempt++) {
        clock_sleep(attempt * RESPITE_NS);
        reply = try_to_finalize(attachment, why);
    }
    if (reply != REPLY_DONE)
        channel_ask(&attachment->channel, COMMAND_SLEEP, ANSWER_NS, &unused);
    return reply;
}

static struct parting leave(struct attachment *attachment)
{
    struct parting parting = {PARTING_DETACHED};
    struct error why;
    enum reply reply = attachment->light ? channel_ask(&attachment->channel, COMMAND_SLEEP, ANSWER_NS, &why)
                                         : take_cupti_out(attachment, &why);
    int64_t held = max64(attachment->borrowed_ns, atomic_load(&gate_of(attachment)->longest_ns));
    for (int64_t deadline = clock_steady() + ANSWER_NS;
         attachment->channel.block->exiting && attachment_tend(attachment) && clock_steady() < deadline;)
        clock_sleep(NS_PER_MS);
    if (reply != REPLY_DONE && !channel_alive(&attachment->channel))
        return (struct parting){PARTING_ENDED, "has ended"};
    if (reply == REPLY_DONE) {
        snprintf(parting.text, sizeof parting.text, "detached; no thread was held longer than %s",
                 units_ns(held).text);
        return parting;
    }
    parting.kind = PARTING_DORMANT;
    if (attachment->light) {
        snprintf(parting.text, sizeof parting.text,
                 "left dormant, because %s. A few events stay in the process until a later attach detaches",
                 why.text);
        return parting;
    }
    snprintf(
        parting.text, sizeof parting.text,
        "left dormant, because %s. Recording has stopped, but CUPTI stays in the process and its launches "
        "cost more than before, until a later attach detaches. No thread was held longer than %s",
        why.text, units_ns(held).text);
    return parting;
}

/* Its descriptors can close a moment before its last thread lets go of the ring. */
static void fold(const char *recording)
{
    int64_t deadline = clock_steady() + FOLD_WAIT_NS;
    while (recovery_fold(recording) == RECOVERY_ALIVE && clock_steady() < deadline)
        clock_sleep(5 * NS_PER_MS);
}

struct parting attachment_end(struct attachment *attachment)
{
    struct parting parting = leave(attachment);
    channel_close(&attachment->channel);
    if (parting.kind == PARTING_ENDED && attachment->stage)
        stage_rewrite(attachment->stage, fold);
    else if (parting.kind == PARTING_ENDED)
        fold(attachment->recording);
    if (attachment->has_stacks && !attachment->stage)
        symbols_store(attachment->recording);
    stage_close(attachment->stage);
    return parting;
}
