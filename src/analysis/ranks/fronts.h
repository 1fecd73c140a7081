/* Where each process of a job stands: the oldest collective that it has not finished, and since when. */
#pragma once

#include "profile/collectives/matching.h"

struct front {
    const struct turns *list;
    /* The open turns of the oldest kernel that has not finished; none if these are equal. */
    const struct open_turn *head, *end;
    const struct kernel_row *stuck; /* An unfinished kernel that is older still; or NULL. */
    int64_t since, horizon;         /* From its last progress, to the last that is known of it. */
    bool doubtful;                  /* Its open turns may have finished. */
};

struct fronts {
    const struct matching *matching;
    struct front *all;   /* By process number. */
    int64_t patience_ns; /* No wait in the healthy job came near this. */
};

/* The last moment of which something is known. */
int64_t fronts_horizon(const struct process *process);
struct fronts fronts_find(const struct matching *matching);

static inline struct front *fronts_of(const struct fronts *fronts, const struct turns *list)
{
    return &fronts->all[list->process->number];
}

static inline const struct turn *front_turn(const struct front *front, const struct open_turn *open)
{
    return &front->list->all.at[open->turn];
}

static inline bool front_is_stalled(const struct fronts *fronts, const struct front *front)
{
    return front->horizon - front->since >= fronts->patience_ns;
}

/* A member's part in a collective. */
struct attendance {
    const struct front *front;
    const struct turn *turn; /* NULL if it has none. */
    bool unknown;            /* It has none, and its recording might not show one. */
    bool queued;             /* It has one, behind its head. */
};

typedef VEC(struct attendance) attendances;

/* Lists those that the turn's collective needs. Returns how many more it needs, that were not recorded. */
int64_t fronts_attend(const struct fronts *fronts, const struct turn *turn, attendances *members);
