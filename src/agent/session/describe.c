#include "agent/session/describe.h"

#include "agent/agent.h"
#include "agent/session/record.h"
#include "agent/session/timebase.h"
#include "base/file.h"
#include "base/secret.h"
#include "base/text.h"
#include "protocol/job.h"

#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#define FIELDS_FROM_NAME_TO_FLAGS 7
#define FORKED_WITHOUT_EXEC 0x40 /* The kernel's PF_FORKNOEXEC. */

static int64_t command_line(void)
{
    char text[SECRET_COMMAND_BYTES];
    secret_read_command("/proc/self/cmdline", text);
    if (strchr(text, ' '))
        record_fact(ARGUMENTS_FACT, text);
    return record_string(secret_join_words(text));
}

static bool is_forked(void)
{
    char text[1024];
    file_read_small("/proc/self/stat", text, sizeof text);
    const char *field = strrchr(text, ')');
    for (int i = 0; field && i < FIELDS_FROM_NAME_TO_FLAGS; i++)
        field = strchr(field + 1, ' ');
    return field && strtoul(field, NULL, 10) & FORKED_WITHOUT_EXEC;
}

bool describe_is_worker(void)
{
    static const char *const marks[] = {"multiprocessing", "loky", "ray::"};
    char text[4096];
    int64_t size = file_read_small("/proc/self/cmdline", text, sizeof text);
    for (size_t i = 0; size > 0 && i < COUNT_OF(marks); i++)
        if (memmem(text, (size_t)size, marks[i], strlen(marks[i])))
            return true;
    return is_forked();
}

static void note_api_mode(void *context, const char *name, const char *value)
{
    (void)context;
    if (text_equals(name, SETTINGS_PREFIX "API"))
        record_fact("api", value ? value : "work");
}

void describe_process(void)
{
    char host[HOST_NAME_MAX + 1] = "", folder[PATH_MAX];
    gethostname(host, sizeof host - 1);
    struct job job = job_from_environment();
    struct process_row process = {.time = timebase_now(),
                                  .pid = getpid(),
                                  .parent = getppid(),
                                  .host = record_string(host),
                                  .command = command_line(),
                                  .folder = record_string(getcwd(folder, sizeof folder)),
                                  .rank = job.rank,
                                  .ranks = job.ranks,
                                  .origin = agent.origin};
    record_row(ROW_PROCESS, &process);
    record_fact("warpspy_version", WARPSPY_VERSION);
    if (*agent.settings.command)
        record_fact(LAUNCH_FACT, agent.settings.command);
    if (*agent.settings.other_engine)
        record_notice(SEVERITY_WARNING, "%s", agent.settings.other_engine);
    if (*agent.settings.other_tool)
        record_notice(SEVERITY_INFO, "%s ran too. If it follows NVTX, the ranges went to it",
                      agent.settings.other_tool);
    settings_each(&agent.settings, note_api_mode, NULL);
    if (agent.settings.delay_ns || agent.settings.duration_ns || !agent.settings.from_start)
        record_fact("window", agent.settings.from_start ? "timed" : "cudaProfilerStart");
}

void describe_driver(void)
{
    char version[32];
    snprintf(version, sizeof version, "%d.%d", agent.driver.version / 1000, agent.driver.version / 10 % 100);
    record_fact("driver_version", version);
}
