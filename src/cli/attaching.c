#include "cli/attaching.h"

#include "base/text.h"
#include "capture/proc.h"
#include "cli/counting.h"
#include "cli/fail.h"
#include "cli/keeping.h"
#include "cli/recording.h"

#include <strings.h>

#define LEAST_HOLD_LIMIT_NS (50 * NS_PER_MS)
#define MOST_HOLD_LIMIT_NS (3600 * NS_PER_S)

const struct option_group attaching_group = {
    "Holding the process",
    (const struct option_spec[]){
        {"hold-limit", 0, "TIME",
         "the longest that any thread may wait, while the GPU finishes its queue (default: 100ms)"},
        {"full", 0, NULL, "use CUPTI or fail, where the light engine would otherwise stand in"},
        {0}}};

void attaching_options(const struct args *args, struct attach_options *options)
{
    recording_settings(args, &options->settings);
    if (args_get(args, "full") && args_get(args, "light"))
        args_fail(args, "choose --full or --light, not both");
    options->settings.light &= !args_get(args, "full");
    const char *replay = args_get(args, "replay-mode");
    if (replay && (strcasecmp(replay, "kernel") == 0 || strcasecmp(replay, "application") == 0))
        args_fail(args, "a running process is never replayed; counters that need several passes take turns, "
                        "as with --replay-mode rotate");
    if (options->settings.graphs == GRAPHS_SAMPLED && !options->settings.light)
        args_fail(args,
                  "--graphs sample is only for `warpspy run`: CUPTI cannot safely be taken out after it. "
                  "Use --light, which also times each replay as a whole");
    counting_settings(args, &options->settings);
    options->settings.duration_ns = 0; /* The watch keeps the time, for all processes together. */
    options->either_engine = !options->settings.light && !settings_need_cupti(&options->settings) &&
                             !args_get(args, "cupti") && !args_get(args, "full");
    options->hold_limit_ns = args_duration(args, "hold-limit", DEFAULT_HOLD_LIMIT_NS);
    if (options->hold_limit_ns < LEAST_HOLD_LIMIT_NS || options->hold_limit_ns > MOST_HOLD_LIMIT_NS)
        args_fail(args, "--hold-limit must be from 50ms, about what taking CUPTI out needs, to 1h");
}

pid_t attaching_pid(const struct args *args, const char *text)
{
    int64_t pid;
    struct proc_status status;
    if (!text_to_int(text, &pid) || pid <= 0 || pid > INT32_MAX)
        args_fail(args, "'%s' is not a process id; `warpspy top` lists the processes that use a GPU", text);
    if (!proc_status((pid_t)pid, &status))
        fail(
            STATUS_FAILED,
            "there is no process %s. Inside a container nvidia-smi shows the host's ids; `warpspy top` shows "
            "those that work here",
            text);
    return status.process;
}

void attaching_say_recording(void *context, pid_t pid, const char *command, const char *recording)
{
    (void)context;
    keeping_begin();
    say("recording process %d (%.60s) in %s", pid, command, recording);
}

void attaching_say_other_engine(void *context, pid_t pid, const char *why)
{
    (void)context;
    say("process %d is %s", pid, why);
}

void attaching_say_skipped(void *context, pid_t pid, const char *command, const char *reason)
{
    (void)context;
    say("cannot attach to process %d (%.60s): %s", pid, command, reason);
}
