#include "analysis/ranks/straggler.h"

#include "analysis/health.h"
#include "table/units.h"

#define LATE_SHARE 0.02 /* Of the time that the collectives span. */
#define LATE_FACTOR 1.5 /* Of the other ranks' median. */
#define COMPUTE_SHARE 0.05

/* The rank with most of something, and the median of the others. */
struct outlier {
    const struct rank *rank;
    int64_t value, usual;
};

static int64_t late_of(const struct rank *rank)
{
    return rank->late_ns;
}

static int64_t compute_of(const struct rank *rank)
{
    return rank->ns[RANK_COMPUTE];
}

static int64_t median_of_others(const struct job *job, const struct rank *left_out,
                                int64_t (*value_of)(const struct rank *))
{
    struct histogram others = {0};
    vec_each (rank, &job->ranks)
        if (rank != left_out && value_of(rank) >= 0)
            histogram_add(&others, value_of(rank));
    int64_t median = histogram_quantile(&others, 0.5);
    histogram_free(&others);
    return median;
}

static struct outlier find_outlier(const struct job *job, int64_t (*value_of)(const struct rank *))
{
    const struct rank *top = job->ranks.at;
    vec_each (rank, &job->ranks)
        top = value_of(rank) > value_of(top) ? rank : top;
    return (struct outlier){top, value_of(top), median_of_others(job, top, value_of)};
}

static int64_t error_of(const struct rank *rank)
{
    return max64(estimate_figure(&rank->compute).error_ns, 0);
}

static bool stands_out(const struct job *job, const struct outlier *outlier)
{
    double excess = (double)(outlier->value - outlier->usual);
    if (!job->collectives)
        return excess >
               COMPUTE_SHARE * (double)outlier->usual +
                   (double)(error_of(outlier->rank) + median_of_others(job, outlier->rank, error_of));
    return excess > LATE_SHARE * (double)job->collectives_span_ns &&
           (double)outlier->value > LATE_FACTOR * (double)outlier->usual;
}

struct straggler straggler_find(const struct job *job)
{
    if (job->ranks.count < 2)
        return (struct straggler){0};
    struct outlier outlier = find_outlier(job, job->collectives ? late_of : compute_of);
    if (!stands_out(job, &outlier))
        return (struct straggler){0};
    int64_t excess = outlier.value - outlier.usual,
            more_compute = compute_of(outlier.rank) - median_of_others(job, outlier.rank, compute_of);
    return (struct straggler){outlier.rank, excess, more_compute > excess / 2 ? more_compute : 0};
}

char *straggler_describe(const struct job *job, const struct straggler *straggler)
{
    int64_t compute = compute_of(straggler->rank), excess = straggler->excess_ns;
    if (!job->collectives)
        return must_asprintf("Its kernels took %s, against a median of %s for the others.",
                             units_ns(compute).text, units_ns(compute - excess).text);
    return must_asprintf(
        "It came last to %s of %s %scollectives, and kept the others waiting for %s, %s of the time.",
        units_count(straggler->rank->times_last).text, units_count(job->collectives).text,
        job->source == COLLECTIVES_MPI ? "MPI " : "", units_ns(excess).text,
        units_share((double)excess / (double)job->collectives_span_ns).text);
}

static void add_headlines(const struct profile *profile, const struct job *job,
                          const struct straggler *straggler, struct report *report)
{
    const struct process *process = straggler->rank->process;
    const char *host = profile_text(profile, process->info.host);
    vec_push(&report->headlines, must_asprintf("The straggler is %s%s%s.", health_title(process).text,
                                               host ? " on " : "", host ? host : ""));
    vec_push(&report->headlines, straggler_describe(job, straggler));
    if (job->collectives)
        vec_push(
            &report->headlines,
            straggler->more_compute_ns
                ? must_asprintf("Its kernels took %s more than the others': compare them below.",
                                units_ns(straggler->more_compute_ns).text)
                : must_strdup(
                      "Its kernels do not account for that, so look at its host: run `warpspy explain`."));
}

void straggler_report(const struct profile *profile, const struct job *job, struct report *report)
{
    static const struct column columns[] = {{"rank", "Rank", UNIT_ID, COLUMN_DATA_ONLY},
                                            {"pid", "PID", UNIT_ID, COLUMN_DATA_ONLY},
                                            {"host", "Host", UNIT_TEXT, COLUMN_DATA_ONLY},
                                            {"evidence", "Evidence", UNIT_TEXT, COLUMN_DATA_ONLY},
                                            {"excess_ns", "Excess", UNIT_NS, COLUMN_DATA_ONLY}};
    struct table *table = report_add_table(report, "straggler", "Straggler", columns, COUNT_OF(columns));
    if (job->ranks.count < 2)
        return;
    struct straggler straggler = straggler_find(job);
    if (!straggler.rank) {
        vec_push(&report->headlines, must_asprintf("None of the %s ranks stands out as a straggler.",
                                                   units_count((int64_t)job->ranks.count).text));
        return;
    }
    table_int(table, straggler.rank->process->info.rank);
    table_int(table, straggler.rank->process->info.pid);
    table_text(table, profile_text(profile, straggler.rank->process->info.host));
    table_text(table, job->collectives ? "collectives" : "kernel_time");
    table_int(table, straggler.excess_ns);
    add_headlines(profile, job, &straggler, report);
}
