#include "analysis/ranks/meetings.h"

#include "cuda/peers.h"

#define MOST_OUT_OF_ORDER 2048

bool meetings_may_include(const struct profile *profile, const struct process *process,
                          const struct kernel_row *kernel)
{
    return (profile->processes.count > 1 || process->rows[ROW_COMMUNICATOR]) &&
           work_is_timed(AS_WORK(kernel)) && peers_of(profile_string(profile, kernel->name));
}

void meetings_find(struct meetings *meetings, const struct profile *profile)
{
    meetings->matching = matching_of_all(profile, (struct turns_options){MATCHING_MOST_TURNS});
    meetings->waits = waits_measure(&meetings->matching);
}

void meetings_free(struct meetings *meetings)
{
    waits_free(&meetings->waits);
    matching_free(&meetings->matching);
}

static bool is_of(const struct turn *turn, const struct kernel_row *kernel)
{
    return turn->start == kernel->start && turn->end == kernel->end && !turn->joined;
}

/* Turns are in the order of their calls, which is near that of their kernels. */
const struct turn *meetings_turn_of(const struct meetings *meetings, const struct process *process,
                                    const struct kernel_row *kernel)
{
    const struct turns *list = &meetings->matching.lists[process->number];
    size_t low = 0;
    for (size_t high = list->all.count; low < high;) {
        size_t middle = (low + high) / 2;
        if (max64(list->all.at[middle].start, list->all.at[middle].issued) < kernel->start)
            low = middle + 1;
        else
            high = middle;
    }
    for (size_t step = 0; step < MOST_OUT_OF_ORDER && (step < low || low + step < list->all.count); step++) {
        if (low + step < list->all.count && is_of(&list->all.at[low + step], kernel))
            return &list->all.at[low + step];
        if (step < low && is_of(&list->all.at[low - step - 1], kernel))
            return &list->all.at[low - step - 1];
    }
    return NULL;
}

void meetings_list(const struct meetings *meetings, const struct turn *turn, visitor_list *visitors)
{
    if (!waits_are_known(&meetings->waits, turn->collective))
        return;
    vec_each (run, &matching_channel_of(&meetings->matching, turn->collective)->runs) {
        const struct turn *theirs = run_find(*run, turn->collective);
        if (theirs && theirs->start != UNKNOWN)
            vec_push(visitors, (struct visitor){(*run)->list, theirs});
    }
}
