#include "profile/folds.h"

#include "profile/expand.h"
#include "profile/filter.h"
#include "profile/store.h"

bool folds_can_stand_in(const struct profile *profile, const struct process *process)
{
    return process->sampled && !process->store->has_too_many_folds && !expand_has_doubts(process) &&
           !(filter_of(profile) && filter_of(profile)->to);
}

void folds_each(const struct profile *profile, const struct process *process,
                void (*visit)(void *context, const struct folded *launches), void *context)
{
    const struct filter *filter = filter_of(profile);
    struct kernel_row kernel;
    expand_prepare(&kernel, 1);
    vec_each (fold, &process->store->folds.all) {
        struct folded launches = {process, &kernel, fold->count, fold->last_time + process->clock_shift};
        expand_counted(process, &fold->first, 1, ALL_COLUMNS, &kernel);
        kernel.issued += kernel.issued == UNKNOWN ? 0 : process->clock_shift;
        if (filter_keeps_process(filter, process) && (!filter || filter_rows(filter, ROW_KERNEL, &kernel, 1)))
            visit(context, &launches);
    }
}
