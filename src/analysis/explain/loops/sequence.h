/* What a process asked of the GPU, as a sequence of symbols in which its loops show as repeats. */
#pragma once

#include "analysis/explain/flow.h"

enum symbol_trait {
    SYMBOL_KERNEL = 1, /* Or a graph. */
    SYMBOL_MATRIX = 2, /* A product, a convolution or attention. */
    SYMBOL_OPTIMIZER = 4,
    SYMBOL_GRAPH = 8,
    SYMBOL_UPLOAD = 16,
    SYMBOL_DOWNLOAD = 32,
    SYMBOL_WAIT = 64,
    SYMBOL_RANGE = 128,      /* The start of one. */
    SYMBOL_STEP_RANGE = 256, /* The program calls it a step, an iteration or a batch. */
    SYMBOL_TUNING = 512,     /* An autotuner's. These are left out. */
};

/* One kernel, copy, graph or wait from one place, whatever its size or stream; or one range, whatever its
 * number. */
struct symbol {
    unsigned traits;
    int64_t range; /* The frame of the first, if it is one. */
};

struct sequence {
    const struct flow *flow;
    VEC(struct symbol) symbols;
    struct packed ids;
    struct packed calls; /* For a range, the next call. In a recording without calls, the work. */
    size_t count;
    bool has_calls;
    VEC(uint32_t) loads; /* The places just before which code was compiled, tuned or loaded. In order. */
};

void sequence_spell(struct sequence *sequence, const struct flow *flow);
void sequence_free(struct sequence *sequence);
/* How many of some places, which are in order, come before another. */
size_t places_before(const uint32_t *places, size_t count, size_t place);
/* How many of `loads` lie in [from, to). */
size_t sequence_loads(const struct sequence *sequence, size_t from, size_t to);

static inline uint32_t sequence_id(const struct sequence *sequence, size_t at)
{
    return (uint32_t)packed_known(&sequence->ids, at);
}

static inline unsigned sequence_traits(const struct sequence *sequence, size_t at)
{
    return sequence->symbols.at[sequence_id(sequence, at)].traits;
}

static inline uint32_t sequence_call(const struct sequence *sequence, size_t at)
{
    return sequence->has_calls ? flow_get_link(&sequence->calls, (uint32_t)at) : NO_INDEX;
}

/* Its first work, or NO_INDEX. */
static inline uint32_t sequence_work(const struct sequence *sequence, size_t at)
{
    uint32_t index = flow_get_link(&sequence->calls, (uint32_t)at);
    if (sequence_traits(sequence, at) & SYMBOL_RANGE)
        return NO_INDEX;
    return sequence->has_calls ? flow_call(sequence->flow, index).work : index;
}
