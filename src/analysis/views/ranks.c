#include "analysis/columns.h"
#include "analysis/health.h"
#include "analysis/ranks/straggler_account.h"
#include "analysis/view.h"
#include "profile/filter.h"
#include "profile/names.h"
#include "table/units.h"

#define RANK_ROWS 8
#define KERNEL_ROWS 8
#define KERNELS_BY_RANK 20

/* clang-format off */
#define SPREAD_COLUMNS \
    {"min_ns", "Min", UNIT_NS}, \
    {"median_ns", "Median", UNIT_NS}, \
    {"max_ns", "Max", UNIT_NS}, \
    {"min_rank", "Min rank", UNIT_ID, COLUMN_OPTIONAL}, \
    {"max_rank", "Max rank", UNIT_ID, COLUMN_OPTIONAL}, \
    {"ranks", "Ranks", UNIT_COUNT, COLUMN_DATA_ONLY}
/* clang-format on */

static void put_spread(struct table *table, const struct spread *spread)
{
    table_int(table, spread->values.least);
    table_int(table, histogram_quantile(&spread->values, 0.5));
    table_int(table, spread->values.most);
    table_int(table, spread->least->process->info.rank);
    table_int(table, spread->most->process->info.rank);
    table_int(table, spread->values.count);
}

/* Also says which measures any rank has. */
static void add_measures(const struct job *job, struct report *report, bool *seen)
{
    static const char *const names[RANK_MEASURES][2] = {{"compute", "Kernels, without communication"},
                                                        {"nccl", "Communication kernels, with their waiting"},
                                                        {"mpi", "MPI calls"},
                                                        {"copy", "Copies"}};
    static const struct column columns[] = {{"measure", "Measure", UNIT_TEXT, COLUMN_DATA_ONLY},
                                            SPREAD_COLUMNS,
                                            {"label", "A rank's time in", UNIT_TEXT, COLUMN_SCREEN_ONLY}};
    struct table *table = report_add_table(report, "spread", "Time by rank", columns, COUNT_OF(columns));
    table->untitled = true;
    for (size_t measure = 0; measure < RANK_MEASURES; measure++) {
        struct spread spread = {0};
        vec_each (rank, &job->ranks)
            job_add_to_spread(&spread, rank, rank->ns[measure]);
        seen[measure] = spread.values.total;
        if (seen[measure]) {
            table_text(table, names[measure][0]);
            put_spread(table, &spread);
            table_text(table, names[measure][1]);
        }
        histogram_free(&spread.values);
    }
}

static void add_kernels(const struct profile *profile, const struct job *job, struct report *report)
{
    static const struct column columns[] = {{"name", "Full name", UNIT_TEXT, COLUMN_DATA_ONLY},
                                            SPREAD_COLUMNS,
                                            {"short_name", "Kernel", UNIT_TEXT}};
    struct table *table =
        report_add_table(report, "kernels", "Kernel time by rank", columns, COUNT_OF(columns));
    table->untitled = true;
    table->screen_rows = KERNEL_ROWS;
    vec_each (kernel, &job->kernels) {
        table_text(table, names_full(profile, kernel->key));
        put_spread(table, kernel);
        table_text(table, names_short(profile, kernel->key));
    }
}

static int by_lateness(const void *a, const void *b)
{
    const struct rank *first = *(const struct rank *const *)a, *second = *(const struct rank *const *)b;
    int order = compare64(second->late_ns, first->late_ns);
    order = order ? order : compare64(second->ns[RANK_COMPUTE], first->ns[RANK_COMPUTE]);
    return order ? order : compare64(first - second, 0);
}

static void put_rank(const struct profile *profile, struct table *table, const struct rank *rank,
                     const bool *seen)
{
    const struct process *process = rank->process;
    table_int(table, process->info.rank);
    table_int(table, process->info.pid);
    table_text(table, profile_text(profile, process->info.host));
    table_int(table, rank->late_ns);
    table_int(table, rank->times_last);
    for (size_t measure = 0; measure < RANK_MEASURES; measure++) {
        table_int(table, seen[measure] ? rank->ns[measure] : UNKNOWN);
        if (measure == RANK_COMPUTE)
            table_text(table, estimate_mark(estimate_figure(&rank->compute)).text);
    }
    table_int(table, rank->launches);
    table_text(table, schema_label(ROW_ENDING, COLUMN_INDEX(ending, how), process->ending.how));
    if (process->clock_error == UNKNOWN)
        table_unknown(table);
    else
        table_signed(table, -process->clock_shift);
    table_int(table, process->clock_error);
    table_int(table, estimate_figure(&rank->compute).estimated);
    table_int(table, estimate_figure(&rank->compute).error_ns);
    table_int(table, rank->waited_ns);
    table_int(table, rank->passed_ns);
}

static void add_ranks(const struct profile *profile, const struct job *job, struct report *report,
                      const bool *seen)
{
    bool numbered = job->ranks.count && job->ranks.at[0].process->info.rank != UNKNOWN;
    const struct column columns[] = {{"rank", "Rank", UNIT_ID, numbered ? 0 : COLUMN_OPTIONAL},
                                     {"pid", "PID", UNIT_ID, numbered ? COLUMN_DATA_ONLY : 0},
                                     {"host", "Host", UNIT_TEXT},
                                     {"late_ns", "Late by", UNIT_NS, COLUMN_OPTIONAL},
                                     {"times_last", "Came last", UNIT_COUNT, COLUMN_OPTIONAL},
                                     {"compute_ns", "Kernels", UNIT_NS},
                                     MARK_COLUMN(profile),
                                     {"nccl_ns", "Communication", UNIT_NS, COLUMN_OPTIONAL},
                                     {"mpi_ns", "MPI", UNIT_NS, COLUMN_OPTIONAL},
                                     {"copy_ns", "Copies", UNIT_NS, COLUMN_OPTIONAL},
                                     {"launches", "Launches", UNIT_COUNT, COLUMN_OPTIONAL},
                                     {"ended", "Ended", UNIT_TEXT},
                                     {"clock_offset_ns", "Clock ahead", UNIT_NS, COLUMN_DATA_ONLY},
                                     {"clock_error_ns", "Clock error", UNIT_NS, COLUMN_DATA_ONLY},
                                     {"estimated", "Estimated", UNIT_FLAG, COLUMN_DATA_ONLY},
                                     {"error_ns", "Error of kernels", UNIT_NS, COLUMN_DATA_ONLY},
                                     {"waited_ns", "Waited", UNIT_NS, COLUMN_DATA_ONLY},
                                     {"passed_on_ns", "Late because it waited", UNIT_NS, COLUMN_DATA_ONLY}};
    struct table *table =
        report_add_table(report, "ranks", "Ranks, slowest first", columns, COUNT_OF(columns));
    VEC(const struct rank *) order = {0};
    table->screen_rows = RANK_ROWS;
    vec_each (rank, &job->ranks)
        vec_push(&order, rank);
    vec_sort(&order, by_lateness);
    vec_each (rank, &order)
        put_rank(profile, table, *rank, seen);
    vec_free(&order);
}

static void add_rank_kernels(const struct profile *profile, const struct job *job, struct report *report)
{
    static const struct column columns[] = {{"rank", "Rank", UNIT_ID, COLUMN_DATA_ONLY},
                                            {"pid", "PID", UNIT_ID, COLUMN_DATA_ONLY},
                                            {"kernel", "Row in kernels", UNIT_ID, COLUMN_DATA_ONLY},
                                            {"short_name", "Kernel", UNIT_TEXT, COLUMN_DATA_ONLY},
                                            {"total_ns", "Total", UNIT_NS, COLUMN_DATA_ONLY}};
    struct table *table =
        report_add_table(report, "rank_kernels", "The top kernels on each rank", columns, COUNT_OF(columns));
    vec_each (rank, &job->ranks) {
        for (size_t i = 0; i < job->kernels.count && i < KERNELS_BY_RANK; i++) {
            table_int(table, rank->process->info.rank);
            table_int(table, rank->process->info.pid);
            table_int(table, (int64_t)i);
            table_text(table, names_short(profile, job->kernels.at[i].key));
            table_int(table, idmap_get(&rank->kernel_ns, job->kernels.at[i].key));
        }
    }
}

static void note_missing_ranks(const struct profile *profile, const struct job *job, struct report *report)
{
    int64_t expected = job->ranks.count ? job->ranks.at[job->ranks.count - 1].process->info.ranks : UNKNOWN;
    if (!filter_of(profile) && expected > (int64_t)job->ranks.count)
        report_note(report, NOTE_WARNING, "The job had %s ranks, and only %s recorded GPU work here.",
                    units_count(expected).text, units_count((int64_t)job->ranks.count).text);
}

static bool build(const struct profile *profile, struct report *report, struct error *err)
{
    (void)err;
    struct job job = job_measure(profile);
    bool seen[RANK_MEASURES];
    straggler_report(profile, &job, report);
    add_measures(&job, report, seen);
    add_kernels(profile, &job, report);
    add_ranks(profile, &job, report, seen);
    add_rank_kernels(profile, &job, report);
    if (job.ranks.count < 2)
        health_note_empty(profile, report, "ranks to compare",
                          "fewer than two processes did GPU work; try `mpirun warpspy ./app`");
    else if (!job.has_waits && profile->sampled)
        report_note(
            report, NOTE_INFO,
            "Only kernel times are compared, and they are estimates from samples. To learn which rank "
            "keeps the others waiting, record without --light and --graphs sample.");
    else if (!job.has_waits)
        report_note(
            report, NOTE_INFO,
            "No collectives could be matched across the ranks, so only their kernel times are compared. "
            "That needs NCCL's calls; or else all-reduces or the like, in kernels or through --annotate-mpi, "
            "in one order on all ranks.");
    if (job.waiter)
        report_note(report, NOTE_INFO,
                    "%s counts as communication: the ranks start it apart and end it together.",
                    names_short(profile, job.waiter));
    note_missing_ranks(profile, &job, report);
    health_note_clocks(profile, report);
    job_free(&job);
    return true;
}

const struct view view_ranks = {"ranks", "The ranks of a job side by side, and the straggler", build};
