#include "cli/recording.h"

#include "base/text.h"
#include "cli/fail.h"
#include "cli/keeping.h"
#include "cli/log_file.h"
#include "cli/progress.h"
#include "cli/reading.h"
#include "input/open.h"
#include "profile/meter.h"

#include <ctype.h>
#include <errno.h>
#include <unistd.h>

#define CPU_SAMPLES_PER_S 100

const struct option_group recording_output_group = {
    "Where results go",
    (const struct option_spec[]){
        {"output", 'o', "DIR", "the profile's folder (default: warpspy-out/PROGRAM-TIME)"},
        {"force", 'f', NULL, "replace another run's recordings in that folder"},
        {"format", 0, OUTPUT_FORMAT_WORDS, "the form of the summary (default: text)"},
        {"log-file", 0, "FILE", "write the summary there instead of on stderr"},
        {0}}};

/* Each is the setting of the same name, in capitals. */
const struct option_group recording_group = {
    "What is recorded",
    (const struct option_spec[]){
        {"light", 0, NULL, "count every launch but time only a sample, at far less cost; needs no CUPTI"},
        {"duration", 'd', "TIME", "stop recording after this long, such as 10s; the program goes on"},
        {"api", 0, "work|all|none",
         "which CUDA calls to keep: those that do or await work (default), all, or none"},
        {"graphs", 0, "nodes|sample",
         "time the nodes of every graph replay (default), or, for run, each replay and the nodes of a "
         "sample"},
        {"unified-memory", 0, "on|off",
         "migrations and page faults, where the system has them (default: on)"},
        {"collectives", 0, "on|off", "NCCL's operations, with their sizes and communicators (default: on)"},
        {"stacks", 0, NULL, "tie GPU work to the Python line, or else the native code, that issued it"},
        {"stack-frames", 0, "python|native|all", "the same, with only these frames"},
        {"ops", 0, NULL, "the same, and to PyTorch's operators, shapes, modules and tensors"},
        {"cpu-profiling", 0, NULL, "sample the native stacks of running threads, 100 times a second"},
        {"max-size", 0, "SIZE", "stop recording a process at this many bytes, such as 500M"},
        {"segment-size", 0, "SIZE",
         "record in files of about this size, such as 64M; each can be read without the earlier ones"},
        {"cupti", 0, "PATH",
         "the CUPTI library, or a folder that has it, for a process that has loaded none"},
        {0}}};

static void apply_option(const struct args *args, const struct given_option *option,
                         struct settings *settings)
{
    struct error err;
    char name[64] = "";
    for (size_t i = 0; option->spec->name[i] && i + 1 < sizeof name; i++)
        name[i] = option->spec->name[i] == '-' ? '_' : (char)toupper((unsigned char)option->spec->name[i]);
    if (settings_has(name) && !settings_set(settings, name, option->spec->value ? option->value : "on", &err))
        args_fail(args, "--%s: %s", option->spec->name, err.text);
}

void recording_settings(const struct args *args, struct settings *settings)
{
    struct error err;
    settings_default(settings);
    if (!settings_read(settings, environ, &err))
        fail(args && !args->verb->runs_program ? STATUS_USAGE : STATUS_NOT_PROFILED, "%s", err.text);
    if (settings->announce[0]) /* These are an outer warpspy's settings, not the user's. */
        settings_default(settings);
    if (!args)
        return;
    vec_each (option, &args->options)
        apply_option(args, option, settings);
    if (args_get(args, "stack-frames"))
        settings->stacks = STACKS_PYTHON + args_choice(args, "stack-frames", 0);
    if (settings->ops && !settings->stacks)
        settings->stacks = STACKS_AUTO;
    if (args_get(args, "cpu-profiling") && !settings->cpu_sample_hz)
        settings->cpu_sample_hz = CPU_SAMPLES_PER_S;
}

void recording_claim(const struct args *args, const char *program, int status, struct folder *folder,
                     struct settings *settings)
{
    struct error err;
    struct job job = job_from_environment();
    const char *given = settings->output[0] ? settings->output : NULL;
    keeping_settings(args, settings);
    bool resumes = settings->keep_bytes && text_equals(args->verb->name, "watch");
    char *usual = resumes && !given ? keeping_default_folder(args) : NULL;
    if (resumes ? !folder_claim_or_resume(folder, given ? given : usual, &job, args_get(args, "force"), &err)
                : !folder_claim(folder, given, program, &job, args_get(args, "force"), &err))
        fail(status, "%s", err.text);
    free(usual);
    snprintf(settings->output, sizeof settings->output, "%s", folder->absolute);
    keeping_prepare(args, folder, settings);
}

struct summary_log recording_log(const struct args *args)
{
    struct summary_log log = {args_get(args, "log-file")};
    char *projects[] = {(char *)args_get(args, "project"), NULL};
    struct error err;
    if (log.path && !(log_file_is_no_recording(log.path, &err) &&
                      log_file_spares("--log-file", log.path, args->operands, &err) &&
                      log_file_spares("--log-file", log.path, projects, &err) &&
                      (log_file_is_writable(log.path, &log.before) ||
                       error_errno(&err, "cannot write the --log-file %s", log.path))))
        fail(args->verb->runs_program ? STATUS_NOT_PROFILED : STATUS_USAGE, "%s", err.text);
    return log;
}

FILE *recording_open_log(struct summary_log *log)
{
    if (!log->file && log->path && !(log->file = log_file_open(log->path, &log->before)))
        say("cannot write the --log-file %s: %s", log->path, strerror(errno));
    return log->file = log->file ? log->file : stderr;
}

bool recording_close_log(struct summary_log *log)
{
    if (!log->file || log->file == stderr)
        return !log->file || !log->path;
    if (fclose(log->file) == 0)
        return true;
    say("cannot write the --log-file: %s", strerror(errno));
    return false;
}

void recording_say_failure(UNUSED void *context, pid_t pid, const char *text)
{
    say("process %d: %s", pid, text);
}

int recording_status(const struct launch_result *result)
{
    if (result->outcome == LAUNCH_RAN)
        return result->exit_status;
    say("%s", result->problem.text);
    if (result->outcome == LAUNCH_NOT_PROFILED)
        return STATUS_NOT_PROFILED;
    return result->outcome == LAUNCH_NOT_FOUND ? STATUS_NOT_FOUND : STATUS_CANNOT_RUN;
}

bool recording_has_failure(const struct profile *profile)
{
    vec_each (process, &profile->processes)
        vec_each (notice, &(*process)->notices)
            if (notice->severity == SEVERITY_FAILURE)
                return true;
    return false;
}

bool recording_summarise(const char *path, struct summary_log *log, struct output_options options)
{
    struct error err;
    meter_set(progress_show);
    const struct profile *profile = open_profile(&path, 1, &err);
    if (!profile) {
        say("%s", err.text);
        return false;
    }
    FILE *file = recording_open_log(log);
    if (file == stderr && options.format == OUTPUT_TEXT)
        fputc('\n', file);
    options.follows_run = true;
    reading_print_summary(profile, path, file, options);
    fflush(file);
    bool complete = !recording_has_failure(profile);
    profile_free(profile);
    return complete;
}
