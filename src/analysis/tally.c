#include "analysis/tally.h"

#include "base/real.h"

struct tally *tallies_add_key(struct tallies *tallies, int64_t key)
{
    idmap_put(&tallies->numbers, key, (int64_t)tallies->items.count);
    vec_push(&tallies->items, (struct tally){.key = key});
    return &tallies->items.at[tallies->items.count - 1];
}

void tally_add_batch(struct tally *tally, int64_t ns, int64_t calls)
{
    tally->calls += calls;
    if (ns < 0)
        return;
    histogram_add_many(&tally->times, ns / calls, calls - ns % calls);
    histogram_add_many(&tally->times, ns / calls + 1, ns % calls);
}

static struct tally_samples *samples_of(struct tally *tally)
{
    if (!tally->samples)
        tally->samples = must_calloc(1, sizeof *tally->samples);
    return tally->samples;
}

void tally_add_sampled(struct tally *tally, const struct stratum *stratum, enum row_kind kind,
                       const void *row)
{
    int64_t ns = tally_work_ns(row), count = work_count(kind, row);
    tally_add_batch(tally, ns, count);
    estimate_add_sampled(&samples_of(tally)->estimate, stratum, kind, row);
    if (ns == UNKNOWN)
        return;
    double others = stratum_others(stratum, work_sampling(kind, row));
    histogram_add_many(&tally->samples->others, ns / count, real_to_int(round(others)) * count);
}

void tally_add_counted(struct tally *tally, const struct estimate *one, int64_t count)
{
    tally->calls += count;
    estimate_merge(&samples_of(tally)->estimate, one, count);
}

struct estimate tally_estimate(const struct tally *tally)
{
    struct estimate estimate = tally->samples ? tally->samples->estimate : (struct estimate){0};
    estimate.timed_ns = tally->times.total;
    estimate.timed = tally->times.count;
    return estimate;
}

struct figure tally_figure(const struct tally *tally)
{
    struct estimate estimate = tally_estimate(tally);
    return estimate_known_figure(&estimate);
}

int64_t tally_quantile(const struct tally *tally, double share)
{
    if (!tally->samples)
        return histogram_quantile(&tally->times, share);
    struct histogram all = {0};
    histogram_merge(&all, &tally->times);
    histogram_merge(&all, &tally->samples->others);
    int64_t ns = histogram_quantile(&all, share);
    histogram_free(&all);
    return ns;
}

void tally_clear(struct tally *tally)
{
    histogram_free(&tally->times);
    if (tally->samples)
        histogram_free(&tally->samples->others);
    free(tally->samples);
    tally->samples = NULL;
}

void tally_merge(struct tally *into, const struct tally *from)
{
    if (from->samples) {
        estimate_merge(&samples_of(into)->estimate, &from->samples->estimate, 1);
        histogram_merge(&into->samples->others, &from->samples->others);
    }
    into->calls += from->calls;
    histogram_merge(&into->times, &from->times);
}

void tallies_merge(struct tallies *into, struct tallies *from)
{
    vec_each (tally, &from->items)
        tally_merge(tallies_get(into, tally->key), tally);
    tallies_free(from);
}

int tally_compare(const void *a, const void *b)
{
    const struct tally *first = a, *second = b;
    int order = compare64(tally_ns(second), tally_ns(first));
    order = order ? order : compare64(second->calls, first->calls);
    return order ? order : compare64(first->key, second->key);
}

void tallies_sort(struct tallies *tallies)
{
    vec_sort(&tallies->items, tally_compare);
    vec_each (tally, &tallies->items)
        idmap_put(&tallies->numbers, tally->key, tally - tallies->items.at);
}

int64_t tallies_total_ns(const struct tallies *tallies)
{
    int64_t total = 0;
    vec_each (tally, &tallies->items)
        total += tally_ns(tally);
    return total;
}

void tallies_free(struct tallies *tallies)
{
    vec_each (tally, &tallies->items)
        tally_clear(tally);
    vec_free(&tallies->items);
    idmap_free(&tallies->numbers);
}
