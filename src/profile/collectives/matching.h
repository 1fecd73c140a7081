/* Which turns of a job's processes belong to one collective, by communicator and sequence.
 *
 * Collectives that are known only by name count as those of one communicator of all ranks, if their times
 * bear that out. */
#pragma once

#include "profile/collectives/turns.h"

#define MATCHING_MOST_TURNS (6 << 20) /* Of all processes together. */
/* Of those known by name, this share must overlap in time on all ranks for them to count as the same ones. */
#define MATCHING_SHARE 0.8

struct seat {
    struct turns *list;
    int64_t member;
};

/* A communicator. */
struct group {
    int64_t id, ranks, name; /* Each may be UNKNOWN, and the name 0. */
    VEC(struct seat) seats;  /* Its recorded members, in the order of the job's ranks. */
};
#define NAMED_GROUP 0

/* The collectives of one group, or the messages from one of its members to another. */
struct channel {
    size_t group;
    int64_t sender, receiver;    /* Ranks in the group; both UNKNOWN for collectives. */
    VEC(struct turn_run *) runs; /* By their first collectives. */
    uint32_t first, end;         /* Its collectives' numbers. */
    bool is_messages;
};

struct matching {
    const struct profile *profile;
    struct turns *lists; /* By process number. Those that were not listed are empty. */
    VEC(struct group) groups;
    VEC(struct channel) channels;
    uint32_t collectives;
    int64_t left_out; /* Turns. */
};

struct matching matching_new(const struct profile *profile);
/* Fill in some of the lists with turns_list, and then call this. */
void matching_finish(struct matching *matching);
/* All three steps, for every process whatever the filter. `options.most` is for all of them together. */
struct matching matching_of_all(const struct profile *profile, struct turns_options options);
void matching_free(struct matching *matching);

static inline struct turns *matching_end(const struct matching *matching)
{
    return matching->lists + (matching->lists ? matching->profile->processes.count : 0);
}

#define matching_each(list, matching) \
    for (struct turns *list = (matching)->lists; list != matching_end(matching); list++) /* NOLINT */

static inline int64_t seat_rank(struct seat seat)
{
    return seat.list->members.at[seat.member].row.rank;
}

const struct channel *matching_channel_of(const struct matching *matching, uint32_t collective);
