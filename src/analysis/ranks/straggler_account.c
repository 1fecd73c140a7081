#include "analysis/ranks/straggler_account.h"

#include "analysis/health.h"
#include "analysis/ranks/titles.h"
#include "table/units.h"

static char *group_of(const struct job *job, const struct lateness *lateness)
{
    return titles_group(&job->matching.groups.at[job->matching.channels.at[lateness->channel].group]);
}

/* The peer that passes most on, if that is much. */
static char *describe_spreading(const struct job *job, const struct straggler *straggler)
{
    const struct lateness *shared = NULL, *onward = NULL;
    const struct rank *passer = NULL;
    vec_each (own, &straggler->rank->lateness) {
        if (own->own_ns < straggler->excess_ns / 4 || straggler->rank->has_only_messages)
            continue;
        rank_list peers = job_others(job, straggler->rank, own);
        vec_each (peer, &peers)
            vec_each (theirs, &(*peer)->lateness)
                if (!job_lateness_in(straggler->rank, theirs->channel) &&
                    job->matching.channels.at[theirs->channel].is_messages == (*peer)->has_only_messages &&
                    theirs->passed_ns > (onward ? onward->passed_ns : straggler->excess_ns / 4)) {
                    shared = own;
                    onward = theirs;
                    passer = *peer;
                }
        vec_free(&peers);
    }
    if (!passer)
        return must_strdup("");
    char *first = group_of(job, shared), *second = group_of(job, onward);
    char *text = must_asprintf(" The wait spreads: %s waited for it in %s, and so came late to %s.",
                               health_title(passer->process).text, first, second);
    free(first);
    free(second);
    return text;
}

char *straggler_describe(const struct job *job, const struct straggler *straggler)
{
    const struct rank *rank = straggler->rank;
    int64_t compute = rank->ns[RANK_COMPUTE], excess = straggler->excess_ns;
    if (!straggler->by_waits)
        return must_asprintf("Its kernels took %s, against a median of %s for the others.",
                             units_ns(compute).text, units_ns(compute - excess).text);
    char *last = rank->inside_error_ns
                     ? must_strdup("By the collectives that were timed, it kept the others waiting for about")
                     : must_asprintf("It came last to %s of %s %s, and kept the others waiting for",
                                     units_count(rank->times_last).text, units_count(rank->collectives).text,
                                     rank->has_only_messages          ? "sends and receives"
                                     : job->source == COLLECTIVES_MPI ? "MPI collectives"
                                                                      : "collectives");
    char *spreading = describe_spreading(job, straggler),
         *alike = straggler->alike
                      ? must_asprintf(" %s other rank%s nearly as late.", units_count(straggler->alike).text,
                                      straggler->alike == 1 ? " is" : "s are")
                      : must_strdup("");
    char *text = must_asprintf("%s %s, %s of the time.%s%s", last, units_ns(excess).text,
                               units_share((double)excess / (double)max64(rank->span_ns, excess)).text,
                               spreading, alike);
    free(last);
    free(spreading);
    free(alike);
    return text;
}

static void add_headlines(const struct profile *profile, const struct job *job,
                          const struct straggler *straggler, struct report *report)
{
    const struct process *process = straggler->rank->process;
    const char *host = profile_text(profile, process->info.host);
    vec_push(&report->headlines, must_asprintf("The straggler is %s%s%s.", health_title(process).text,
                                               host ? " on " : "", host ? host : ""));
    vec_push(&report->headlines, straggler_describe(job, straggler));
    if (straggler->by_waits)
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
    table_text(table, straggler.by_waits ? "collectives" : "kernel_time");
    table_int(table, straggler.excess_ns);
    add_headlines(profile, job, &straggler, report);
}
