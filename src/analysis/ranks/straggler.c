#include "analysis/ranks/straggler.h"

#include "cuda/peers.h"

#define LATE_SHARE 0.02  /* Of the time that the collectives span. */
#define LATE_FACTOR 1.5  /* Of the other ranks' median. */
#define STAGE_SHARE 0.05 /* In its place, for the stages of a pipeline. */
#define COMPUTE_SHARE 0.05

static int64_t late_of(const struct rank *rank, UNUSED int64_t key)
{
    return rank->late_ns;
}

static int64_t inside_of(const struct rank *rank, UNUSED int64_t key)
{
    return rank->inside_ns;
}

static int64_t inside_error_of(const struct rank *rank, UNUSED int64_t key)
{
    return rank->inside_error_ns;
}

static int64_t compute_of(const struct rank *rank, int64_t kernel)
{
    return kernel ? max64(idmap_get(&rank->kernel_ns, kernel), 0) : rank->ns[RANK_COMPUTE];
}

static int64_t span_of(const struct rank *rank, UNUSED int64_t key)
{
    return rank->span_ns;
}

static int64_t compute_error_of(const struct rank *rank, UNUSED int64_t key)
{
    return max64(estimate_figure(&rank->compute).error_ns, 0);
}

static int64_t median_of(const rank_list *ranks, int64_t (*value_of)(const struct rank *, int64_t),
                         int64_t key)
{
    struct histogram values = {0};
    vec_each (rank, ranks)
        if (value_of(*rank, key) >= 0)
            histogram_add(&values, value_of(*rank, key));
    int64_t median = histogram_quantile(&values, 0.5);
    histogram_free(&values);
    return median;
}

/* Its peers may have been recorded for more steps or for fewer. */
static int64_t usual_compute(const struct rank *rank, const rank_list *peers, int64_t kernel)
{
    struct histogram values = {0};
    vec_each (peer, peers) {
        bool scales = rank->turns && (*peer)->turns && !rank->has_only_messages &&
                      rank->lateness.count == (*peer)->lateness.count;
        histogram_add(&values, max64(real_to_int((double)compute_of(*peer, kernel) *
                                                 (scales ? (double)rank->turns / (double)(*peer)->turns : 1)),
                                     0));
    }
    int64_t median = histogram_quantile(&values, 0.5);
    histogram_free(&values);
    return median;
}

static void look_at_kernels(const struct job *job, struct straggler *straggler, const rank_list *peers)
{
    const struct rank *rank = straggler->rank;
    int64_t more = compute_of(rank, 0) - usual_compute(rank, peers, 0), most = 0;
    straggler->more_compute_ns = more > straggler->excess_ns / 2 ? more : 0;
    vec_each (kernel, &job->kernels) {
        if (!straggler->more_compute_ns || compute_of(rank, kernel->key) <= most ||
            kernel->key == job->waiter || peers_of(profile_string(job->matching.profile, kernel->key)))
            continue;
        int64_t added = compute_of(rank, kernel->key) - usual_compute(rank, peers, kernel->key);
        straggler->kernel = added > most ? kernel->key : straggler->kernel;
        most = max64(most, added);
    }
}

/* The members of that group of its own which waited most. */
static rank_list peers_waiting_for(const struct job *job, const struct rank *rank)
{
    rank_list peers = {0};
    vec_each (lateness, &rank->lateness) {
        if (job->matching.channels.at[lateness->channel].is_messages)
            continue;
        rank_list others = job_others(job, rank, lateness);
        bool longer = median_of(&others, inside_of, 0) > median_of(&peers, inside_of, 0);
        free(longer ? peers.at : others.at);
        peers = longer ? others : peers;
    }
    return rank->has_only_messages ? job_others(job, rank, NULL) : peers;
}

static struct straggler judge(const struct job *job, const struct rank *rank, int64_t to_beat)
{
    rank_list all = job_others(job, rank, NULL), peers = peers_waiting_for(job, rank);
    int64_t excess = min64(median_of(&peers, inside_of, 0), median_of(&all, inside_of, 0)) - rank->inside_ns;
    struct straggler straggler = {0};
    double error = hypot((double)rank->inside_error_ns, (double)median_of(&peers, inside_error_of, 0)) +
                   (double)(rank->has_own_span ? max64(median_of(&peers, span_of, 0) - rank->span_ns, 0) : 0);
    if (excess > to_beat && (double)excess - error > LATE_SHARE * (double)rank->span_ns &&
        (double)excess > (rank->has_only_messages
                              ? STAGE_SHARE * (double)rank->span_ns
                              : (LATE_FACTOR - 1) * (double)median_of(&all, late_of, 0))) {
        straggler = (struct straggler){rank, excess, .by_waits = true};
        look_at_kernels(job, &straggler, &peers);
        int64_t usual = median_of(&peers, inside_of, 0);
        vec_each (peer, &peers)
            if (!straggler.usual ||
                llabs((*peer)->inside_ns - usual) < llabs(straggler.usual->inside_ns - usual))
                straggler.usual = *peer;
        vec_each (other, &all)
            straggler.alike += (*other)->inside_ns - rank->inside_ns < excess / 4;
    }
    vec_free(&all);
    vec_free(&peers);
    return straggler;
}

/* All ranks take equally long, so the one that is least in collectives has most to do. A rank that is late
 * only because it waited in another group has that wait to show. */
static struct straggler find_by_waits(const struct job *job)
{
    const struct rank **least = must_calloc(job->matching.channels.count, sizeof(const struct rank *));
    vec_each (rank, &job->ranks)
        vec_each (lateness, &rank->lateness)
            if (!least[lateness->channel] || rank->inside_ns < least[lateness->channel]->inside_ns)
                least[lateness->channel] = rank;
    struct straggler worst = {0};
    vec_each (rank, &job->ranks) {
        bool waits_least = rank->circle != UNKNOWN;
        vec_each (lateness, &rank->lateness)
            waits_least &=
                least[lateness->channel] == rank ||
                job->matching.channels.at[lateness->channel].is_messages != rank->has_only_messages;
        struct straggler found = waits_least ? judge(job, rank, worst.excess_ns) : worst;
        worst = found.rank ? found : worst;
    }
    free(least);
    return worst;
}

static struct straggler find_by_kernels(const struct job *job)
{
    const struct rank *top = job->ranks.at;
    vec_each (rank, &job->ranks)
        top = compute_of(rank, 0) > compute_of(top, 0) ? rank : top;
    rank_list others = job->has_waits ? peers_waiting_for(job, top) : job_others(job, top, NULL);
    int64_t usual = usual_compute(top, &others, 0), excess = compute_of(top, 0) - usual,
            error = compute_error_of(top, 0) + median_of(&others, compute_error_of, 0);
    struct straggler straggler = {0};
    if (others.count && (double)excess > COMPUTE_SHARE * (double)usual + (double)error) {
        straggler = (struct straggler){top, excess};
        look_at_kernels(job, &straggler, &others);
    }
    vec_free(&others);
    return straggler;
}

/* Waits vary much more than kernels do, so samples of the latter may show what those of the former cannot. */
struct straggler straggler_find(const struct job *job)
{
    if (job->ranks.count < 2)
        return (struct straggler){0};
    struct straggler straggler = job->has_waits ? find_by_waits(job) : (struct straggler){0};
    return straggler.rank || (job->has_waits && !job->matching.profile->sampled) ? straggler
                                                                                 : find_by_kernels(job);
}
