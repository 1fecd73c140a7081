/* Counts and times by key, such as by kernel name. */
#pragma once

#include "analysis/estimate.h"
#include "base/alloc.h"
#include "base/histogram.h"
#include "base/idmap.h"
#include "format/schema.h"

/* The part of a tally of work that is a sample, or is estimated from one. */
struct tally_samples {
    struct estimate estimate;
    struct histogram others; /* Each sample again, as often as it stands for another launch. */
};

struct tally {
    int64_t key, calls;
    struct histogram times;        /* Of the calls that have a usable time. */
    struct tally_samples *samples; /* NULL if there are none. */
};

/* Zero-initialise it. */
struct tallies {
    struct idmap numbers;
    VEC(struct tally) items;
};

struct tally *tallies_add_key(struct tallies *tallies, int64_t key);

/* The key's tally, new if need be. It stays in place until the next is added. */
static inline struct tally *tallies_get(struct tallies *tallies, int64_t key)
{
    int64_t number = idmap_get(&tallies->numbers, key);
    return number == UNKNOWN ? tallies_add_key(tallies, key) : &tallies->items.at[number];
}

/* Counts a call, and its time unless that is UNKNOWN. */
static inline void tally_add(struct tally *tally, int64_t ns)
{
    tally->calls++;
    if (ns >= 0)
        histogram_add(&tally->times, ns);
}

/* The same for calls that have only a time in all, which they share evenly. */
void tally_add_batch(struct tally *tally, int64_t ns, int64_t calls);

/* From `start` to `end`; UNKNOWN unless both are known and in order. */
static inline int64_t tally_span(int64_t start, int64_t end)
{
    return start >= 0 && end >= start ? end - start : UNKNOWN;
}

/* The time of a kernel, copy or memset as statistics take it: UNKNOWN if it is untimed or disturbed. */
static inline int64_t tally_work_ns(const struct work_row *work)
{
    return estimate_timed_ns(work);
}

/* Counts a kernel, copy, memset or replay that has a stratum. */
void tally_add_sampled(struct tally *tally, const struct stratum *stratum, enum row_kind kind,
                       const void *row);

/* The same for any, from a scan with `own_time`. */
static ALWAYS_INLINE void tally_add_work(struct tally *tally, const struct process *process,
                                         enum row_kind kind, const void *row)
{
    const struct stratum *stratum = process_stratum(process, kind, row);
    if (stratum && tally->samples && estimate_is_plain_guess(stratum, kind, row)) {
        tally->calls++;
        estimate_guess(&tally->samples->estimate, stratum, 1);
    } else if (stratum) {
        tally_add_sampled(tally, stratum, kind, row);
    } else if (work_count(kind, row) > 1) {
        tally_add_batch(tally, tally_work_ns(row), work_count(kind, row));
    } else {
        tally_add(tally, tally_work_ns(row));
    }
}

/* Counts so many launches that were not timed, of which this is the estimate for one. */
void tally_add_counted(struct tally *tally, const struct estimate *one, int64_t count);

/* These cover the calls that were only counted, too. */
struct estimate tally_estimate(const struct tally *tally);
struct figure tally_figure(const struct tally *tally);
int64_t tally_quantile(const struct tally *tally, double share);

/* For sorting and for shares: 0 if it is unknown. */
static inline int64_t tally_ns(const struct tally *tally)
{
    return tally->samples ? max64(tally_figure(tally).ns, 0) : tally->times.total;
}

/* Frees what it holds. */
void tally_clear(struct tally *tally);
void tally_merge(struct tally *into, const struct tally *from);
/* Frees `from`. */
void tallies_merge(struct tallies *into, struct tallies *from);
/* For qsort: most time first, then most calls. */
int tally_compare(const void *a, const void *b);
void tallies_sort(struct tallies *tallies);
int64_t tallies_total_ns(const struct tallies *tallies);
void tallies_free(struct tallies *tallies);
