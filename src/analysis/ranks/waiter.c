/* No list of names has every kernel that waits for other ranks, and the rank that waits longest in one would
 * pass for the slowest. The kernel that differs most between ranks is tested: a slow kernel ends late, while
 * one that waits starts early and ends with the others. */
#include "analysis/ranks/job.h"

#include "cuda/peers.h"

#define MOST_RUNS 4096
#define LEAST_RUNS 4
#define EARLIER_BY 4 /* Times the distance between the ends. */

static const struct turn_run *named_run(const struct turns *list)
{
    vec_each (run, &list->runs)
        if (run->member == NAMED_MEMBER && run->first == 0)
            return run;
    return NULL;
}

static bool starts_early(const struct turn_run *longer, const struct turn_run *shorter)
{
    size_t count = longer && shorter
                       ? (size_t)min64((int64_t)longer->turns.count, (int64_t)shorter->turns.count)
                       : 0,
           early = 0;
    for (size_t i = 0; i < count; i++) {
        const struct turn *slow = run_turn(longer, i), *quick = run_turn(shorter, i);
        early += (quick->start - slow->start) / EARLIER_BY > llabs(slow->end - quick->end);
    }
    return count >= LEAST_RUNS && (double)early >= MATCHING_SHARE * (double)count;
}

static int64_t range_of(const struct spread *spread)
{
    return spread->values.most - spread->values.least;
}

int64_t job_find_waiter(const struct job *job, const struct profile *profile)
{
    const struct spread *widest = NULL;
    vec_each (kernel, &job->kernels)
        if (range_of(kernel) > (widest ? range_of(widest) : 0) &&
            !peers_of(profile_string(profile, kernel->key)))
            widest = kernel;
    if (!widest)
        return 0;
    struct collective_finder finder = named_finder_of(profile, widest->key);
    struct turns longer, shorter;
    turns_list(&longer, &finder, widest->most->process, (struct turns_options){MOST_RUNS, .earliest = true});
    turns_list(&shorter, &finder, widest->least->process,
               (struct turns_options){MOST_RUNS, .earliest = true});
    bool waits = starts_early(named_run(&longer), named_run(&shorter));
    turns_free(&longer);
    turns_free(&shorter);
    named_free_finder(&finder);
    return waits ? widest->key : 0;
}
