#include "base/scratch.h"
#include "cli/attaching.h"
#include "cli/fail.h"
#include "cli/reading.h"
#include "cli/recording.h"
#include "cli/top/screens.h"
#include "cli/top/terminal.h"

#include <unistd.h>

#define SCRATCH_BYTES (INT64_C(1) << 30)

static const struct option_group top_group = {
    "Options", (const struct option_spec[]){
                   {"under", 0, "PID", "list only this process and its descendants"},
                   {"format", 0, OUTPUT_FORMAT_WORDS, "print the list once, as happens without a terminal"},
                   {"output", 'o', "DIR", "keep the recording in this folder"},
                   {"force", 'f', NULL, "replace another run's recordings in that folder"},
                   {"cupti", 0, "PATH",
                    "the CUPTI library, or a folder that has it, for a process that has loaded none"},
                   {0}}};

static int print_list(const struct args *args, pid_t under)
{
    struct report report = {0};
    struct printing *printing = reading_begin(&report, stdout, reading_output_options(args));
    screens_list_processes(under, &report);
    reading_end(printing);
    return STATUS_OK;
}

/* Only what the screen shows is recorded, and no more of it than a temporary folder should hold. */
static void make_scratch(struct settings *settings)
{
    struct error err;
    if (!scratch_make("top", settings->output, &err))
        fail(STATUS_FAILED, "%s; or name a folder with -o", err.text);
    settings->api = API_NONE;
    settings->max_bytes = SCRATCH_BYTES;
}

static int run(struct args *args)
{
    if (args->operand_count > 1)
        args_fail(args, "name at most one process");
    pid_t pid = args->operand_count ? attaching_pid(args, args->operands[0]) : 0;
    pid_t under = args_get(args, "under") ? attaching_pid(args, args_get(args, "under")) : 0;
    bool live = isatty(STDIN_FILENO) && isatty(STDOUT_FILENO) && !args_get(args, "format");
    if (!live && pid)
        args_fail(args, "live kernels need a terminal; for text, CSV or JSON use `warpspy attach %d`", pid);
    if (!live)
        return print_list(args, under);

    struct attach_options options;
    struct folder folder;
    attaching_options(args, &options);
    options.settings.light = !args_get(args, "full") && !settings_need_cupti(&options.settings);
    options.either_engine = options.settings.light;
    bool keep = *options.settings.output;
    if (keep)
        recording_claim(args, "top", STATUS_USAGE, &folder, &options.settings);
    else
        make_scratch(&options.settings);
    terminal_open();
    pid = pid ? pid : screens_choose(under);
    struct error err;
    bool fine = !pid || !keep || folder_begin(&folder, &err);
    if (pid && fine) {
        fine = screens_show_kernels(pid, &options);
    } else {
        terminal_close();
        if (!fine)
            say("%s", err.text);
    }
    if (keep)
        folder_release(&folder);
    else
        scratch_remove(options.settings.output);
    return fine ? STATUS_OK : STATUS_FAILED;
}

const struct verb verb_top = {
    .name = "top",
    .operands = "[PID]",
    .summary = "List GPU processes, or show one's kernels live",
    .details = "The list touches no process. Given a pid, or after Enter and a confirmation, it attaches as\n"
               "`warpspy attach --light` does, and shows the last second. Keys: t, l, m and n sort by time,\n"
               "launches, median and name; q detaches and quits.",
    .groups = (const struct option_group *const[]){&top_group, &attaching_group, NULL},
    .run = run,
};
