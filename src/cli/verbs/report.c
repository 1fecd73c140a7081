#include "cli/reading.h"
#include "input/open.h"

static int run(struct args *args)
{
    struct error err;
    const char *name = args_get(args, "view");
    const struct view *view = view_find(name ? name : "summary", &err);
    if (!view)
        args_fail(args, "%s", err.text);
    struct output_options options = reading_output_options(args);
    char *newest = args->operand_count ? NULL : open_newest(&err);
    const struct profile *profile =
        newest ? reading_open(args, &newest, 1) : reading_open(args, args->operands, args->operand_count);
    if (view == &view_summary)
        reading_print_summary(profile,
                              newest                     ? newest
                              : args->operand_count == 1 ? args->operands[0]
                                                         : NULL,
                              stdout, options);
    else
        reading_print_view(profile, view, stdout, options);
    free(newest);
    profile_free(profile);
    return 0;
}

static void list_views(void)
{
    puts("\nViews:");
    for (const struct view *const *view = all_views; *view; view++)
        printf("  %-18s %s\n", (*view)->name, (*view)->summary);
}

static const struct option_group view_group = {
    "View", (const struct option_spec[]){
                {"view", 'v', "NAME", "which tables to print; the default is summary"}, {0}}};

const struct verb verb_report = {
    .name = "report",
    .operands = "[PROFILE...]",
    .summary = "Print a profile's summary, or another view of it",
    .details =
        "A PROFILE is a folder, a recording, or a file of torch.profiler, Nsight Systems, Nsight Compute,\n"
        "XLA, nvprof or CUDA_PROFILE. The default is the newest folder in warpspy-out. It may still "
        "be\nbeing written.",
    .more_help = list_views,
    .groups =
        (const struct option_group *const[]){&view_group, &reading_output_group, &reading_filter_group, NULL},
    .run = run,
};
