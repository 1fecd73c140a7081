#include "base/text.h"
#include "cli/counting.h"
#include "cli/fail.h"
#include "cli/inspect/reruns.h"
#include "cli/reading.h"
#include "cli/recording.h"
#include "cli/setup.h"
#include "input/open.h"

#include <signal.h>
#include <unistd.h>

static const struct option_group inspect_group = {
    "What is inspected",
    (const struct option_spec[]){
        {"kernels", 0, "PATTERN",
         "kernels whose name holds this regular expression (default: the longest); may be repeated"},
        {"pc-sampling-period", 0, "N", "sample every 2^N cycles, 5 to 31 (default: CUPTI's choice)"},
        {"cupti", 0, "PATH",
         "the CUPTI library, or a folder that has it, for a process that has loaded none"},
        {0}}};

/* With no patterns, there are no scopes. */
static void read_patterns(const struct args *args, struct scopes *scopes)
{
    struct settings settings = {.metrics = "inspect"};
    struct error err;
    *scopes = (struct scopes){0};
    if (!args_get(args, "kernels"))
        return;
    counting_join_scopes(args, &settings);
    if (!scopes_parse(scopes, &settings, &err))
        args_fail(args, "%s", err.text);
    for (const struct scope *scope = scopes->at; scope < scopes->at + scopes->count; scope++) {
        const struct scope_field *others[] = {&scope->context, &scope->stream, &scope->invocation};
        for (size_t i = 0; i < COUNT_OF(others); i++)
            if (others[i]->number || others[i]->pattern)
                args_fail(
                    args,
                    "inspect chooses the launches itself, so --kernels takes only a pattern for the name");
    }
}

static void set_first_run(const struct args *args, struct settings *settings)
{
    struct settings given;
    struct error err;
    recording_settings(args, &given);
    settings_default(settings);
    memcpy(settings->output, given.output, sizeof given.output);
    memcpy(settings->cupti, given.cupti, sizeof given.cupti);
    settings->pc_sampling_period = given.pc_sampling_period;
    settings->pc_sampling = true;
    settings->stacks = STACKS_AUTO;
    if (!counting_check(settings, &err))
        args_fail(args, "%s", err.text);
    if (job_from_environment().ranks > 1)
        args_fail(args,
                  "one rank cannot be run again by itself: put `warpspy inspect` in front of the launcher");
}

static bool print(const char *path, struct summary_log *log, struct output_options options)
{
    struct error err;
    const struct profile *profile = open_profile(&path, 1, &err);
    if (!profile) {
        say("%s", err.text);
        return false;
    }
    reading_print_view(profile, &view_instructions, recording_open_log(log), options);
    say("profile: %s", path);
    bool complete = !recording_has_failure(profile);
    profile_free(profile);
    return complete;
}

static int run(struct args *args)
{
    struct setup setup;
    setup_apply(&setup, args);
    if (!args->operand_count)
        args_fail(args, "name a program to inspect, as in `warpspy inspect ./app`");
    struct launch launch = {.command = args->operands, .on_failure = recording_say_failure};
    struct output_options options = reading_output_options(args);
    struct scopes wanted;
    struct folder folder;
    read_patterns(args, &wanted);
    set_first_run(args, &launch.settings);
    struct summary_log log = recording_log(args);
    recording_claim(args, args->operands[0], STATUS_NOT_PROFILED, &folder, &launch.settings);
    launch.folder = &folder;

    say("inspect runs the program up to %d times, each to its end, so whatever it writes is written as often",
        INSPECT_RUNS);
    say("run 1 of %d: the trace, and stall samples", INSPECT_RUNS);
    setup_enter(&setup);
    off_t input = lseek(STDIN_FILENO, 0, SEEK_CUR);
    struct launch_result result = launch_run(&launch);
    bool recorded = result.outcome == LAUNCH_RAN && folder_count_recordings(&folder);
    if (recorded)
        result = reruns_make(&launch, result, folder.absolute, wanted.count ? &wanted : NULL, input);
    else if (result.outcome == LAUNCH_RAN)
        say("nothing was recorded: %s", launch_why_empty(&result));
    setup_leave(&setup);
    signal(SIGPIPE, SIG_IGN);
    int status = recording_status(&result);
    folder_finish(&folder, recorded);
    bool complete = recorded && print(folder.shown, &log, options) && !result.failed;
    complete &= recording_close_log(&log);
    scopes_free(&wanted);
    folder_release(&folder);
    setup_free(&setup);
    launch_share_death(result.signal);
    return status == STATUS_OK && !complete ? STATUS_NOT_PROFILED : status;
}

const struct verb verb_inspect = {
    .name = "inspect",
    .operands = "[--] PROGRAM [ARGS]",
    .summary = "Measure a program's longest kernels, down to the line and the instruction",
    .details =
        "The program runs three times: for a trace with stall samples, for counters, and for counts by\n"
        "instruction. It must launch the same kernels each time. Input from a file is rewound; a pipe is\n"
        "read only by the first run. The result is one profile, and the status is as for `warpspy run`.",
    .groups =
        (const struct option_group *const[]){&recording_output_group, &inspect_group, &setup_group, NULL},
    .runs_program = true,
    .run = run,
};
