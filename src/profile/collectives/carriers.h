/* Which kernel carried each call of a process. For this folder's own use. */
#pragma once

#include "profile/collectives/turn.h"

/* A turn, with what is needed to put it in its place. */
struct draft {
    struct turn turn;
    int64_t correlation;
    int64_t order[3]; /* Those of one kernel differ only in the last. */
    int64_t sequence, ordinal;
    double weight;
    int64_t node; /* Of a graph's kernel. */
};

/* A carrier, with what became of its kernel. */
struct ride {
    struct carrier_row row;
    int64_t earlier; /* Of the same batch; or UNKNOWN. */
    struct draft ran;
};

/* Zero-initialise it. */
struct carriers {
    VEC(struct ride) rides;
    struct idmap by_batch, by_correlation;
};

void carriers_add(struct carriers *carriers, const struct carrier_row *row);
/* Its `kind` is UNKNOWN if the call has no carrier. */
struct ride carriers_of_call(const struct carriers *carriers, const struct collective_row *call);
void carriers_free(struct carriers *carriers);
