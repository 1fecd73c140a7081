#include "analysis/columns.h"

#include "profile/frames.h"
#include "profile/stacks.h"

void columns_put_times(struct table *table, const struct tally *tally)
{
    const struct histogram *times = &tally->times;
    table_int(table, histogram_total(times));
    table_int(table, tally->calls);
    table_int(table, histogram_quantile(times, 0.5));
    table_int(table, histogram_quantile(times, 0.99));
    table_int(table, times->count ? times->most : UNKNOWN);
    table_int(table, times->count ? times->least : UNKNOWN);
    table_int(table, histogram_mean(times));
    table_int(table, times->count);
}

void columns_put_whose(struct table *table, const struct process *process)
{
    table_int(table, process->info.pid);
    table_int(table, process->info.rank);
}

void columns_put_line(struct table *table, const struct profile *profile, int64_t frame)
{
    char *location = stacks_location(profile, frame), *function = stacks_function(profile, frame);
    table_text(table, location ? location : "(no stack)");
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
