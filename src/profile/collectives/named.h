/* Collectives that have no rows, and are known only by the name of a kernel or of an MPI call. Of those, only
 * the ones count that no rank can finish before all have begun, such as an all-reduce. */
#pragma once

#include "profile/profile.h"

enum collective_source { COLLECTIVES_KERNELS, COLLECTIVES_MPI };

/* Whether the range with this name is communication of any kind. For kernels, see cuda/peers.h. */
bool named_is_mpi(const char *range_name);

struct collective_finder {
    const struct profile *profile;
    enum collective_source source; /* MPI's ranges if no collective runs on a GPU. */
    bool *named;                   /* By string id. NULL if no name is a collective's. */
    bool *loose;   /* Likewise, other kernels that communicate; or NULL. They are listed, and not matched. */
    bool has_rows; /* Some process recorded its collectives. */
};

struct collective_finder named_finder(const struct profile *profile);
/* Takes the kernel with this symbol for the only collective without rows. */
struct collective_finder named_finder_of(const struct profile *profile, int64_t symbol);
/* Sets `loose`, unless the collectives are MPI's. */
void named_add_loose(struct collective_finder *finder);
void named_free_finder(struct collective_finder *finder);

static inline bool named_finds_any(const struct collective_finder *finder)
{
    return finder->named || finder->loose || finder->has_rows;
}
