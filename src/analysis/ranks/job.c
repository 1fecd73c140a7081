#include "analysis/ranks/job.h"

#include "base/parallel.h"
#include "cuda/peers.h"
#include "profile/filter.h"
#include "profile/frames.h"
#include "profile/meter.h"
#include "profile/split.h"

#include <pthread.h>

struct measuring {
    const struct profile *profile;
    struct job *job;
    struct collective_finder finder;
    pthread_mutex_t lock; /* For the job's kernels, */
    struct idmap numbers; /* which these number by symbol, */
    VEC(bool) with_peers; /* and which of them wait for other ranks. */
};

struct rank_scan {
    const struct profile *profile;
    struct rank *rank;
    struct tallies kernels;
    struct estimate copies, replays;
};

void job_add_to_spread(struct spread *spread, const struct rank *rank, int64_t value)
{
    const struct histogram *values = &spread->values;
    if (!values->count || value < values->least || (value == values->least && rank < spread->least))
        spread->least = rank;
    if (!values->count || value > values->most || (value == values->most && rank < spread->most))
        spread->most = rank;
    histogram_add(&spread->values, max64(value, 0));
}

static bool visit(void *context, const struct batch *batch)
{
    struct rank_scan *scan = context;
    const struct kernel_row *kernels = batch->rows;
    const struct range_row *ranges = batch->rows;
    for (size_t i = 0; batch->kind == ROW_KERNEL && i < batch->count; i++) {
        struct tally *tally = tallies_get(&scan->kernels, kernels[i].name);
        if (batch->process->sampled) {
            tally_add_work(tally, batch->process, ROW_KERNEL, &kernels[i]);
            continue;
        }
        tally->calls++;
        tally->times.total += max64(tally_work_ns(AS_WORK(&kernels[i])), 0);
    }
    for (size_t i = 0; batch->kind == ROW_COPY && i < batch->count; i++)
        estimate_add(&scan->copies, batch->process, ROW_COPY, batch_row(batch, i));
    for (size_t i = 0; batch->kind == ROW_REPLAY && i < batch->count; i++)
        estimate_add(&scan->replays, batch->process, ROW_REPLAY, batch_row(batch, i));
    for (size_t i = 0; batch->kind == ROW_RANGE && i < batch->count; i++)
        if (ranges[i].frame && named_is_mpi(frames_name(scan->profile, ranges[i].frame)))
            scan->rank->ns[RANK_MPI] += max64(tally_span(ranges[i].start, ranges[i].end), 0);
    return true;
}

static void add_kernel(struct measuring *measuring, struct rank *rank, const struct tally *kernel)
{
    struct estimate time = tally_estimate(kernel);
    rank->launches += kernel->calls;
    if (estimate_figure(&time).ns == UNKNOWN) {
        estimate_merge(&rank->compute, &time, 1);
        return;
    }
    size_t number = idmap_number(&measuring->numbers, kernel->key);
    if (number == measuring->job->kernels.count) {
        vec_push(&measuring->job->kernels, (struct spread){.key = kernel->key});
        vec_push(&measuring->with_peers,
                 peers_of(profile_string(measuring->profile, kernel->key)) != PEERS_NONE);
    }
    job_add_to_spread(&measuring->job->kernels.at[number], rank, estimate_ns(&time));
    idmap_put(&rank->kernel_ns, kernel->key, max64(estimate_ns(&time), 0));
    if (!measuring->with_peers.at[number])
        estimate_merge(&rank->compute, &time, 1);
    rank->ns[measuring->with_peers.at[number] ? RANK_PEERS : RANK_COMPUTE] += estimate_ns(&time);
}

static void list_rank(const struct measuring *measuring, const struct rank *rank, const struct scan *beside)
{
    struct turns *list = &measuring->job->matching.lists[rank->process->number];
    turns_free(list);
    turns_list(list, &measuring->finder, rank->process,
               (struct turns_options){MATCHING_MOST_TURNS / measuring->job->ranks.count, .beside = beside});
}

static void list_rank_again(void *context, UNUSED size_t worker, size_t number)
{
    const struct measuring *measuring = context;
    list_rank(measuring, &measuring->job->ranks.at[number], NULL);
}

static void measure_rank(void *context, size_t worker, size_t number)
{
    (void)worker;
    struct measuring *measuring = context;
    const struct profile *profile = measuring->profile;
    struct rank_scan found = {profile, &measuring->job->ranks.at[number]};
    struct scan scan = {.kinds = KIND_BIT(ROW_KERNEL) | KIND_BIT(ROW_COPY) | KIND_BIT(ROW_REPLAY) |
                                 KIND_BIT(ROW_RANGE),
                        .own_time = true,
                        .quiet = true,
                        .visit = visit,
                        .context = &found};
    scan_set_work_columns(&scan, COLUMN_BIT(work, start) | COLUMN_BIT(work, end) | COLUMN_BIT(work, flags));
    scan.columns[ROW_KERNEL] |= COLUMN_BIT(kernel, name);
    scan.columns[ROW_RANGE] = COLUMN_BIT(range, start) | COLUMN_BIT(range, end) | COLUMN_BIT(range, frame);
    meter_tell(number, measuring->job->ranks.count);
    list_rank(measuring, found.rank, &scan);
    found.rank->ns[RANK_COPY] = estimate_ns(&found.copies);
    found.rank->ns[RANK_COMPUTE] = estimate_ns(&found.replays);
    found.rank->compute = found.replays;
    pthread_mutex_lock(&measuring->lock);
    vec_each (kernel, &found.kernels.items)
        add_kernel(measuring, found.rank, kernel);
    pthread_mutex_unlock(&measuring->lock);
    tallies_free(&found.kernels);
}

static int by_rank(const void *a, const void *b)
{
    const struct process *first = ((const struct rank *)a)->process,
                         *second = ((const struct rank *)b)->process;
    int order = compare64(first->info.rank, second->info.rank);
    return order ? order : compare64((int64_t)first->number, (int64_t)second->number);
}

static int by_greatest(const void *a, const void *b)
{
    const struct spread *first = a, *second = b;
    int order = compare64(second->values.most, first->values.most);
    return order ? order : compare64(first->key, second->key);
}

/* A launcher or a helper that starts CUDA and launches nothing is no rank. */
static bool takes_part(const struct profile *profile, const struct process *process)
{
    return filter_keeps_process(filter_of(profile), process) &&
           (process->rows[ROW_KERNEL] || process->rows[ROW_COPY] || process->rows[ROW_REPLAY] ||
            process->unmatched.count || (process->info.rank != UNKNOWN && process->rows[ROW_RANGE]));
}

struct job job_measure(const struct profile *profile)
{
    struct job job = {.matching = matching_new(profile)};
    struct measuring measuring = {profile, &job, .lock = PTHREAD_MUTEX_INITIALIZER};
    vec_each (process, &profile->processes)
        if (takes_part(profile, *process))
            vec_push(&job.ranks,
                     (struct rank){*process, .circle = UNKNOWN, UNKNOWN, UNKNOWN, UNKNOWN, UNKNOWN});
    vec_sort(&job.ranks, by_rank);
    measuring.finder = named_finder(profile);
    parallel_for(job.ranks.count, split_workers(profile), measure_rank, &measuring);
    idmap_free(&measuring.numbers);
    vec_free(&measuring.with_peers);
    vec_sort(&job.kernels, by_greatest);
    job.waiter = job_find_waiter(&job, profile);
    vec_each (rank, &job.ranks) {
        int64_t waited = job.waiter ? max64(idmap_get(&rank->kernel_ns, job.waiter), 0) : 0;
        rank->ns[RANK_COMPUTE] -= waited;
        rank->ns[RANK_PEERS] += waited;
    }
    if (job.waiter) {
        named_free_finder(&measuring.finder);
        measuring.finder = named_finder_of(profile, job.waiter);
        parallel_for(job.ranks.count, split_workers(profile), list_rank_again, &measuring);
    }
    job.source = measuring.finder.source;
    named_free_finder(&measuring.finder);
    matching_finish(&job.matching);
    job_find_arrivals(&job);
    return job;
}

bool job_has_all_turns(const struct job *job)
{
    matching_each (list, &job->matching)
        if (!list->members.count && list->process->rows[ROW_COMMUNICATOR])
            return false;
    return true;
}

void job_free(struct job *job)
{
    vec_each (kernel, &job->kernels)
        histogram_free(&kernel->values);
    vec_each (rank, &job->ranks) {
        idmap_free(&rank->kernel_ns);
        vec_free(&rank->lateness);
    }
    vec_free(&job->kernels);
    vec_free(&job->ranks);
    matching_free(&job->matching);
}

const struct lateness *job_lateness_in(const struct rank *rank, size_t channel)
{
    vec_each (lateness, &rank->lateness)
        if (lateness->channel == channel)
            return lateness;
    return NULL;
}

rank_list job_others(const struct job *job, const struct rank *rank, const struct lateness *lateness)
{
    rank_list others = {0};
    vec_each (other, &job->ranks)
        if (other != rank && (!job->has_waits || other->circle == rank->circle) &&
            (!lateness || job_lateness_in(other, lateness->channel)))
            vec_push(&others, other);
    return others;
}
