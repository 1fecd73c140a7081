#include "analysis/ranks/stretch.h"

#include "base/histogram.h"
#include "profile/gaps.h"

static size_t root_of(size_t *parents, size_t number)
{
    while (parents[number] != number)
        number = parents[number] = parents[parents[number]];
    return number;
}

static void join_circles(struct stretch *stretch)
{
    const struct matching *matching = stretch->waits->matching;
    size_t count = matching->profile->processes.count, *parents = must_calloc(count, sizeof *parents);
    struct idmap numbers = {0};
    for (size_t number = 0; number < count; number++)
        parents[number] = number;
    vec_each (channel, &matching->channels)
        vec_each (run, &channel->runs)
            if (stretch->waits->channels[(*run)->channel].members > 1)
                parents[root_of(parents, (*run)->list->process->number)] =
                    root_of(parents, channel->runs.at[0]->list->process->number);
    for (size_t number = 0; number < count; number++) {
        stretch->circle_of[number] = (int64_t)idmap_number(&numbers, (int64_t)root_of(parents, number));
        if (numbers.count > stretch->circles.count)
            vec_push(&stretch->circles, (struct circle){0, INT64_MAX});
    }
    idmap_free(&numbers);
    free(parents);
}

/* From the end of its first whole collective to that of its last. */
static struct gap span_of(const struct waits *waits, const struct turns *list)
{
    struct gap span = {INT64_MAX, UNKNOWN};
    vec_each (turn, &list->all) {
        if (!waits_are_whole(waits, turn->collective))
            continue;
        span.start = min64(span.start, waits->meetings[turn->collective].first_end);
        span.end = max64(span.end, waits->meetings[turn->collective].first_end);
    }
    return span;
}

static void take_in(struct circle *circle, const struct turns *list, struct gap span)
{
    const struct process *process = list->process;
    circle->from = max64(circle->from, span.start);
    circle->to = min64(circle->to, span.end);
    vec_each (gap, &process->gaps)
        vec_push(&circle->unseen, *gap);
    vec_each (loss, &process->losses)
        if (loss->cause != LOSS_ORIGIN && loss->start >= 0)
            vec_push(&circle->unseen, (struct gap){loss->start, loss->end});
    circle->by_time |= circle->unseen.count || process_was_joined_late(process) || list->left_out;
}

/* A rank that was recorded for less than half as long as the usual one would leave too little of the rest. */
static void bound_circles(struct stretch *stretch)
{
    const struct matching *matching = stretch->waits->matching;
    struct gap *spans = must_calloc(matching->profile->processes.count, sizeof *spans);
    struct histogram *lengths = must_calloc(stretch->circles.count, sizeof *lengths);
    matching_each (list, matching) {
        struct gap span = spans[list->process->number] = span_of(stretch->waits, list);
        if (span.start <= span.end)
            histogram_add(&lengths[stretch->circle_of[list->process->number]], span.end - span.start);
    }
    int64_t *usual = must_calloc(stretch->circles.count, sizeof *usual);
    for (size_t i = 0; i < stretch->circles.count; i++) {
        usual[i] = histogram_quantile(&lengths[i], 0.5);
        histogram_free(&lengths[i]);
    }
    matching_each (list, matching) {
        struct gap span = spans[list->process->number];
        int64_t *circle = &stretch->circle_of[list->process->number];
        if (span.start <= span.end && span.end - span.start >= usual[*circle] / 2)
            take_in(&stretch->circles.at[*circle], list, span);
        else
            *circle = UNKNOWN;
    }
    free(usual);
    free(lengths);
    free(spans);
}

/* Every communicator's first collective waits for start-up. */
static void leave_out_firsts(struct stretch *stretch)
{
    const struct waits *waits = stretch->waits;
    bool *apart = must_calloc(stretch->circles.count, sizeof *apart);
    int64_t *firsts = must_calloc(stretch->circles.count, sizeof *firsts);
    vec_each (channel, &waits->matching->channels) {
        int64_t number = stretch->circle_of[channel->runs.at[0]->list->process->number],
                first = waits->meetings[channel->first].first_end;
        if ((uint64_t)number >= stretch->circles.count)
            continue;
        const struct circle *circle = &stretch->circles.at[number];
        apart[number] |= !waits->channels[channel - waits->matching->channels.at].shares_clock;
        if (waits_are_whole(waits, channel->first) && first - circle->from <= (circle->to - circle->from) / 2)
            firsts[number] = max64(firsts[number], first);
    }
    for (size_t i = 0; i < stretch->circles.count; i++) {
        stretch->circles.at[i].from = max64(stretch->circles.at[i].from, firsts[i]);
        stretch->circles.at[i].has_one_clock = !apart[i];
        stretch->circles.at[i].by_time |= !apart[i];
        gaps_tidy(&stretch->circles.at[i].unseen, 0, INT64_MAX);
    }
    free(firsts);
    free(apart);
}

struct stretch stretch_find(const struct waits *waits)
{
    struct stretch stretch = {waits, must_calloc(waits->matching->profile->processes.count, sizeof(int64_t))};
    vec_reserve(&stretch.circles, 1);
    join_circles(&stretch);
    bound_circles(&stretch);
    leave_out_firsts(&stretch);
    return stretch;
}

void stretch_free(struct stretch *stretch)
{
    vec_each (circle, &stretch->circles)
        vec_free(&circle->unseen);
    vec_free(&stretch->circles);
    free(stretch->circle_of);
}

int64_t stretch_overlap_ns(const struct stretch *stretch, const struct turns *list, const struct turn *turn)
{
    const struct circle *circle = &stretch->circles.at[stretch->circle_of[list->process->number]];
    if (!circle->has_one_clock || stretch->waits->matching->profile->sampled || turn->state != TURN_TIMED)
        return UNKNOWN;
    int64_t from = max64(turn->start, circle->from), to = min64(turn->end, circle->to);
    return from < to ? to - from - gaps_ns(&circle->unseen, from, to) : 0;
}

bool stretch_holds(const struct stretch *stretch, const struct turns *list, const struct turn *turn)
{
    const struct circle *circle = &stretch->circles.at[stretch->circle_of[list->process->number]];
    const struct meeting *meeting = &stretch->waits->meetings[turn->collective];
    int64_t time = meeting->count ? meeting->first_end : turn->issued;
    if (turn->collective == stretch->waits->matching->channels.at[meeting->channel].first)
        return false;
    return !circle->by_time ||
           (time > circle->from && time <= circle->to && !gaps_ns(&circle->unseen, time, time + 1));
}
