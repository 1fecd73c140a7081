/* The other ranks' kernels in the collectives that one kernel carries. */
#pragma once

#include "analysis/ranks/waits.h"

struct meetings {
    struct matching matching;
    struct waits waits;
};

/* Whether a kernel may have any. Finding out more costs a scan of the whole profile. */
bool meetings_may_include(const struct profile *profile, const struct process *process,
                          const struct kernel_row *kernel);
/* It must stay where it is. Any number of threads may then read it. */
void meetings_find(struct meetings *meetings, const struct profile *profile);
void meetings_free(struct meetings *meetings);

struct visitor {
    const struct turns *list;
    const struct turn *turn;
};

typedef VEC(struct visitor) visitor_list;

/* The first turn of that kernel, or NULL. waits_kernel_end gives the rest. */
const struct turn *meetings_turn_of(const struct meetings *meetings, const struct process *process,
                                    const struct kernel_row *kernel);
/* Appends the timed turns of a collective, its own among them; none if it has no match. */
void meetings_list(const struct meetings *meetings, const struct turn *turn, visitor_list *visitors);
