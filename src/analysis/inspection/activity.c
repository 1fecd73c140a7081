#include "analysis/inspection/activity.h"

#include "table/units.h"

#include <math.h>

#define LEAST_SHARE 0.1 /* Of all that the kernel does of its kind. */
#define LEAST_RATIO 1.5 /* Of what it takes to what it needs. */
#define CONVERGED_ENOUGH 0.75

_Static_assert(sizeof(struct instruction_row) / sizeof(int64_t) - COLUMN_INDEX(instruction, executed) ==
                   ACTIVITY_COUNTS,
               "a count lacks its column");

void activity_add_row(struct activity *activity, const struct instruction_row *row)
{
    const int64_t *counts = (const int64_t *)row + COLUMN_INDEX(instruction, executed);
    for (size_t i = 0; i < ACTIVITY_COUNTS; i++) {
        activity->counts[i] += max64(counts[i], 0);
        activity->known |= (unsigned)(counts[i] >= 0) << i;
    }
}

void activity_merge(struct activity *into, const struct activity *from)
{
    for (size_t i = 0; i < ACTIVITY_COUNTS; i++)
        into->counts[i] += from->counts[i];
    into->known |= from->known;
    stalls_merge(&into->stalls, &from->stalls);
}

double activity_lanes(const struct activity *part, const struct activity *whole, enum activity_count threads)
{
    int64_t executed = activity_count(part, whole, COUNT_EXECUTED),
            active = activity_count(part, whole, threads);
    return executed > 0 && active != UNKNOWN ? (double)active / WARP_LANES / (double)executed : NAN;
}

static int64_t excess(const struct activity *part, const struct activity *whole, enum activity_count taken,
                      enum activity_count needed)
{
    int64_t ideal = activity_count(part, whole, needed);
    return ideal > 0 ? max64(part->counts[taken] - ideal, 0) : 0;
}

int64_t activity_waste(const struct activity *part, const struct activity *whole, enum trouble trouble)
{
    switch (trouble) {
    case TROUBLE_SECTORS:
        return excess(part, whole, COUNT_SECTORS, COUNT_IDEAL_SECTORS);
    case TROUBLE_CONFLICTS:
        return excess(part, whole, COUNT_WAVEFRONTS, COUNT_IDEAL_WAVEFRONTS);
    case TROUBLE_LOCAL:
        return part->counts[COUNT_LOCAL_SECTORS];
    case TROUBLE_DIVERGENCE:
        return part->counts[COUNT_DIVERGENT];
    case TROUBLE_STALLS:
        return part->stalls.samples;
    default:
        return 0;
    }
}

static double ratio(const struct activity *part, enum activity_count taken, enum activity_count needed)
{
    return (double)part->counts[taken] / (double)part->counts[needed];
}

static double waste_share(const struct activity *part, const struct activity *whole, enum trouble trouble)
{
    int64_t all = trouble == TROUBLE_CONFLICTS    ? whole->counts[COUNT_WAVEFRONTS]
                  : trouble == TROUBLE_DIVERGENCE ? whole->counts[COUNT_DIVERGENT]
                  : trouble == TROUBLE_STALLS
                      ? whole->stalls.samples
                      : whole->counts[COUNT_SECTORS] + whole->counts[COUNT_LOCAL_SECTORS];
    return (double)activity_waste(part, whole, trouble) / (double)all;
}

enum trouble activity_trouble(const struct activity *part, const struct activity *whole)
{
    const bool possible[TROUBLE_STALLS] = {
        [TROUBLE_SECTORS] = ratio(part, COUNT_SECTORS, COUNT_IDEAL_SECTORS) >= LEAST_RATIO,
        [TROUBLE_CONFLICTS] = ratio(part, COUNT_WAVEFRONTS, COUNT_IDEAL_WAVEFRONTS) >= LEAST_RATIO,
        [TROUBLE_LOCAL] = true,
        [TROUBLE_DIVERGENCE] = activity_lanes(whole, whole, COUNT_THREADS) < CONVERGED_ENOUGH};
    for (enum trouble trouble = TROUBLE_SECTORS; trouble < TROUBLE_STALLS; trouble++)
        if (possible[trouble] && waste_share(part, whole, trouble) >= LEAST_SHARE)
            return trouble;
    return TROUBLE_NONE;
}

char *activity_describe(const struct activity *part, const struct activity *whole, enum trouble trouble)
{
    struct shown share = units_share(waste_share(part, whole, trouble));
    switch (trouble) {
    case TROUBLE_SECTORS:
        return must_asprintf("%.1fx the sectors needed", ratio(part, COUNT_SECTORS, COUNT_IDEAL_SECTORS));
    case TROUBLE_CONFLICTS:
        return must_asprintf("%.1f-way bank conflicts",
                             ratio(part, COUNT_WAVEFRONTS, COUNT_IDEAL_WAVEFRONTS));
    case TROUBLE_LOCAL:
        return must_asprintf("local memory with %s of all sectors", share.text);
    case TROUBLE_DIVERGENCE:
        return must_asprintf("%s of the divergent branches", share.text);
    case TROUBLE_STALLS:
        return must_asprintf("%s of the stall samples", share.text);
    default:
        return NULL;
    }
}

const char *activity_trouble_key(enum trouble trouble)
{
    return (const char *const[]){NULL,           "uncoalesced", "bank_conflicts",
                                 "local_memory", "divergence",  "latency_bound"}[trouble];
}
