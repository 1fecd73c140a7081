/* How long each rank waited in all, and how late it came.
 *
 * Two ranks left their last collective together. If one comes later to the next, and has since waited longer
 * in other groups, then so much of its lateness is not its own: it only passes that on. */
#include "analysis/ranks/job.h"

#include "analysis/ranks/stretch.h"

#define LEAST_COLLECTIVES 3

struct arrivals {
    const struct waits *waits;
    struct stretch stretch;
    /* By collective: how long the first to come had waited elsewhere since the one before; and once more, so
     * that 0 is none. */
    float *first_waited;
    /* By channel, for the rank at hand: what it had waited at its last turn there, and its entry from 1. */
    struct last_seen {
        int64_t waited_ns;
        size_t entry;
    } * channels;
};

static bool counts(const struct arrivals *arrivals, const struct turns *list, const struct turn *turn)
{
    return waits_are_whole(arrivals->waits, turn->collective) &&
           stretch_holds(&arrivals->stretch, list, turn) && turn_ns(list, turn) != UNKNOWN;
}

static void count_lateness(struct arrivals *arrivals, struct rank *rank, const struct turn *turn, int64_t ns,
                           int64_t waited_elsewhere)
{
    const struct meeting *meeting = &arrivals->waits->meetings[turn->collective];
    size_t *entry = &arrivals->channels[meeting->channel].entry;
    if (!*entry) {
        vec_push(&rank->lateness, (struct lateness){meeting->channel});
        *entry = rank->lateness.count;
    }
    struct lateness *lateness = &rank->lateness.at[*entry - 1];
    int64_t late = meeting->most_ns - ns,
            more = waited_elsewhere - real_to_int(arrivals->first_waited[turn->collective] - 1),
            passed = max64(min64(more, late), 0);
    lateness->own_ns += late - passed;
    lateness->passed_ns += passed;
    lateness->collectives++;
    lateness->times_last += ns == meeting->least_ns && ns < meeting->most_ns;
}

/* Once for `first_waited`, and then again for the rank's figures. */
static void follow(struct arrivals *arrivals, struct rank *rank, const struct turns *list, bool again)
{
    const struct turn *end = list->all.at + list->all.count;
    int64_t waited = 0;
    rank->inside_ns = 0;
    vec_each (run, &list->runs)
        arrivals->channels[run->channel] = (struct last_seen){0};
    for (const struct turn *first = list->all.at, *next; first < end; first = next) {
        int64_t wait = 0, inside = 0;
        next = waits_kernel_end(list, first);
        for (const struct turn *turn = first; turn < next; turn++) {
            if (!counts(arrivals, list, turn))
                continue;
            const struct meeting *meeting = &arrivals->waits->meetings[turn->collective];
            int64_t elsewhere = waited - arrivals->channels[meeting->channel].waited_ns,
                    ns = turn_ns(list, turn);
            inside = max64(inside, ns);
            wait = max64(wait, waits_of_turn(arrivals->waits, list, turn));
            if (!again && (ns == meeting->most_ns || !arrivals->first_waited[turn->collective]))
                arrivals->first_waited[turn->collective] = (float)elsewhere + 1;
            if (again &&
                (turn == first || arrivals->waits->meetings[turn[-1].collective].channel != meeting->channel))
                count_lateness(arrivals, rank, turn, ns, elsewhere);
        }
        waited += wait;
        int64_t overlap = stretch_overlap_ns(&arrivals->stretch, list, first);
        rank->has_own_span |= overlap == UNKNOWN && inside;
        rank->inside_ns += overlap == UNKNOWN ? inside : overlap;
        for (const struct turn *turn = first; turn < next; turn++)
            arrivals->channels[arrivals->waits->meetings[turn->collective].channel].waited_ns = waited;
    }
    rank->waited_ns = waited;
}

/* One whose turns were mostly not matched would seem to have waited little. */
static bool can_be_compared(const struct arrivals *arrivals, struct rank *rank, const struct turns *list)
{
    int64_t *by_form = must_calloc(list->forms.count, sizeof *by_form), counted = 0, held = 0, from = UNKNOWN,
            to = UNKNOWN;
    vec_each (turn, &list->all) {
        uint32_t channel = arrivals->waits->meetings[turn->collective].channel;
        if (counts(arrivals, list, turn)) {
            from = counted++ ? from : turn == list->all.at ? turn->issued : turn_moment(turn - 1);
            to = max64(to, turn_moment(turn));
            by_form[turn->form]++;
        }
        rank->turns += turn_ran(turn);
        held += arrivals->waits->channels[channel].members > 1 && turn_ns(list, turn) != UNKNOWN &&
                stretch_holds(&arrivals->stretch, list, turn);
    }
    double variance = 0;
    vec_each (form, &list->forms)
        variance += pow((double)by_form[form - list->forms.at] * (double)max64(form->error_ns, 0), 2);
    free(by_form);
    rank->inside_error_ns = real_to_int(sqrt(variance));
    rank->turns += list->left_out;
    rank->span_ns = max64(to - from, 1);
    return counted >= LEAST_COLLECTIVES && (double)counted >= MATCHING_SHARE * (double)held;
}

/* Messages count only for a rank that has nothing else: the stages of a pipeline are late by design. */
static void sum_up(const struct job *job, struct rank *rank)
{
    rank->has_only_messages = true;
    vec_each (lateness, &rank->lateness)
        rank->has_only_messages &= job->matching.channels.at[lateness->channel].is_messages;
    rank->late_ns = rank->passed_ns = rank->times_last = 0;
    vec_each (lateness, &rank->lateness) {
        if (job->matching.channels.at[lateness->channel].is_messages != rank->has_only_messages)
            continue;
        rank->late_ns += lateness->own_ns;
        rank->passed_ns += lateness->passed_ns;
        rank->times_last += lateness->times_last;
        rank->collectives += lateness->collectives;
    }
}

void job_find_arrivals(struct job *job)
{
    const struct matching *matching = &job->matching;
    struct waits waits = waits_measure(matching);
    struct arrivals arrivals = {&waits, stretch_find(&waits),
                                must_calloc(matching->collectives, sizeof(float)),
                                must_calloc(matching->channels.count, sizeof *arrivals.channels)};
    size_t compared = 0;
    vec_each (rank, &job->ranks) {
        const struct turns *list = &matching->lists[rank->process->number];
        rank->circle = arrivals.stretch.circle_of[rank->process->number];
        if (rank->circle != UNKNOWN && !can_be_compared(&arrivals, rank, list))
            rank->circle = UNKNOWN;
        compared += rank->circle != UNKNOWN;
    }
    job->has_waits = compared > 1;
    for (int again = 0; again <= 1 && job->has_waits; again++)
        vec_each (rank, &job->ranks)
            if (rank->circle != UNKNOWN)
                follow(&arrivals, rank, &matching->lists[rank->process->number], again);
    vec_each (rank, &job->ranks)
        if (job->has_waits && rank->circle != UNKNOWN)
            sum_up(job, rank);
    free(arrivals.first_waited);
    free(arrivals.channels);
    stretch_free(&arrivals.stretch);
    waits_free(&waits);
}
