#include "analysis/columns.h"

#include "profile/frames.h"
#include "profile/stacks.h"

static void put_calls(struct table *table, const struct tally *tally, struct figure figure)
{
    const struct histogram *times = &tally->times;
    table_int(table, tally->calls);
    table_int(table, tally_quantile(tally, 0.5));
    table_int(table, tally_quantile(tally, 0.99));
    table_int(table, times->count ? times->most : UNKNOWN);
    table_int(table, times->count ? times->least : UNKNOWN);
    table_int(table, figure.estimated ? figure.ns / figure.calls : histogram_mean(times));
    table_int(table, times->count);
}

void columns_put_times(struct table *table, const struct tally *tally)
{
    table_int(table, histogram_total(&tally->times));
    put_calls(table, tally, (struct figure){0});
}

void columns_put_work_times(struct table *table, const struct tally *tally)
{
    struct figure figure = tally_figure(tally);
    columns_put_figure(table, figure);
    put_calls(table, tally, figure);
}

void columns_put_figure(struct table *table, struct figure figure)
{
    table_int(table, figure.ns);
    table_text(table, estimate_mark(figure).text);
}

void columns_put_estimate(struct table *table, struct figure figure)
{
    table_int(table, figure.estimated);
    table_int(table, figure.samples);
    table_int(table, figure.error_ns);
}

void columns_put_whose(struct table *table, const struct process *process)
{
    table_int(table, process->info.pid);
    table_int(table, process->info.rank);
}

void columns_put_line(struct table *table, const struct profile *profile, int64_t frame)
{
    columns_put_line_or(table, profile, frame, "(no stack)");
}

void columns_put_line_or(struct table *table, const struct profile *profile, int64_t frame, const char *none)
{
    char *location = stacks_location(profile, frame), *function = stacks_function(profile, frame);
    table_text(table, location ? location : none);
    table_text(table, profile_text(profile, profile->frames.at[frame].source));
    table_int(table, frame ? profile->frames.at[frame].line : UNKNOWN);
    table_text(table, frame ? function : NULL);
    free(location);
    free(function);
}

void columns_put_range(struct table *table, const struct profile *profile, int64_t frame)
{
    char *path = frames_path(profile, frame);
    table_text(table, path);
    free(path);
}
