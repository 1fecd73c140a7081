/* The options and steps that all recording verbs share. Bad usage exits here. */
#pragma once

#include "capture/folder.h"
#include "capture/launch/request.h"
#include "cli/args.h"
#include "output/output.h"
#include "profile/profile.h"
#include "protocol/settings.h"

#include <stdio.h>
#include <sys/stat.h>

/* Where summaries go: the --log-file, or stderr. */
struct summary_log {
    const char *path;
    struct stat before;
    FILE *file;
};

/* -o, --force, --format and --log-file. */
extern const struct option_group recording_output_group;
/* What to record, for a program that is started or attached to. */
extern const struct option_group recording_group;

/* The defaults, then WARPSPY_ variables, then those options of `args` that are settings. `args` may be NULL.
 */
void recording_settings(const struct args *args, struct settings *settings);
/* Claims the output folder and puts it in the settings; exits with `status` if it cannot be had. */
void recording_claim(const struct args *args, const char *program, int status, struct folder *folder,
                     struct settings *settings);
/* Checks the --log-file, so that a bad path costs no run. It is not touched before the first summary. */
struct summary_log recording_log(const struct args *args);
/* Replaces the old file, the first time. Falls back on stderr. */
FILE *recording_open_log(struct summary_log *log);
/* False, and says so, if it took an error. */
bool recording_close_log(struct summary_log *log);
/* A launch's `on_failure`, which says the text. */
void recording_say_failure(void *context, pid_t pid, const char *text);
/* The program's exit status; or, if it did not run, warpspy's own, after saying why. */
int recording_status(const struct launch_result *result);
/* Whether any process noted that something asked for was not collected. */
bool recording_has_failure(const struct profile *profile);
/* Prints the summary of a folder or a recording. False if something asked for is missing. */
bool recording_summarise(const char *path, struct summary_log *log, struct output_options options);
