#include "monitor/waiting.h"

#include "analysis/ranks/job.h"
#include "profile/lifetime.h"

#define LEAST_PERIOD_NS (5 * NS_PER_S)

static bool communicates(const struct member *member)
{
    vec_each (gpu, &member->follower.usage.gpus)
        if (gpu->kinds[KERNEL_COMMUNICATION].count)
            return member->follower.tail.process;
    return false;
}

static void measure_job(const member_list *ranks)
{
    struct profile *profile = profile_new();
    member_list added = {0};
    vec_each (member, ranks)
        if (tail_add_latest(&(*member)->follower.tail, profile))
            vec_push(&added, *member);
    struct job job = job_measure(profile);
    vec_each (rank, &job.ranks)
        if (job.has_waits && rank->circle != UNKNOWN && rank->process->number < added.count)
            added.at[rank->process->number]->waits =
                (struct member_waits){rank->span_ns, rank->waited_ns, rank->late_ns};
    job_free(&job);
    vec_free(&added);
    profile_free(profile);
}

void waiting_measure(const member_list *members, int64_t now)
{
    vec_each (first, members) {
        if (now < (*first)->waits_pace.due || !communicates(*first))
            continue;
        int64_t began = pace_begin();
        member_list ranks = {0};
        vec_each (member, members)
            if (communicates(*member) && identity_share_job(&(*member)->identity, &(*first)->identity)) {
                (*member)->waits = (struct member_waits){0};
                vec_push(&ranks, *member);
            }
        if (ranks.count > 1)
            measure_job(&ranks);
        vec_each (member, &ranks)
            pace_end(&(*member)->waits_pace, began, now, LEAST_PERIOD_NS);
        vec_free(&ranks);
    }
}
