#include "cli/attaching.h"
#include "cli/counting.h"
#include "cli/fail.h"
#include "cli/keeping.h"
#include "cli/monitoring.h"
#include "cli/reading.h"
#include "cli/recording.h"

struct watching {
    struct folder folder;
    struct summary_log log;
    bool incomplete;
    struct output_options options;
};

static const struct option_group choice_group = {
    "Which processes",
    (const struct option_spec[]){{"under", 0, "PID", "only this process and its descendants"},
                                 {"match", 0, "REGEX", "only those whose command line matches"},
                                 {0}}};

static void on_ready(void *context, const char *limit)
{
    const struct watching *watching = context;
    if (limit)
        say("most processes will be skipped: %s", limit);
    say("watching for CUDA processes; profiles go to %s. Ctrl-C ends this", watching->folder.shown);
}

static void on_skipped(void *context, pid_t pid, const char *command, const char *reason)
{
    struct watching *watching = context;
    watching->incomplete = true;
    attaching_say_skipped(NULL, pid, command, reason);
}

static void on_complete(void *context, pid_t pid, const char *recording, const struct parting *parting)
{
    struct watching *watching = context;
    say("process %d %s", pid, parting->text);
    watching->incomplete |= !recording_summarise(recording, &watching->log, watching->options);
}

static int run(struct args *args)
{
    if (args->operand_count)
        args_fail(args, "unexpected '%s'; choose processes with --under or --match", args->operands[0]);
    struct watching watching = {.options = reading_output_options(args)};
    struct watch watch = {.under = args_get(args, "under") ? attaching_pid(args, args_get(args, "under")) : 0,
                          .match = args_get(args, "match"),
                          .duration_ns = args_duration(args, "duration", 0),
                          .on_ready = on_ready,
                          .on_recording = attaching_say_recording,
                          .on_other_engine = attaching_say_other_engine,
                          .on_skipped = on_skipped,
                          .folder = &watching.folder,
                          .on_complete = on_complete,
                          .context = &watching};
    struct error err;
    attaching_options(args, &watch.options);
    struct monitor_options monitoring = monitoring_options(args, &watch.options.settings);
    watching.log = recording_log(args);
    recording_claim(args, "watch", STATUS_USAGE, &watching.folder, &watch.options.settings);

    bool published = true, began = monitoring_watch(monitoring, &watch, &published, &err);
    keeping_end();
    folder_finish(&watching.folder, false);
    if (!began)
        say("%s", err.text);
    else if (!folder_count_recordings(&watching.folder))
        say("no process was recorded");
    folder_release(&watching.folder);
    if (!recording_close_log(&watching.log) || !published)
        return STATUS_FAILED;
    return !began ? STATUS_USAGE : watching.incomplete ? STATUS_NOT_PROFILED : STATUS_OK;
}

const struct verb verb_watch = {
    .name = "watch",
    .operands = "",
    .summary = "Profile all of your CUDA processes, running or started later",
    .details =
        "Each process's summary is printed when it ends, or when the watch does: on Ctrl-C, SIGTERM or\n"
        "SIGHUP, or after -d. A process started in a shell that has run `eval \"$(warpspy env)\"` is\n"
        "recorded from its first CUDA call, and needs no ptrace. The status is 125 if a process was missed.",
    .groups = (const struct option_group *const[]){&choice_group, &recording_output_group, &recording_group,
                                                   &keeping_group, &monitoring_group, &counting_group,
                                                   &attaching_group, NULL},
    .run = run,
};
