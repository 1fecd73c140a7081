/* Sums of GPU time that stay true where only a sample was timed. Scan GPU_TIME_KINDS with `own_time`, add
 * each row to the estimate of its group, and ask for the figure. Work of which all was timed gives a plain
 * sum. */
#pragma once

#include "base/real.h"
#include "profile/profile.h"
#include "table/units.h"

/* All members add up, so groups can be joined. Zero-initialise it. */
struct estimate {
    int64_t timed_ns, timed;
    int64_t guessed, unknown; /* Launches that were only counted, with and without samples of their like. */
    int64_t in_replays;       /* Nodes whose time is known only as part of a whole replay's. */
    int64_t replays;
    double guess_ns, spread_ns, variance, bias_ns; /* Summed from the strata. */
    double correction_ns;                          /* How the group's own samples differ from their strata. */
};

struct figure {
    int64_t ns;       /* UNKNOWN if there was work, and nothing like it was timed. */
    int64_t error_ns; /* The truth is this near, at least nine times in ten. UNKNOWN if `partial`. */
    int64_t samples;  /* The timed launches among `calls`. */
    int64_t calls;    /* That `ns` covers. */
    bool estimated;
    bool partial; /* It lacks launches whose time is unknown. */
};

/* The time of a kernel, copy or memset as statistics take it: UNKNOWN if it is untimed or disturbed. */
static inline int64_t estimate_timed_ns(const struct work_row *work)
{
    return work->start >= 0 && work->end >= work->start && !work_has_flag(work, WORK_DISTURBED)
               ? work->end - work->start
               : UNKNOWN;
}

static inline void estimate_guess(struct estimate *estimate, const struct stratum *stratum, int64_t count)
{
    estimate->guessed += count;
    estimate->guess_ns += stratum->mean_ns;
    estimate->spread_ns += stratum->spread_ns;
    estimate->variance += stratum->variance;
    estimate->bias_ns += stratum->bias_ns;
}

/* Nearly all rows of a sampled recording are such. */
static inline bool estimate_is_plain_guess(const struct stratum *stratum, enum row_kind kind, const void *row)
{
    return kind == ROW_KERNEL && AS_WORK(row)->flags == WORK_COUNTED && AS_WORK(row)->start == UNKNOWN &&
           !isnan(stratum->mean_ns);
}

void estimate_add_sampled(struct estimate *estimate, const struct stratum *stratum, enum row_kind kind,
                          const void *row);

static ALWAYS_INLINE void estimate_add(struct estimate *estimate, const struct process *process,
                                       enum row_kind kind, const void *row)
{
    const struct stratum *stratum = process_stratum(process, kind, row);
    if (stratum && estimate_is_plain_guess(stratum, kind, row)) {
        estimate_guess(estimate, stratum, 1);
    } else if (stratum) {
        estimate_add_sampled(estimate, stratum, kind, row);
    } else if (estimate_timed_ns(row) != UNKNOWN) {
        estimate->timed_ns += estimate_timed_ns(row);
        estimate->timed += work_count(kind, row);
    }
}

/* What one row adds to its group, but for corrections. For choosing and sharing out, not for totals. */
static inline int64_t estimate_row_ns(const struct process *process, enum row_kind kind, const void *row)
{
    struct estimate own = {0};
    estimate_add(&own, process, kind, row);
    return own.guessed ? real_to_int(round(own.guess_ns)) : own.timed ? own.timed_ns : UNKNOWN;
}

/* As work_count, but a replay counts only if its nodes do not. */
static inline int64_t estimate_launches(const struct process *process, enum row_kind kind, const void *row)
{
    const struct stratum *stratum = kind == ROW_REPLAY ? process_stratum(process, kind, row) : NULL;
    return stratum && stratum->has_nodes ? 0 : work_count(kind, row);
}

/* Adds it so many times; -1 takes a part out again. */
void estimate_merge(struct estimate *into, const struct estimate *from, int64_t times);
struct figure estimate_figure(const struct estimate *estimate);
/* The part of its error that comes from which launches were picked. */
double estimate_sampling_error_ns(const struct estimate *estimate);
/* As estimate_figure, but unknown and not 0 if it covers no launch, whatever the reason. */
struct figure estimate_known_figure(const struct estimate *estimate);

/* One of so many equal parts of it. */
struct figure estimate_part(struct figure figure, int64_t parts);
/* For wholes that are no sums of rows, such as the busy times of several GPUs. */
void estimate_join_figures(struct figure *into, struct figure from);

/* For sorting and for shares: 0 if it is unknown. */
static inline int64_t estimate_ns(const struct estimate *estimate)
{
    return estimate->guessed ? estimate_figure(estimate).ns : estimate->timed_ns;
}

/* Such as "±3%" or "or more"; empty for an exact figure. */
struct shown estimate_mark(struct figure figure);
/* As a share of `whole_ns`, such as "41.0%", "41.0% ±1.5%" (of the whole) or "at least 41.0%". */
struct shown estimate_share(struct figure figure, int64_t whole_ns);
/* The same from shares, and its last part alone. The error is NaN for a least value. */
struct shown estimate_show_share(double share, double error, bool estimated);
struct shown estimate_share_mark(double error);

/* NaN if it is partial. */
static inline double estimate_relative_error(struct figure figure)
{
    return figure.partial ? NAN : (double)figure.error_ns / (double)max64(figure.ns, 1);
}
