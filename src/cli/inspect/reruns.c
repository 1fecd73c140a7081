#include "cli/inspect/reruns.h"

#include "analysis/inspection/inspection.h"
#include "base/scratch.h"
#include "cli/fail.h"
#include "cli/inspect/gather.h"
#include "cli/recording.h"
#include "input/open.h"
#include "profile/lifetime.h"
#include "profile/names.h"

#include <errno.h>
#include <sys/wait.h>
#include <unistd.h>

#define FOLDER_PATTERN "/.inspect-XXXXXX"

struct inspecting {
    const struct launch *first;
    const struct profile *trace;
    struct picking picking;
    off_t input;
    struct launch_result result;
};

typedef bool gather_fn(const struct profile *trace, const struct picking *picking,
                       const struct profile *rerun, struct error *err);

static bool give_up(struct inspecting *inspecting, const char *why)
{
    say("%s", why);
    inspecting->result.failed = true;
    return false;
}

static bool ran_to_its_end(const struct launch_result *result)
{
    return result->outcome == LAUNCH_RAN && !result->signal && !result->interrupted;
}

static struct launch plain_run(const struct inspecting *inspecting, const struct picks *picks)
{
    struct launch launch = {inspecting->first->command};
    settings_default(&launch.settings);
    memcpy(launch.settings.cupti, inspecting->first->settings.cupti, sizeof launch.settings.cupti);
    picks_write(picks, launch.settings.picks, sizeof launch.settings.picks);
    return launch;
}

/* False if no further run should follow. */
static bool rerun(struct inspecting *inspecting, struct launch *launch, gather_fn *gather)
{
    struct error err;
    char *folder = launch->settings.output;
    snprintf(folder, sizeof launch->settings.output, "%.*s" FOLDER_PATTERN,
             PATH_MAX - (int)sizeof FOLDER_PATTERN, inspecting->first->settings.output);
    if (!mkdtemp(folder)) {
        error_errno(&err, "cannot make a folder in %s", inspecting->first->settings.output);
        return give_up(inspecting, err.text);
    }
    if (inspecting->input >= 0)
        lseek(STDIN_FILENO, inspecting->input, SEEK_SET);
    int first_status = inspecting->result.exit_status;
    inspecting->result = launch_run(launch);
    const struct profile *profile = open_profile(&(const char *){folder}, 1, &err);
    bool gathered = profile && gather(inspecting->trace, &inspecting->picking, profile, &err);
    profile_free(profile);
    scratch_remove(folder);
    if (!gathered)
        return give_up(inspecting, err.text);
    return (ran_to_its_end(&inspecting->result) && inspecting->result.exit_status == first_status) ||
           give_up(inspecting, "that run did not end as the first did, so there is no further one");
}

static bool measure_counters(struct inspecting *inspecting)
{
    const struct picking *picking = &inspecting->picking;
    struct launch launch = plain_run(inspecting, &picking->picks);
    struct error names = {""};
    for (size_t i = 0; i < picking->picks.count; i++)
        error_set(&names, "%s%s%s", names.text, i ? ", " : "",
                  names_short(inspecting->trace, picking->names[i]));
    if ((launch.settings.launch_count = picks_left(&picking->picks)))
        strcpy(launch.settings.metrics, "inspect");
    say("run 2 of %d: %s of %s", INSPECT_RUNS,
        launch.settings.launch_count ? "counters and code" : "the code", names.text);
    return rerun(inspecting, &launch, gather_counters);
}

/* Tracing patches kernels too, so it is off. */
static bool count_instructions(struct inspecting *inspecting)
{
    struct picks picks = inspecting->picking.picks;
    for (size_t i = 0; i < picks.count; i++)
        picks.at[i].count = min64(picks.at[i].count, 1);
    if (!picks_left(&picks))
        return true;
    struct launch launch = plain_run(inspecting, &picks);
    launch.settings.instructions = true;
    launch.settings.gpu = false;
    say("run 3 of %d: counts by instruction", INSPECT_RUNS);
    return rerun(inspecting, &launch, gather_counts);
}

/* The code is known by now, so its listings can be put in the cache while the last run goes on. */
static pid_t disassemble_ahead(const char *path)
{
    pid_t child = fork();
    if (child)
        return child;
    const struct profile *profile = open_profile(&path, 1, &(struct error){""});
    if (profile)
        inspection_make(profile, 0, true);
    _exit(0);
}

static void inspect(struct inspecting *inspecting, const struct scopes *wanted)
{
    struct error err;
    struct picking *picking = &inspecting->picking;
    *picking = picking_choose(inspecting->trace, wanted);
    if (picking->passed_over_peers)
        say("kernels that wait for other GPUs, such as NCCL's, are left alone");
    if (!picking->process) {
        give_up(
            inspecting,
            wanted
                ? "no kernel that can be inspected matches --kernels; `warpspy report` lists those that ran"
                : "the program ran no kernel that can be inspected");
        return;
    }
    bool written = gather_picks(inspecting->trace, picking, &err);
    if (written && measure_counters(inspecting)) {
        pid_t helper = disassemble_ahead(picking->process->path);
        count_instructions(inspecting);
        if (helper > 0)
            (void)TEMP_FAILURE_RETRY(waitpid(helper, NULL, 0));
    }
    if (!written || !gather_source(picking->process->path, &err))
        give_up(inspecting, err.text);
}

struct launch_result reruns_make(const struct launch *first, struct launch_result result, const char *folder,
                                 const struct scopes *wanted, off_t input)
{
    struct error err;
    struct inspecting inspecting = {first, open_profile(&folder, 1, &err), .input = input, .result = result};
    if (!inspecting.trace)
        give_up(&inspecting, err.text);
    else if (!ran_to_its_end(&result) || result.failed || recording_has_failure(inspecting.trace))
        give_up(&inspecting, "the first run was not whole, so there is no further one");
    else
        inspect(&inspecting, wanted);
    profile_free(inspecting.trace);
    return inspecting.result;
}
