/* Charges time to the user's source lines. */
#pragma once

#include "analysis/explain/steps.h"
#include "base/keymap.h"

/* Time charged to one source line; without stacks, to one function. */
struct blame {
    int64_t frame, subject;
    int64_t ns, count;
    uint32_t call; /* Its worst instance, and when that was. */
    int64_t start, end;
    int64_t sampled; /* The stack that samples show in that instance; or 0. */
};

/* Zero-initialise it. */
struct blames {
    VEC(struct blame) all;
    VEC(uint32_t) number_of_site, number_of_shape; /* Counted from 1. */
    struct keymap places;
    struct idmap ns_by_stack; /* With the line's number in the upper half. Only where there are operators. */
    int64_t ns, count;
};

void blames_add(struct blames *blames, const struct flow *flow, uint32_t call, int64_t start, int64_t end);
/* Charges the host time before a call to the line that samples show in it, or else to the call's. */
void blames_add_gap(struct blames *blames, const struct flow *flow, uint32_t call);
/* Charges so much of a kernel's time to its line, which in a graph is that of its capture. */
void blames_add_work(struct blames *blames, const struct flow *flow, uint32_t work, int64_t ns);
/* Charges a step to the call that took longest, with the host time before it. */
void blames_add_step(struct blames *blames, const struct steps *steps, size_t step);
/* NULL if there are none. */
const struct blame *blames_worst(const struct blames *blames);
/* The operator and the module that have most of a line's time, as string ids; 0 where none has. */
struct culprits {
    int64_t op, module;
};
struct culprits blames_culprits(const struct blames *blames, const struct profile *profile,
                                const struct blame *blame);
void blames_free(struct blames *blames);
