/* A stratum's untimed launches each count as the weighted mean of its samples. Few samples say little about
 * their own spread, so that is topped up from the whole family, starting from "as large as the mean". A shape
 * with no sample borrows from the nearest in size. docs/estimates.md has the method for users. */
#include "profile/strata.h"

#include <math.h>

/* Samples from a long tail mostly miss its end, and so their spread is too small. Found by simulation. */
#define SKEW_ALLOWANCE 16
/* How far a time between events is off now and then, however short the work. */
#define EVENT_HICCUP_NS 5000.0

struct member {
    struct stratum *own, *lender;
    double borrowed; /* Launches of other shapes that rely on its samples. */
};

/* Relative variances. */
struct family {
    struct member *members, *end;
    double within, between;
    double samples; /* Those of little weight count in part: they too could have shown a long launch. */
};

static int by_family_and_size(const void *a, const void *b)
{
    const struct stratum *first = ((const struct member *)a)->own, *second = ((const struct member *)b)->own;
    int order = compare64(first->family, second->family);
    order = order ? order : (first->size > second->size) - (first->size < second->size);
    return order ? order : (first > second) - (first < second);
}

static double mean_of(const struct stratum *stratum)
{
    return stratum->sums.ns / stratum->sums.weight;
}

static double effective_samples(const struct stratum *stratum)
{
    return stratum->sums.weight * stratum->sums.weight / stratum->sums.weight_squares;
}

static void measure(struct family *family)
{
    double within = 1, between = 1, pairs = 1, shapes = 0, before = NAN;
    for (const struct member *member = family->members; member < family->end; member++) {
        const struct stratum *own = member->own;
        if (!own->sums.samples)
            continue;
        within += own->sums.steps;
        pairs += (double)own->sums.samples - 1;
        family->samples += sqrt(effective_samples(own) * (double)own->sums.samples);
        if (before + mean_of(own) > 0)
            between += 2 * pow((mean_of(own) - before) / (mean_of(own) + before), 2);
        before = mean_of(own);
        shapes++;
    }
    family->within = within / pairs;
    family->between = between / fmax(shapes, 1);
}

static void find_lenders(const struct family *family)
{
    struct member *below = NULL, *above = family->members;
    for (struct member *member = family->members; member < family->end; member++) {
        while (above < family->end && (above < member || !above->own->sums.samples))
            above++;
        if (member->own->sums.samples)
            below = member;
        if (member->own->sums.samples || member->own->is_node || (!below && above == family->end))
            continue;
        double size = member->own->size;
        struct member *lender =
            above == family->end || (below && size / below->own->size <= above->own->size / size) ? below
                                                                                                  : above;
        member->lender = lender->own;
        lender->borrowed += (double)member->own->counted;
    }
}

static void fit_sampled(const struct family *family, const struct member *member)
{
    struct stratum *own = member->own;
    double mean = mean_of(own), samples = effective_samples(own);
    double untimed = (double)own->counted + member->borrowed;
    double seen = fmax(own->sums.ns_squares / own->sums.weight - mean * mean, 0);
    double skew = mean > 0 ? SKEW_ALLOWANCE * sqrt(seen / samples) / mean : 0;
    /* A rare long launch shows only once it is picked. The last term leaves room for one. */
    double variance = seen * (1 + skew) + mean * mean * (family->within / samples + 1 / family->samples);
    if (own->sums.excess_error_ns > 0)
        variance += EVENT_HICCUP_NS * EVENT_HICCUP_NS / family->samples;
    /* One replay times all nodes, so those of one kernel err together. */
    double together = own->is_node ? (double)(family->end - family->members) : 1;
    own->mean_ns = mean;
    own->spread_ns = sqrt(variance * (1 + 1 / samples));
    own->variance = together * variance * (1 + untimed / samples);
    own->bias_ns = own->sums.excess_error_ns / own->sums.weight;
    own->lift = (double)own->counted / own->sums.weight;
}

/* Its time may grow with its size, or not at all. The error reaches both. The estimate lies halfway to what
 * it would be after a fixed cost: one block says little of how long ten thousand take. */
static void fit_borrowing(const struct family *family, const struct member *member)
{
    struct stratum *own = member->own;
    const struct stratum *lender = member->lender;
    double scale = (1 + (own->size + own->fixed_size) / (lender->size + own->fixed_size)) / 2;
    double reach = fmax(fabs(scale - 1), fabs(scale - own->size / lender->size));
    own->resources = lender->resources;
    own->mean_ns = lender->mean_ns * scale;
    double mismatch = family->between * own->mean_ns * own->mean_ns;
    own->spread_ns = sqrt(pow(lender->spread_ns * scale, 2) + mismatch);
    own->variance = lender->variance * scale * scale + 2 * mismatch * (double)own->counted;
    own->bias_ns = lender->bias_ns * scale + lender->mean_ns * reach;
}

static void fit_family(struct family family)
{
    measure(&family);
    find_lenders(&family);
    for (const struct member *member = family.members; member < family.end; member++)
        if (member->own->sums.samples)
            fit_sampled(&family, member);
    for (const struct member *member = family.members; member < family.end; member++)
        if (member->lender)
            fit_borrowing(&family, member);
}

void strata_fit(struct strata *strata)
{
    VEC(struct member) members = {0};
    vec_each (stratum, &strata->all)
        vec_push(&members, (struct member){stratum});
    vec_sort(&members, by_family_and_size);
    for (size_t first = 0, end = 0; first < members.count; first = end) {
        while (end < members.count && members.at[end].own->family == members.at[first].own->family)
            end++;
        fit_family((struct family){members.at + first, members.at + end});
    }
    vec_free(&members);
}
