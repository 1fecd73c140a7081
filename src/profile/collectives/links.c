/* All ranks leave an all-reduce together, so the offset is the median difference between the ends. The error
 * is the spread of those differences, which includes any drift, plus the shortest time that a rank spent in
 * one, since that is how far apart its ends can really be.
 *
 * A message only cannot arrive before it is sent. That bounds the offset on one side, and a message that goes
 * the other way bounds it on the other. */
#include "profile/collectives/links.h"

#include "base/histogram.h"
#include "base/keymap.h"

#define LEAST_COLLECTIVES 5
#define LEAST_MATCHED 2 /* Where their rows say that they are the same. */
#define PROVING_COLLECTIVES 128
#define STEADIER_BY 1.5

struct pair {
    struct gap ours, theirs;
    uint32_t collective;
};

struct bounds {
    int64_t host, other, least, most, messages;
};

struct measuring {
    clock_links links;
    VEC(struct pair) pairs;
    VEC(int64_t) offsets;
    struct keymap bound_numbers;
    VEC(struct bounds) bounds;
};

static int64_t host_of(const struct turn_run *run)
{
    return run->list->process->info.host;
}

static void list_pairs(struct measuring *measuring, const struct turn_run *ours,
                       const struct turn_run *theirs)
{
    measuring->pairs.count = 0;
    for (size_t i = 0; i < ours->turns.count; i++) {
        const struct turn *a = run_turn(ours, i), *b = run_find(theirs, a->collective);
        int64_t operation = turn_form(ours->list, a)->operation;
        if (b && a->state == TURN_TIMED && b->state == TURN_TIMED &&
            (operation_ends_together(operation) || operation_is_message(operation)))
            vec_push(&measuring->pairs, (struct pair){{a->start, a->end}, {b->start, b->end}, a->collective});
    }
}

/* When the host's last rank came to it, so that what is left is not a wait for a neighbour. */
static int64_t host_start(const struct channel *channel, int64_t host, uint32_t collective, struct gap own)
{
    vec_each (run, &channel->runs) {
        const struct turn *turn = host_of(*run) == host ? run_find(*run, collective) : NULL;
        if (turn && turn->start > own.start && turn->start <= own.end)
            own.start = turn->start;
    }
    return own.start;
}

/* The stages of a pipeline run collectives of their own at the same pace, one stage after the other, which by
 * their names alone looks just like an offset. So they must be seen to wait for each other: the gap between
 * their ends must hold steadier than that between their starts. */
static bool wait_for_each_other(struct measuring *measuring, const struct channel *channel,
                                const struct clock_link *link)
{
    struct histogram starts = {0}, ends = {0};
    for (size_t i = 0; i < measuring->pairs.count && i < PROVING_COLLECTIVES; i++) {
        struct pair *pair = &measuring->pairs.at[i];
        pair->ours.start = host_start(channel, link->host, pair->collective, pair->ours);
        pair->theirs.start = host_start(channel, link->other, pair->collective, pair->theirs);
        if (!i)
            continue;
        histogram_add(&starts, llabs((pair->ours.start - pair->theirs.start) -
                                     (pair[-1].ours.start - pair[-1].theirs.start)));
        histogram_add(&ends,
                      llabs((pair->ours.end - pair->theirs.end) - (pair[-1].ours.end - pair[-1].theirs.end)));
    }
    bool waits =
        (double)histogram_quantile(&starts, 0.5) > STEADIER_BY * (double)histogram_quantile(&ends, 0.5);
    histogram_free(&starts);
    histogram_free(&ends);
    return waits;
}

static int64_t median_offset(struct measuring *measuring)
{
    measuring->offsets.count = 0;
    vec_each (pair, &measuring->pairs)
        vec_push(&measuring->offsets, pair->ours.end - pair->theirs.end);
    vec_sort(&measuring->offsets, compare_int64s);
    return measuring->offsets.count ? measuring->offsets.at[measuring->offsets.count / 2] : 0;
}

/* UNKNOWN if, even with the offset, they are not the same collectives. */
static int64_t error_of(const struct measuring *measuring, int64_t offset)
{
    struct histogram misses = {0}, shortest = {0};
    vec_each (pair, &measuring->pairs) {
        int64_t miss = pair->ours.end - pair->theirs.end - offset, own = pair->ours.end - pair->ours.start,
                other = pair->theirs.end - pair->theirs.start;
        histogram_add(&misses, llabs(miss));
        if (miss <= own && -miss <= other)
            histogram_add(&shortest, min64(own, other));
    }
    int64_t error = UNKNOWN;
    if ((double)shortest.count >= MATCHING_SHARE * (double)measuring->pairs.count)
        error = histogram_quantile(&misses, 0.95) + shortest.least;
    histogram_free(&misses);
    histogram_free(&shortest);
    return error;
}

static void link_by_collectives(struct measuring *measuring, const struct channel *channel,
                                struct clock_link link)
{
    if (measuring->pairs.count < (channel->group == NAMED_GROUP ? LEAST_COLLECTIVES : LEAST_MATCHED) ||
        (channel->group == NAMED_GROUP && !wait_for_each_other(measuring, channel, &link)))
        return;
    link.ahead = median_offset(measuring);
    link.error = error_of(measuring, link.ahead);
    if (link.error != UNKNOWN)
        vec_push(&measuring->links, link);
}

static void bound_by_messages(struct measuring *measuring, struct clock_link link, bool receives)
{
    bool swapped = link.host > link.other;
    int64_t key[] = {min64(link.host, link.other), max64(link.host, link.other)};
    size_t number = keymap_number(&measuring->bound_numbers, key, COUNT_OF(key));
    if (number == measuring->bounds.count)
        vec_push(&measuring->bounds, (struct bounds){key[0], key[1], INT64_MIN, INT64_MAX});
    struct bounds *bounds = &measuring->bounds.at[number];
    vec_each (pair, &measuring->pairs) {
        int64_t travel = receives ? pair->ours.end - pair->theirs.start : pair->theirs.end - pair->ours.start;
        if (receives != swapped)
            bounds->most = min64(bounds->most, travel);
        else
            bounds->least = max64(bounds->least, -travel);
        bounds->messages++;
    }
}

static bool is_better(const struct turn_run *run, const struct turn_run *than)
{
    return run->turns.count > than->turns.count;
}

/* Each host's longest run is measured against the longest of the lowest rank. */
static void measure_channel(struct measuring *measuring, const struct channel *channel)
{
    struct idmap hosts = {0};
    VEC(const struct turn_run *) best = {0};
    const struct turn_run *hub = NULL;
    vec_each (each, &channel->runs) {
        const struct turn_run *run = *each;
        if (run->guessed)
            continue;
        size_t number = idmap_number(&hosts, host_of(run));
        if (number >= best.count)
            vec_push(&best, run);
        else if (is_better(run, best.at[number]))
            best.at[number] = run;
    }
    vec_each (run, &best)
        if (!hub || (uint64_t)(*run)->list->process->info.rank < (uint64_t)hub->list->process->info.rank)
            hub = *run;
    vec_each (run, &best) {
        if (!hub || *run == hub)
            continue;
        struct clock_link link = {host_of(*run), host_of(hub)};
        list_pairs(measuring, *run, hub);
        if (channel->is_messages)
            bound_by_messages(measuring, link, (*run)->direction == COLLECTIVE_RECEIVE);
        else
            link_by_collectives(measuring, channel, link);
    }
    idmap_free(&hosts);
    vec_free(&best);
}

clock_links links_measure(const struct matching *matching)
{
    struct measuring measuring = {0};
    vec_each (channel, &matching->channels)
        measure_channel(&measuring, channel);
    /* With drift the bounds can cross. */
    vec_each (bounds, &measuring.bounds)
        if (bounds->messages >= LEAST_COLLECTIVES && bounds->least != INT64_MIN && bounds->most != INT64_MAX)
            vec_push(&measuring.links,
                     (struct clock_link){bounds->host, bounds->other, bounds->least / 2 + bounds->most / 2,
                                         llabs(bounds->most / 2 - bounds->least / 2) + 1});
    vec_free(&measuring.pairs);
    vec_free(&measuring.offsets);
    vec_free(&measuring.bounds);
    keymap_free(&measuring.bound_numbers);
    return measuring.links;
}
