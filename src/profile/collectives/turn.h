/* A turn is one rank's part in one collective, or one end of a message. */
#pragma once

#include "profile/profile.h"

/* No shorter wait is called a hang. */
#define HANG_LEAST_NS (3 * NS_PER_S)

enum turn_state {
    TURN_TIMED,
    TURN_UNTIMED,    /* It ran, and has no times. */
    TURN_EMPTY,      /* Its call returned without a kernel. */
    TURN_DOUBTFUL,   /* It was only counted, and no mark shows that its stream has passed it. */
    TURN_UNFINISHED, /* Or it ended only when the program gave up; it then has times. */
    TURN_UNLAUNCHED, /* Its call has not returned. */
};

struct turn {
    int64_t issued;      /* When its call began; failing that, the nearest time that is known. */
    int64_t start, end;  /* Of its kernel; or UNKNOWN. */
    uint32_t collective; /* The same for all turns of one, once they are matched. */
    uint32_t form : 27, state : 3;
    uint32_t joined : 1, grouped : 1; /* It shares its kernel: with the turn before; with any other. */
};

/* What the turns from one place in the program share. */
struct turn_form {
    int64_t member;
    int64_t operation, bytes, datatype, reduction, peer; /* All UNKNOWN for one that is known by its name. */
    int64_t name;                                        /* Of such a one. */
    int64_t thread, range, stack, context, stream;
    /* Where only a sample was timed, what stands for each; else, and without samples, UNKNOWN. */
    int64_t mean_ns, error_ns;
};
#define FORM_KEY_LENGTH (offsetof(struct turn_form, mean_ns) / sizeof(int64_t))

/* A process's place in a communicator. The first stands for all collectives whose communicator is unknown. */
struct turn_member {
    struct communicator_row row;
    size_t group; /* Once matched. */
};
#define NAMED_MEMBER 0

/* Turns that follow each other without a break, on one communicator; for messages, in one direction. */
struct turn_run {
    VEC(uint32_t) turns;
    int64_t member;
    int64_t direction, peer; /* COLLECTIVE_SEND or COLLECTIVE_RECEIVE; both UNKNOWN for collectives. */
    int64_t first;           /* The first one's number in the communicator's sequence; or UNKNOWN. */
    /* The rest is set by matching. */
    const struct turns *list;
    size_t channel;
    int64_t position; /* Of the first one. */
    size_t basis;     /* Positions can be compared where this is the same. */
    bool guessed;     /* Only the hosts' own clocks say that the position is right. */
};

/* A turn that is not known to have finished. */
struct open_turn {
    uint32_t turn, run;
    int64_t correlation, node;
    int64_t after; /* The correlation of the last turn that finished on its stream; or UNKNOWN. */
};

/* One process's, in the order issued. */
struct turns {
    const struct process *process;
    VEC(struct turn) all;
    VEC(struct turn_form) forms;
    VEC(struct turn_member) members;
    VEC(struct turn_run) runs;
    VEC(struct open_turn) open;
    int64_t left_out;         /* Beyond the limit. */
    int64_t last_correlation; /* Of the last turn that finished; or UNKNOWN. */
    int64_t last_work;        /* When its last timed kernel ended; or UNKNOWN. */
    int64_t given_up;         /* When the program gave up waiting; or UNKNOWN. */
};

static inline const struct turn_form *turn_form(const struct turns *list, const struct turn *turn)
{
    return &list->forms.at[turn->form];
}

static inline bool turn_is_open(const struct turn *turn)
{
    return turn->state >= TURN_DOUBTFUL;
}

/* Whether it ran, as far as is known. */
static inline bool turn_ran(const struct turn *turn)
{
    return turn->state == TURN_TIMED || turn->state == TURN_UNTIMED || turn->state == TURN_DOUBTFUL;
}

static inline int64_t turn_moment(const struct turn *turn)
{
    return turn->state == TURN_TIMED ? turn->end : turn->issued;
}

/* Its kernel's time, or an estimate of it; or UNKNOWN. */
static inline int64_t turn_ns(const struct turns *list, const struct turn *turn)
{
    if (!turn_ran(turn))
        return UNKNOWN;
    return turn->state == TURN_TIMED && turn_form(list, turn)->mean_ns == UNKNOWN
               ? turn->end - turn->start
               : turn_form(list, turn)->mean_ns;
}

static inline bool operation_is_message(int64_t operation)
{
    return operation == COLLECTIVE_SEND || operation == COLLECTIVE_RECEIVE;
}

/* Whether no rank can finish it before all have begun. */
static inline bool operation_ends_together(int64_t operation)
{
    return operation <= COLLECTIVE_ALL_TO_ALL;
}

/* The shares of an all-to-all may differ, and so may the types of data that is only moved. */
static inline bool forms_agree(const struct turn_form *a, const struct turn_form *b)
{
#define MAY_BE_EQUAL(column) (a->column == b->column || a->column == UNKNOWN || b->column == UNKNOWN)
    if (operation_is_message(a->operation))
        return MAY_BE_EQUAL(bytes);
    bool reduces = a->reduction != UNKNOWN && b->reduction != UNKNOWN;
    return MAY_BE_EQUAL(operation) && (MAY_BE_EQUAL(bytes) || a->operation == COLLECTIVE_ALL_TO_ALL) &&
           MAY_BE_EQUAL(peer) && (!reduces || (MAY_BE_EQUAL(datatype) && MAY_BE_EQUAL(reduction)));
#undef MAY_BE_EQUAL
}

static inline const struct turn *run_turn(const struct turn_run *run, size_t index)
{
    return &run->list->all.at[run->turns.at[index]];
}

/* Its turn in this collective; NULL if it has none. */
static inline const struct turn *run_find(const struct turn_run *run, uint32_t collective)
{
    uint32_t index = collective - run_turn(run, 0)->collective;
    return index < run->turns.count ? run_turn(run, index) : NULL;
}

/* Whether the times of two processes can be compared. */
static inline bool clock_is_shared(const struct process *a, const struct process *b)
{
    return a->info.host == b->info.host || (a->clock_error != UNKNOWN && b->clock_error != UNKNOWN);
}
