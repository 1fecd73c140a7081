/* Cuts the whole sequence into the steps of one loop, each beginning where the program's own does. */
#pragma once

#include "analysis/explain/loops/rhythm.h"

/* Places in the sequence: the start of each step, and then the end of the last. */
typedef VEC(uint32_t) cuts;

/* What a loop's steps have in common. */
struct pattern {
    const struct rhythm *rhythm;
    struct presence *presence; /* By marker. Owned. */
    size_t core;               /* How many symbols nearly every step has. */
    struct marker marker;      /* A step begins `shift` places after, or before, the first symbol of this. */
    int64_t shift;
    int64_t range; /* The frame of a range that begins with each step, or 0. */
};

/* seam.c */
struct pattern pattern_learn(const struct sample *sample, const struct rhythm *rhythm);

#define PATTERN_CORE 0.8

/* Empty if fewer than three steps remain. Other work between two steps goes with the earlier. To be freed. */
cuts cut_main(const struct sequence *sequence, const struct pattern *pattern);
/* Adds the starts of the steps that fill [from, to). What leads up to the first goes with it. */
void cut_inner(cuts *starts, const struct sequence *sequence, const struct pattern *pattern, size_t from,
               size_t to);
/* Whether a step has much work that steps usually lack, such as validation. */
bool cut_is_mixed(const struct sequence *sequence, const struct pattern *pattern, size_t from, size_t to);
