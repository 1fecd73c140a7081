#include "base/text.h"
#include "capture/contents.h"
#include "capture/launch/launch.h"
#include "capture/launch/program.h"
#include "cli/counting.h"
#include "cli/fail.h"
#include "cli/keeping.h"
#include "cli/monitoring.h"
#include "cli/reading.h"
#include "cli/recording.h"
#include "cli/setup.h"

#include <signal.h>

static const struct option_group start_group = {
    "When recording starts",
    (const struct option_spec[]){{"delay", 0, "TIME", "wait this long after CUDA starts in a process"},
                                 {"profile-from-start", 0, "on|off",
                                  "with off, record only between cudaProfilerStart and cudaProfilerStop"},
                                 {0}}};

static const struct option_group mpi_group = {
    "MPI", (const struct option_spec[]){
               {"annotate-mpi", 0, NULL,
                "record MPI calls as NVTX ranges, which lets `report --view ranks` tell who arrived last"},
               {0}}};

/* A word that is no program but nearly a command was probably meant as one. */
static void catch_mistyped_verb(const struct args *args)
{
    struct suggestion near = {.typed = args->operands[0]};
    for (const struct verb *const *verb = all_verbs; *verb; verb++)
        if ((*verb)->summary)
            text_suggest(&near, (*verb)->name);
    if (args->forced || !near.best || !near.distance || strchr(near.typed, '/'))
        return;
    struct program program;
    struct error err;
    if (program_find(&program, args->operands, &err) == PROGRAM_NOT_FOUND)
        fail(STATUS_NOT_FOUND, "there is no program or command '%s'; did you mean `warpspy %s`?", near.typed,
             near.best);
    program_free(&program);
}

static void on_recording(void *context, pid_t pid, const char *recording)
{
    (void)context, (void)pid, (void)recording;
    keeping_begin();
}

static bool summarise(const struct folder *folder, const struct launch_result *result,
                      struct summary_log *log, struct output_options options)
{
    bool recorded = folder_count_recordings(folder);
    if (!recorded && !result->failed)
        say("nothing was recorded: %s", launch_why_empty(result));
    if (folder->kept_old)
        say("%s keeps the earlier run's profile", folder->shown);
    else if (!result->exit_status && !result->failed)
        recording_open_log(log);
    /* A script that asked for CSV or JSON gets its tables, even empty. */
    if (!recorded && (options.format == OUTPUT_TEXT || result->failed || folder->kept_old))
        return true;
    char *latest = contents_latest(folder->shown);
    if (!text_equals(latest, folder->shown))
        say("the job was restarted; this is its last attempt, and the earlier ones are in %s", folder->shown);
    bool complete = recording_summarise(latest, log, options);
    free(latest);
    return complete;
}

static int run(struct args *args)
{
    struct setup setup;
    setup_apply(&setup, args);
    if (!args->operand_count)
        args_fail(args, "name a program to profile, as in `warpspy ./app`");
    struct launch launch = {.command = args->operands,
                            .annotate_mpi = args_get(args, "annotate-mpi"),
                            .on_failure = recording_say_failure};
    struct output_options options = reading_output_options(args);
    struct folder folder;
    catch_mistyped_verb(args);
    recording_settings(args, &launch.settings);
    counting_settings(args, &launch.settings);
    struct monitor_options monitoring = monitoring_options(args, &launch.settings);
    struct summary_log log = recording_log(args);
    recording_claim(args, args->operands[0], STATUS_NOT_PROFILED, &folder, &launch.settings);
    launch.folder = &folder;
    launch.on_recording = on_recording;

    setup_enter(&setup);
    bool published = true;
    struct launch_result result = monitoring_launch(monitoring, &launch, &published);
    keeping_end();
    setup_leave(&setup);
    signal(SIGPIPE, SIG_IGN);
    int status = recording_status(&result);
    bool complete = !result.failed;
    if (folder_finish(&folder, status == STATUS_OK && complete) && result.outcome == LAUNCH_RAN)
        complete &= summarise(&folder, &result, &log, options);
    complete &= recording_close_log(&log) && published;
    folder_release(&folder);
    setup_free(&setup);
    launch_share_death(result.signal);
    return status == STATUS_OK && !complete ? STATUS_NOT_PROFILED : status;
}

const struct verb verb_run = {
    .name = "run",
    .operands = "[--] PROGRAM [ARGS]",
    .summary = "Profile a program and its children, and print a summary",
    .details =
        "The word `run` may be left out. The program needs no change, and keeps its input, output and\n"
        "signals; the summary goes to stderr. A .py file runs under PATH's python3.\n\n"
        "warpspy ends as the program did, with its status or by its signal. The status is 125 if warpspy "
        "could\n"
        "not start, or if the program succeeded and something asked for was not collected; 126 or 127 if "
        "the\n"
        "program cannot be run or found.",
    .groups = (const struct option_group *const[]){&recording_output_group, &recording_group, &keeping_group,
                                                   &monitoring_group, &start_group, &mpi_group,
                                                   &counting_group, &setup_group, NULL},
    .runs_program = true,
    .run = run,
};
