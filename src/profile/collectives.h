/* Operations that no rank can finish before all have begun, such as an all-reduce. They end on all ranks at
 * nearly the same moment, which tells how clocks differ and who kept the others waiting. */
#pragma once

#include "profile/profile.h"
#include "profile/scan.h"

enum collective_source { COLLECTIVES_KERNELS, COLLECTIVES_MPI };

struct collective {
    int64_t start, end;
};

typedef VEC(struct collective) collective_list;

/* Whether the range with this name is communication of any kind. For kernels, see cuda/peers.h. */
bool collectives_is_mpi(const char *range_name);

struct collective_finder {
    const struct profile *profile;
    enum collective_source source; /* Kernels if any are named, else MPI's ranges. */
    bool *named;                   /* By string id. NULL if the profile has no collectives. */
};

struct collective_finder collectives_finder(const struct profile *profile);
/* Takes the kernel with this symbol for the only collective. */
struct collective_finder collectives_finder_of(const struct profile *profile, int64_t symbol);
void collectives_free_finder(struct collective_finder *finder);

/* The process's first `most`, in order, whatever the filter. None if it was not recorded from its start, or
 * only in samples, since ranks are matched by counting. Several threads may call it. */
collective_list collectives_list(const struct collective_finder *finder, const struct process *process,
                                 size_t most);
/* The same, and does another scan of the process, in one pass if it can. That must ask for the times, names
 * and frames of all kernels and ranges. */
collective_list collectives_list_beside(const struct collective_finder *finder, const struct process *process,
                                        size_t most, const struct scan *other);

/* Whether the n-th of each list waits for the n-th of the other: whether the gap between their ends holds
 * steadier than that between their starts. Work that only keeps the same pace shows no such thing. */
bool collectives_end_together(const struct collective *ours, const struct collective *theirs, size_t count);

/* Of those that ranks have in common, this share must overlap in time for them to count as the same ones. */
#define COLLECTIVES_MATCH_SHARE 0.8
