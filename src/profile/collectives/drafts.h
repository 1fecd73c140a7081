/* Joins a process's collectives with their kernels. For this folder's own use. */
#pragma once

#include "profile/collectives/carriers.h"
#include "profile/collectives/named.h"
#include "profile/scan.h"

struct drafts {
    VEC(struct draft) all; /* In the order issued. */
    bool has_graphs;       /* So sequences count captures, and not what ran. */
};

/* Also fills in the list's members, forms and `last_work`. It may stop after `most`. For `beside`, see
 * turns_options. */
struct drafts drafts_read(struct turns *list, const struct collective_finder *finder, size_t most,
                          const struct scan *beside);
