/* Each part of B is compared with the same part of A. Whatever the program does in both, such as problems of
 * several sizes or a slow step that recurs, then cancels, and only noise and uneven change are left. */
#include "analysis/diff/series.h"

#include "base/real.h"

#include <stdlib.h>

#define SIGMA_PER_MEDIAN_DEVIATION 1.4826
#define STALLED_PARTS 3

void series_reduce(struct series *series, int64_t position, int64_t ns)
{
    series->sums[position >> series->doublings] -= (double)ns;
}

/* The sum of this share of the items, from the first. Time is taken to be even within a batch. */
static double sum_of_first(const struct series *series, double share)
{
    int64_t size = INT64_C(1) << series->doublings;
    double sum = 0, wanted = share * (double)series->count;
    for (int64_t first = 0; (double)first < wanted; first += size)
        sum += series->sums[first / size] *
               fmin((wanted - (double)first) / (double)min64(size, series->count - first), 1);
    return sum;
}

static double mean_of_part(const struct series *series, size_t part, size_t parts)
{
    double to = (double)(part + 1) / (double)parts, from = (double)part / (double)parts;
    return (sum_of_first(series, to) - sum_of_first(series, from)) * (double)parts / (double)series->count;
}

static double nth_of(const double *values, size_t count, size_t place)
{
    double sorted[SCATTER_PARTS];
    for (size_t i = 0; i < count; i++)
        sorted[i] = values[i];
    qsort(sorted, count, sizeof *sorted, real_compare);
    return sorted[place];
}

static double median_of(const double *values, size_t count)
{
    return (nth_of(values, count, count / 2) + nth_of(values, count, (count - 1) / 2)) / 2;
}

static double usual_variance_of_sum(const double *values, size_t count)
{
    double deviations[SCATTER_PARTS], median = median_of(values, count);
    for (size_t i = 0; i < count; i++)
        deviations[i] = fabs(values[i] - median);
    return pow(SIGMA_PER_MEDIAN_DEVIATION * median_of(deviations, count), 2) * (double)count;
}

/* The ratio of B to A that half of A's time reaches. Its few longest parts, which may be stalls, weigh no
 * more than the next. */
static double usual_ratio(const double *old, const double *fresh, size_t parts)
{
    double ratio = INFINITY, most = nth_of(old, parts, parts > STALLED_PARTS ? parts - 1 - STALLED_PARTS : 0);
    for (size_t i = 0; i < parts && most > 0; i++) {
        double balance = 0;
        for (size_t j = 0; j < parts; j++)
            balance += (fresh[j] * old[i] <= fresh[i] * old[j] ? 1 : -1) * fmin(old[j], most);
        ratio = old[i] > 0 && balance >= 0 ? fmin(ratio, fresh[i] / old[i]) : ratio;
    }
    return isfinite(ratio) ? ratio : 1;
}

/* A series that only one run has is compared with its own mean. */
void scatter_add_series(struct scatter *scatter, const struct series *before, const struct series *after,
                        double scale)
{
    const struct series *first = before ? before : after, *second = after ? after : before;
    size_t parts = first ? (size_t)min64(min64(first->count, second->count), SCATTER_PARTS) : 0;
    if (!parts)
        return;
    double old[SCATTER_PARTS], fresh[SCATTER_PARTS], added[SCATTER_PARTS];
    for (size_t i = 0; i < parts; i++) {
        old[i] = before ? mean_of_part(before, i, parts) : mean_of_part(second, 0, 1);
        fresh[i] = after ? mean_of_part(after, i, parts) : mean_of_part(first, 0, 1);
    }
    double ratio = before && after ? usual_ratio(old, fresh, parts) : 1;
    double items = fmin((double)first->count * scale, (double)second->count) / (double)parts;
    for (size_t i = 0; i < parts; i++)
        added[i] = items * (fresh[i] - ratio * old[i]);
    if (parts < SCATTER_PARTS)
        scatter->variance += usual_variance_of_sum(added, parts);
    for (size_t i = 0; parts == SCATTER_PARTS && i < parts; i++)
        scatter->parts[i] += added[i];
}

void scatter_scale(struct scatter *scatter, double factor)
{
    for (size_t i = 0; i < SCATTER_PARTS; i++)
        scatter->parts[i] *= factor;
    scatter->variance *= factor * factor;
}

void scatter_add(struct scatter *into, const struct scatter *from)
{
    for (size_t i = 0; i < SCATTER_PARTS; i++)
        into->parts[i] += from->parts[i];
    into->variance += from->variance;
}

static double mean_of(const struct scatter *scatter)
{
    double sum = 0;
    for (size_t i = 0; i < SCATTER_PARTS; i++)
        sum += scatter->parts[i];
    return sum / SCATTER_PARTS;
}

double scatter_usual_error(const struct scatter *scatter)
{
    return sqrt(usual_variance_of_sum(scatter->parts, SCATTER_PARTS) + scatter->variance);
}

double scatter_full_error(const struct scatter *scatter)
{
    double squares = 0, mean = mean_of(scatter);
    for (size_t i = 0; i < SCATTER_PARTS; i++)
        squares += pow(scatter->parts[i] - mean, 2);
    return sqrt(squares * SCATTER_PARTS / (SCATTER_PARTS - 1) + scatter->variance);
}

double scatter_masked(const struct scatter *scatter)
{
    return fmax(median_of(scatter->parts, SCATTER_PARTS) - mean_of(scatter), 0) * SCATTER_PARTS;
}
