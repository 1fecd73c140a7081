/* What a step on the timeline is called. */
#pragma once

#include "timeline/layout.h"

/* The value in a step's tag. */
union step_name {
    int64_t value;
    struct {
        uint64_t number : 32; /* 0 if it is not known. */
        uint64_t state : 2, mixed : 1, kind : 2, process : 20;
    };
};
_Static_assert(LOOP_KINDS == 4, "a step's kind has two bits");

struct step_title {
    struct label label; /* Such as "Step 21, slow". */
    const char *state;  /* "warm_up", "steady" or "slow". */
};

/* Of a tag of the kind STEP_EVENT, given the loop of each process. */
struct step_title step_name_title(const struct loop *loops, size_t count, int64_t tag);
