#include "analysis/estimate.h"

#include <stdio.h>

void estimate_add_sampled(struct estimate *estimate, const struct stratum *stratum, enum row_kind kind,
                          const void *row)
{
    int64_t ns = estimate_timed_ns(row), count = work_count(kind, row);
    if (!isnan(stratum->nodes_ns) || (work_has_flag(row, WORK_UNFINISHED) && ns == UNKNOWN))
        return;
    estimate->replays += kind == ROW_REPLAY;
    if (ns != UNKNOWN) {
        const struct sampling_row *sample = work_sampling(kind, row);
        estimate->timed_ns += ns;
        estimate->timed += count;
        estimate->bias_ns += (double)max64(sample->excess_error_ns, 0);
        estimate->correction_ns += stratum->lift * strata_others(sample) * ((double)ns - stratum->mean_ns);
    } else if (!work_has_flag(row, WORK_COUNTED)) {
        return;
    } else if (isnan(stratum->mean_ns)) {
        *(stratum->is_node ? &estimate->in_replays : &estimate->unknown) += count;
    } else {
        estimate_guess(estimate, stratum, count);
    }
}

void estimate_merge(struct estimate *into, const struct estimate *from, int64_t times)
{
    into->timed_ns += times * from->timed_ns;
    into->timed += times * from->timed;
    into->guessed += times * from->guessed;
    into->unknown += times * from->unknown;
    into->in_replays += times * from->in_replays;
    into->replays += times * from->replays;
    into->guess_ns += (double)times * from->guess_ns;
    into->spread_ns += (double)times * from->spread_ns;
    into->variance += (double)times * from->variance;
    into->bias_ns += (double)times * from->bias_ns;
    into->correction_ns += (double)times * from->correction_ns;
}

/* A group, such as a range, may hold a stratum's longer launches or its shorter. Its own samples tell, if it
 * is large; if it is small they are noise. So their word counts as far as it stands out from that. */
static double corrected_guess(const struct estimate *estimate)
{
    double own = estimate->correction_ns, most = estimate->spread_ns * estimate->spread_ns;
    double trust = most / (most + estimate->variance) * (1 - estimate->variance / (own * own));
    double reach = STRATA_DEVIATIONS * estimate->spread_ns;
    return fmax(estimate->guess_ns + (trust > 0 ? fmax(fmin(trust * own, reach), -reach) : 0), 0);
}

/* At worst all its launches lie to one side of their strata's means. */
double estimate_sampling_error_ns(const struct estimate *estimate)
{
    return estimate->guessed
               ? STRATA_DEVIATIONS * fmin(sqrt(fmax(estimate->variance, 0)), fmax(estimate->spread_ns, 0))
               : 0;
}

struct figure estimate_figure(const struct estimate *estimate)
{
    struct figure figure = {estimate->timed_ns, 0, estimate->timed, estimate->timed + estimate->guessed};
    double error = fmax(estimate->bias_ns, 0) + estimate_sampling_error_ns(estimate);
    if (estimate->guessed)
        figure.ns += real_to_int(round(corrected_guess(estimate)));
    figure.partial = estimate->unknown || (estimate->in_replays && !estimate->replays);
    figure.estimated = figure.calls && (estimate->guessed || figure.partial);
    figure.error_ns = figure.partial ? UNKNOWN : real_to_int(ceil(error));
    figure.ns = figure.partial && !figure.calls ? UNKNOWN : figure.ns;
    return figure;
}

struct figure estimate_known_figure(const struct estimate *estimate)
{
    struct figure figure = estimate_figure(estimate);
    if (!figure.calls)
        figure.ns = figure.error_ns = UNKNOWN;
    return figure;
}

struct figure estimate_part(struct figure figure, int64_t parts)
{
    figure.ns = figure.ns == UNKNOWN ? UNKNOWN : figure.ns / parts;
    figure.error_ns = figure.error_ns <= 0 ? figure.error_ns : (figure.error_ns + parts - 1) / parts;
    return figure;
}

void estimate_join_figures(struct figure *into, struct figure from)
{
    into->ns += max64(from.ns, 0);
    into->samples += from.samples;
    into->calls += from.calls;
    into->estimated |= from.estimated;
    into->partial |= from.partial;
    into->error_ns = into->partial ? UNKNOWN : into->error_ns + from.error_ns;
}

struct shown estimate_mark(struct figure figure)
{
    struct shown mark = {""};
    double percent = 100 * (double)figure.error_ns / (double)figure.ns;
    if (figure.ns == UNKNOWN)
        return mark;
    if (figure.partial)
        snprintf(mark.text, sizeof mark.text, "or more");
    else if (figure.error_ns > 0 && !(percent < 1000))
        snprintf(mark.text, sizeof mark.text, ">±999%%");
    else if (figure.error_ns > 0)
        snprintf(mark.text, sizeof mark.text, "±%.*f%%", percent < 0.9,
                 percent < 0.9 ? ceil(percent * 10) / 10 : ceil(percent));
    return mark;
}

struct shown estimate_share_mark(double error)
{
    struct shown mark = {"or more"};
    if (!isnan(error))
        snprintf(mark.text, sizeof mark.text, "±%.1f%%", fmin(fmax(ceil(1000 * error), 1) / 10, 100));
    return mark;
}

struct shown estimate_show_share(double share, double error, bool estimated)
{
    struct shown plain = units_share(share), shown = plain;
    if (estimated && isnan(error))
        snprintf(shown.text, sizeof shown.text, "at least %.12s", plain.text);
    else if (estimated)
        snprintf(shown.text, sizeof shown.text, "%.12s %.16s", plain.text, estimate_share_mark(error).text);
    return shown;
}

struct shown estimate_share(struct figure figure, int64_t whole_ns)
{
    return estimate_show_share((double)figure.ns / (double)whole_ns,
                               figure.partial ? NAN : (double)figure.error_ns / (double)whole_ns,
                               figure.estimated || figure.error_ns > 0);
}
