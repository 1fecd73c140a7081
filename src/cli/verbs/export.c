#include "analysis/health.h"
#include "base/text.h"
#include "cli/fail.h"
#include "cli/progress.h"
#include "cli/reading.h"
#include "export/exporter.h"

#include <unistd.h>

static const struct option_spec specs[] = {
    {"output", 'o', "FILE", "The file to write; - for standard output"},
    {"format", 0, "NAME", "The format, if the file's name does not tell it"},
    {"list", 0, NULL, "List the formats"},
    {0},
};
static const struct option_group options = {"Options", specs};

static int list_formats(void)
{
    for (const struct exporter *const *exporter = all_exporters; *exporter; exporter++)
        printf("%-9s %s (%s)\n", (*exporter)->name, (*exporter)->summary, (*exporter)->extensions);
    return STATUS_OK;
}

/* Most formats have no place to say what the profile lacks. */
static void warn_of_losses(const struct profile *profile)
{
    struct report report = {0};
    health_warn(profile, &report);
    vec_each (note, &report.notes)
        say("warning: %s", note->text);
    if (profile->sampled)
        say("warning: only a sample of this profile's GPU work has times. Totals in a pprof file, a page or "
            "a database's summary are "
            "estimates; tools that add up the events themselves will find too little");
    report_free(&report);
}

static int run(struct args *args)
{
    if (args_get(args, "list"))
        return list_formats();
    struct error err;
    const char *path = args_get(args, "output");
    if (!path)
        args_fail(args, "name the file to write with -o FILE");
    if (text_equals(path, "-") && isatty(STDOUT_FILENO))
        args_fail(args, "an export is not for a terminal; pipe it, or name a file");
    const struct exporter *exporter = exporter_find(args_get(args, "format"), path, &err);
    if (!exporter)
        args_fail(args, "%s", err.text);
    if (!exporter_may_replace(exporter, path, &err))
        fail(STATUS_USAGE, "%s", err.text);
    const struct profile *profile = reading_open(args, args->operands, args->operand_count);
    bool exported = export_to(exporter, profile, path, &err);
    progress_stop();
    if (!exported)
        fail(STATUS_USAGE, "%s", err.text);
    warn_of_losses(profile);
    profile_free(profile);
    return STATUS_OK;
}

const struct verb verb_export = {
    .name = "export",
    .operands = "[PROFILE...] -o FILE",
    .summary = "Write a profile as another tool's file",
    .details =
        "  warpspy export -o run.pftrace --from 2s --to 3s     one second of the timeline, for Perfetto\n"
        "  warpspy export --rank 0 -o traces/rank0.json        for Holistic Trace Analysis\n"
        "  warpspy export -o run.pprof                         GPU time by stack",
    .groups = (const struct option_group *const[]){&options, &reading_filter_group, NULL},
    .run = run,
};
