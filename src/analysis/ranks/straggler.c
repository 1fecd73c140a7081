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

static void add_headlines(const struct profile *profile, const struct job *job, const struct outlier *outlier,
                          struct report *report)
{
    const struct rank *rank = outlier->rank;
    const char *host = profile_text(profile, rank->process->info.host);
    int64_t excess = outlier->value - outlier->usual,
            more_compute = compute_of(rank) - median_of_others(job, rank, compute_of);
    vec_push(&report->headlines, must_asprintf("The straggler is %s%s%s.", health_title(rank->process).text,
                                               host ? " on " : "", host ? host : ""));
    if (!job->collectives) {
        vec_push(&report->headlines,
                 must_asprintf("Its kernels took %s, against a median of %s for the others.",
                               units_ns(outlier->value).text, units_ns(outlier->usual).text));
        return;
    }
    vec_push(
        &report->headlines,
        must_asprintf(
            "It came last to %s of %s %scollectives, and kept the others waiting for %s, %s of the time.",
            units_count(rank->times_last).text, units_count(job->collectives).text,
            job->source == COLLECTIVES_MPI ? "MPI " : "", units_ns(excess).text,
            units_share((double)excess / (double)job->collectives_span_ns).text));
    vec_push(&report->headlines,
             more_compute > excess / 2
                 ? must_asprintf("Its kernels took %s more than the others': compare them below.",
                                 units_ns(more_compute).text)
                 : must_strdup("Its kernels do not account for that, so look at its host: run `warpspy "
                               "explain` with its --rank."));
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
    struct outlier outlier = find_outlier(job, job->collectives ? late_of : compute_of);
    if (!stands_out(job, &outlier)) {
        vec_push(&report->headlines, must_asprintf("None of the %s ranks stands out as a straggler.",
                                                   units_count((int64_t)job->ranks.count).text));
        return;
    }
    table_int(table, outlier.rank->process->info.rank);
    table_int(table, outlier.rank->process->info.pid);
    table_text(table, profile_text(profile, outlier.rank->process->info.host));
    table_text(table, job->collectives ? "collectives" : "kernel_time");
    table_int(table, outlier.value - outlier.usual);
    add_headlines(profile, job, &outlier, report);
}
