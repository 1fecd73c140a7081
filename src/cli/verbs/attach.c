#include "capture/proc.h"
#include "cli/attaching.h"
#include "cli/counting.h"
#include "cli/fail.h"
#include "cli/keeping.h"
#include "cli/monitoring.h"
#include "cli/reading.h"
#include "cli/recording.h"

#define DEFAULT_DURATION_NS (10 * NS_PER_S)

struct outcome {
    bool recorded, missed;
};

static void on_skipped(void *outcome, pid_t pid, const char *command, const char *reason)
{
    ((struct outcome *)outcome)->missed = true;
    attaching_say_skipped(NULL, pid, command, reason);
}

static void on_complete(void *outcome, pid_t pid, const char *recording, const struct parting *parting)
{
    (void)recording;
    ((struct outcome *)outcome)->recorded = true;
    say("process %d %s", pid, parting->text);
}

static int run(struct args *args)
{
    if (args->operand_count != 1)
        args_fail(args, "name one process, as in `warpspy attach 4242`; `warpspy top` lists them");
    struct outcome outcome = {0};
    struct folder folder;
    struct watch watch = {.under = attaching_pid(args, args->operands[0]),
                          .present = true,
                          .duration_ns = args_duration(args, "duration", DEFAULT_DURATION_NS),
                          .on_recording = attaching_say_recording,
                          .on_other_engine = attaching_say_other_engine,
                          .on_skipped = on_skipped,
                          .folder = &folder,
                          .on_complete = on_complete,
                          .context = &outcome};
    struct output_options options = reading_output_options(args);
    struct error err;
    attaching_options(args, &watch.options);
    struct monitor_options monitoring = monitoring_options(args, &watch.options.settings);
    struct summary_log log = recording_log(args);
    char *command = proc_command(watch.under), *program = must_strndup(command, strcspn(command, " "));
    recording_claim(args, program, STATUS_USAGE, &folder, &watch.options.settings);

    bool published = true;
    if (!monitoring_watch(monitoring, &watch, &published, &err))
        attaching_say_skipped(NULL, watch.under, command, err.text);
    keeping_end();
    bool complete = outcome.recorded && recording_summarise(folder.shown, &log, options);
    complete &= recording_close_log(&log) && published;
    folder_release(&folder);
    free(command);
    free(program);
    return !complete ? STATUS_FAILED : outcome.missed ? STATUS_NOT_PROFILED : STATUS_OK;
}

const struct verb verb_attach = {
    .name = "attach",
    .operands = "PID",
    .summary = "Profile a running process and its descendants, then leave",
    .details =
        "The process needs no preparation, only the permission that a debugger needs. Recording lasts\n"
        "10s unless -d says otherwise; with -d 0, until Ctrl-C. The process then runs as it did before.\n"
        "Where that cannot be had safely, warpspy stops recording and says what it left behind.",
    .groups =
        (const struct option_group *const[]){&recording_output_group, &recording_group, &keeping_group,
                                             &monitoring_group, &counting_group, &attaching_group, NULL},
    .run = run,
};
