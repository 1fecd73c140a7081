#include "profile/collectives/matching.h"

#include "base/keymap.h"
#include "base/parallel.h"
#include "profile/collectives/offsets.h"
#include "profile/meter.h"
#include "profile/split.h"

struct matching matching_new(const struct profile *profile)
{
    struct matching matching = {profile, must_calloc(profile->processes.count, sizeof(struct turns))};
    matching_each (list, &matching)
        list->process = profile->processes.at[list - matching.lists];
    return matching;
}

static int by_rank_and_time(const void *a, const void *b)
{
    const struct process *x = (*(struct turns *const *)a)->process, *y = (*(struct turns *const *)b)->process;
    int order = compare64(x->info.rank, y->info.rank);
    order = order ? order : x->info.rank == UNKNOWN ? compare64(x->info.pid, y->info.pid) : 0;
    order = order ? order : compare64(x->first_time, y->first_time);
    return order ? order : compare64((int64_t)x->number, (int64_t)y->number);
}

struct grouping {
    struct keymap groups, places;
    struct idmap taken; /* By place: how many have had it. */
};

/* A job that is started again, or attached to twice, may have the same ids. The n-th to hold each place then
 * belong together. */
static size_t group_of(struct grouping *grouping, const struct turns *list,
                       const struct communicator_row *row)
{
    const struct process *process = list->process;
    if (row->id == UNKNOWN)
        return keymap_number(&grouping->groups, (int64_t[]){UNKNOWN, (int64_t)process->number, row->number},
                             3);
    int64_t who = row->rank != UNKNOWN || process->info.rank != UNKNOWN ? UNKNOWN : process->info.pid;
    int64_t key[] = {row->id, row->rank, process->info.rank, who};
    int64_t place = (int64_t)keymap_number(&grouping->places, key, COUNT_OF(key)),
            earlier = max64(idmap_get(&grouping->taken, place), 0);
    idmap_put(&grouping->taken, place, earlier + 1);
    return keymap_number(&grouping->groups, (int64_t[]){row->id, earlier, 0}, 3);
}

static bool has_named_turns(const struct turns *list)
{
    vec_each (run, &list->runs)
        if (run->member == NAMED_MEMBER)
            return true;
    return false;
}

static void seat_members(struct matching *matching, struct grouping *grouping, struct turns *list)
{
    if (has_named_turns(list))
        vec_push(&matching->groups.at[NAMED_GROUP].seats, (struct seat){list, NAMED_MEMBER});
    for (size_t number = NAMED_MEMBER + 1; number < list->members.count; number++) {
        struct turn_member *member = &list->members.at[number];
        member->group = group_of(grouping, list, &member->row);
        if (member->group == matching->groups.count)
            vec_push(&matching->groups, (struct group){member->row.id, UNKNOWN});
        struct group *group = &matching->groups.at[member->group];
        group->ranks = max64(group->ranks, member->row.ranks);
        group->name = group->name ? group->name : member->row.name;
        vec_push(&group->seats, (struct seat){list, (int64_t)number});
    }
}

/* Frameworks number the members of a group in the order of the job's ranks, and launchers start them in that
 * order. */
static void guess_ranks(struct group *group)
{
    if (group->id == UNKNOWN || (group->ranks != UNKNOWN && group->ranks != (int64_t)group->seats.count))
        return;
    vec_each (seat, &group->seats)
        if (seat_rank(*seat) == UNKNOWN)
            seat->list->members.at[seat->member].row.rank = seat - group->seats.at;
}

static void find_groups(struct matching *matching)
{
    struct grouping grouping = {0};
    VEC(struct turns *) order = {0};
    matching_each (list, matching)
        vec_push(&order, list);
    vec_sort(&order, by_rank_and_time);
    keymap_number(&grouping.groups, (int64_t[]){UNKNOWN, UNKNOWN, UNKNOWN}, 3);
    vec_push(&matching->groups, (struct group){UNKNOWN, UNKNOWN});
    vec_each (list, &order)
        seat_members(matching, &grouping, *list);
    vec_each (group, &matching->groups)
        guess_ranks(group);
    vec_free(&order);
    keymap_free(&grouping.groups);
    keymap_free(&grouping.places);
    idmap_free(&grouping.taken);
}

static void add_run(struct matching *matching, struct keymap *numbers, struct turn_run *run)
{
    const struct turn_member *member = &run->list->members.at[run->member];
    struct channel channel = {member->group, UNKNOWN, UNKNOWN, .is_messages = run->direction != UNKNOWN};
    int64_t alone = UNKNOWN;
    if (channel.is_messages) {
        channel.sender = run->direction == COLLECTIVE_SEND ? member->row.rank : run->peer;
        channel.receiver = run->direction == COLLECTIVE_SEND ? run->peer : member->row.rank;
        alone =
            channel.sender == UNKNOWN || channel.receiver == UNKNOWN ? run->list - matching->lists : UNKNOWN;
    }
    int64_t key[] = {(int64_t)channel.group, channel.sender, channel.receiver, alone};
    run->channel = keymap_number(numbers, key, COUNT_OF(key));
    if (run->channel == matching->channels.count)
        vec_push(&matching->channels, channel);
    vec_push(&matching->channels.at[run->channel].runs, run);
}

static int by_position(const void *a, const void *b)
{
    const struct turn_run *x = *(struct turn_run *const *)a, *y = *(struct turn_run *const *)b;
    int order = compare64((int64_t)x->basis, (int64_t)y->basis);
    order = order ? order : compare64(x->position, y->position);
    order = order ? order : compare64(x->list - y->list, 0);
    return order ? order : compare64(x - y, 0);
}

static void place_channel(void *context, UNUSED size_t worker, size_t number)
{
    struct channel *channel = &((struct matching *)context)->channels.at[number];
    offsets_place(channel->runs.at, channel->runs.count);
    vec_sort(&channel->runs, by_position);
}

/* Positions that no rank recorded get no number. */
static void number_collectives(struct matching *matching, struct channel *channel)
{
    int64_t origin = 0, end = 0;
    channel->first = matching->collectives;
    for (size_t i = 0; i < channel->runs.count; i++) {
        const struct turn_run *run = channel->runs.at[i];
        if (!i || run->basis != channel->runs.at[i - 1]->basis || run->position > end) {
            origin = run->position - matching->collectives;
            end = run->position;
        }
        end = max64(end, run->position + (int64_t)run->turns.count);
        matching->collectives = (uint32_t)(end - origin);
        for (size_t index = 0; index < run->turns.count; index++)
            run->list->all.at[run->turns.at[index]].collective =
                (uint32_t)(run->position - origin + (int64_t)index);
    }
    channel->end = matching->collectives;
}

void matching_finish(struct matching *matching)
{
    struct keymap numbers = {0};
    find_groups(matching);
    matching_each (list, matching) {
        matching->left_out += list->left_out;
        vec_each (run, &list->runs)
            add_run(matching, &numbers, run);
    }
    keymap_free(&numbers);
    parallel_for(matching->channels.count, split_workers(matching->profile), place_channel, matching);
    vec_each (channel, &matching->channels)
        number_collectives(matching, channel);
}

struct listing {
    struct matching matching;
    struct collective_finder finder;
    struct turns_options options;
};

static void list_process(void *context, UNUSED size_t worker, size_t number)
{
    struct listing *listing = context;
    const struct profile *profile = listing->matching.profile;
    if (!listing->options.earliest)
        meter_tell(number, profile->processes.count);
    turns_list(&listing->matching.lists[number], &listing->finder, profile->processes.at[number],
               listing->options);
}

struct matching matching_of_all(const struct profile *profile, struct turns_options options)
{
    struct listing listing = {matching_new(profile), named_finder(profile), options};
    if (options.with_loose)
        named_add_loose(&listing.finder);
    if (profile->processes.count && named_finds_any(&listing.finder)) {
        listing.options.most /= profile->processes.count;
        parallel_for(profile->processes.count, split_workers(profile), list_process, &listing);
    }
    named_free_finder(&listing.finder);
    matching_finish(&listing.matching);
    return listing.matching;
}

void matching_free(struct matching *matching)
{
    matching_each (list, matching)
        turns_free(list);
    vec_each (group, &matching->groups)
        vec_free(&group->seats);
    vec_each (channel, &matching->channels)
        vec_free(&channel->runs);
    vec_free(&matching->groups);
    vec_free(&matching->channels);
    free(matching->lists);
    matching->lists = NULL;
}

const struct channel *matching_channel_of(const struct matching *matching, uint32_t collective)
{
    size_t low = 0;
    for (size_t high = matching->channels.count - 1; low < high;) {
        size_t middle = (low + high) / 2;
        if (matching->channels.at[middle].end <= collective)
            low = middle + 1;
        else
            high = middle;
    }
    return &matching->channels.at[low];
}
