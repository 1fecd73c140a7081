#include "analysis/diff/flaws.h"

#include "analysis/health.h"
#include "analysis/summary/totals.h"
#include "profile/errors.h"
#include "profile/filter.h"
#include "profile/scan.h"
#include "table/units.h"

#include <inttypes.h>
#include <math.h>

/* In both APIs, these results say that a kernel faulted. */
#define FIRST_FAULT 700
#define LAST_FAULT 719

struct side {
    const char *name;
    const struct profile *profile;
    int64_t untimed;
    struct totals *calls; /* Empty unless a failure may matter. */
};

static int64_t count_abrupt(const struct profile *profile)
{
    int64_t count = 0;
    vec_each (process, &profile->processes)
        count += (*process)->ending.how == ENDED_ABRUPT;
    return count;
}

/* A pool's workers leave by _exit, which cannot be told from a crash but for their always doing so. */
static bool ended_well(const struct process *process, bool has_pool)
{
    switch (process->ending.how) {
    case ENDED_EXIT:
        return process->ending.status <= 0;
    case ENDED_ABRUPT:
        return has_pool && process->info.rank == UNKNOWN;
    case ENDED_DETACHED:
        return process->info.origin == ORIGIN_ATTACH;
    default:
        return process->ending.how == ENDED_UNKNOWN && process_is_imported(process);
    }
}

static void check_endings(const struct side *side, const struct side *other, reason_list *reasons)
{
    const struct profile *profile = side->profile;
    bool has_pool = profile->processes.count > 1 && count_abrupt(profile) <= count_abrupt(other->profile);
    vec_each (process, &profile->processes) {
        if (ended_well(*process, has_pool))
            continue;
        char *ending = health_describe_ending(*process, false);
        vec_push(reasons, must_asprintf("in %s, %s %s", side->name, health_title(*process).text, ending));
        free(ending);
        return;
    }
}

static bool is_damaged(const struct profile *profile, const struct process *process)
{
    struct damage damage = scan_damage(profile, process, true);
    return damage.chunks || damage.skipped_bytes ||
           (damage.trailing_bytes && process->ending.how != ENDED_RUNNING);
}

static void check_records(const struct side *side, reason_list *reasons)
{
    int64_t dropped = 0;
    bool damaged = false, failed = false;
    vec_each (process, &side->profile->processes) {
        dropped += (*process)->dropped;
        damaged |= is_damaged(side->profile, *process);
        vec_each (notice, &(*process)->notices)
            failed |= notice->severity == SEVERITY_FAILURE;
    }
    if (dropped)
        vec_push(reasons, must_asprintf("%s lost %s record%s", side->name, units_count(dropped).text,
                                        units_plural(dropped)));
    if (damaged)
        vec_push(reasons, must_asprintf("a recording of %s is damaged", side->name));
    if (failed)
        vec_push(reasons, must_asprintf("not all of %s could be recorded", side->name));
    if (side->untimed)
        vec_push(
            reasons,
            must_asprintf("%s has no usable time for %s of its launches, as after a hang or with counters",
                          side->name, units_count(side->untimed).text));
}

static bool issues_work(const char *function)
{
    return strstr(function, "Launch") || strstr(function, "Memcpy") || strstr(function, "Memset");
}

static bool is_fault(const char *function, int64_t result)
{
    return result >= FIRST_FAULT && result <= LAST_FAULT &&
           (issues_work(function) || strstr(function, "Synchronize"));
}

static bool are_harmless(void *profile, const struct batch *batch)
{
    const struct api_row *calls = batch->rows;
    for (const struct api_row *call = calls; call < calls + batch->count; call++) {
        const char *function = errors_is_failure(call->result) ? profile_string(profile, call->name) : NULL;
        if (function && (issues_work(function) || is_fault(function, call->result)))
            return false;
    }
    return true;
}

/* Names and results are read far faster than the times that totals need. */
static struct totals *count_calls(const struct profile *profile)
{
    struct scan scan = {
        .kinds = KIND_BIT(ROW_API), .quiet = true, .visit = are_harmless, .context = (void *)profile};
    scan.columns[ROW_API] = COLUMN_BIT(api, name) | COLUMN_BIT(api, result);
    return totals_count(profile, scan_profile(profile, &scan) ? 0 : KIND_BIT(ROW_API));
}

static int64_t failures_of(const struct side *side, const char *function)
{
    int64_t count = 0;
    vec_each (call, &side->calls->failed)
        count += strcmp(profile_string(side->profile, call->first.name), function) ? 0 : call->count;
    return count;
}

/* Libraries probe with calls that fail, so a refusal counts only if it kept work from one of the runs. */
static void check_calls(const struct side *side, const struct side *before, reason_list *reasons)
{
    vec_each (call, &side->calls->failed) {
        const char *function = profile_string(side->profile, call->first.name);
        const char *error = errors_name(call->first.layer, call->first.result);
        if (is_fault(function, call->first.result) ||
            (issues_work(function) && failures_of(side, function) > failures_of(before, function))) {
            vec_push(reasons, must_asprintf("in %s, %s failed with %s", side->name, function,
                                            error ? error : "an error"));
            return;
        }
    }
}

static struct idmap ranks_of(const struct profile *profile)
{
    struct idmap ranks = {0};
    vec_each (process, &profile->processes)
        if ((*process)->info.rank != UNKNOWN && filter_keeps_process(filter_of(profile), *process))
            idmap_put(&ranks, (*process)->info.rank, 1);
    return ranks;
}

/* One rank may be compared with another, or with a program that runs alone. */
static void check_ranks(const struct side *side, const struct side *other, reason_list *reasons)
{
    struct idmap ours = ranks_of(side->profile), theirs = ranks_of(other->profile);
    vec_each (process, &other->profile->processes) {
        int64_t rank = (*process)->info.rank;
        if ((ours.count > 1 || theirs.count > 1) && idmap_get(&theirs, rank) != UNKNOWN &&
            idmap_get(&ours, rank) == UNKNOWN) {
            vec_push(reasons, must_asprintf("%s has no recording of rank %" PRId64, side->name, rank));
            break;
        }
    }
    idmap_free(&ours);
    idmap_free(&theirs);
}

void flaws_find(const struct profile *before, const struct profile *after, const struct changes *changes,
                reason_list *reasons)
{
    struct side sides[] = {{"A", before, changes->untimed[0], count_calls(before)},
                           {"B", after, changes->untimed[1], count_calls(after)}};
    for (size_t i = 0; i < 2; i++) {
        check_endings(&sides[i], &sides[!i], reasons);
        check_calls(&sides[i], &sides[0], reasons);
        check_records(&sides[i], reasons);
        check_ranks(&sides[i], &sides[!i], reasons);
    }
    bool uncounted = false;
    vec_each (part, &changes->parts)
        uncounted |= isnan(part->lengths.ratio);
    if (uncounted)
        vec_push(reasons, must_strdup("no kernel repeats in both windows, so their steps cannot be counted"));
    totals_free(sides[0].calls);
    totals_free(sides[1].calls);
}
