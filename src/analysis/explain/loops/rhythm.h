/* Which symbols mark a loop. A marker cuts the sequence into rounds; it has a rhythm where each round holds
 * much the same symbols as the next, in whatever order and however often. So shapes and inner loops may vary.
 */
#pragma once

#include "analysis/explain/loops/sequence.h"

#define RHYTHM_LEAST_ROUNDS 2

/* A symbol, or a symbol that is followed by another. */
struct marker {
    uint32_t first, second; /* The second may be NO_INDEX. */
};

/* The sequence unpacked; of a very long one, its start, its middle and its end. */
struct sample {
    const struct sequence *sequence;
    size_t count;
    uint32_t *places;          /* In the sequence. */
    uint32_t *singles, *pairs; /* The markers at each place. A single's number is its symbol's id. */
    int64_t *times, *gpu_ns;   /* When it ran, and the GPU time of all before it. These have one item more. */
    VEC(struct marker) markers;
    uint32_t *starts, *sightings; /* A marker's places are sightings[starts[marker]] and on. */
};

struct rhythm {
    uint32_t marker;
    /* All of the following is about the rounds that are like a neighbour. */
    size_t rounds, covered; /* `covered` counts symbols. */
    size_t first, end;
    size_t typical, length; /* The start of a late round of the median length, and that length. */
    size_t shortest, longest;
    unsigned traits; /* That nearly all have. */
    double
        purity; /* From 0 to 1: they are alike, equally long and whole, and the marker comes nowhere else. */
    double quality; /* For comparing markers of one loop. */
    int64_t ns, gpu_ns;
    int64_t settled_ns;   /* The longest stretch in which no code was loaded, */
    size_t interruptions; /* and how often a load ended such a stretch. */
};

typedef VEC(struct rhythm) rhythms;

void sample_take(struct sample *sample, const struct sequence *sequence);
void sample_free(struct sample *sample);

static inline const uint32_t *sample_sightings(const struct sample *sample, uint32_t marker)
{
    return sample->sightings + sample->starts[marker];
}

static inline size_t sample_count(const struct sample *sample, uint32_t marker)
{
    return sample->starts[marker + 1] - sample->starts[marker];
}

/* How often a marker occurs in [from, to). */
size_t sample_count_within(const struct sample *sample, uint32_t marker, size_t from, size_t to);

static inline unsigned sample_traits(const struct sample *sample, size_t at)
{
    return sample->sequence->symbols.at[sample->singles[at]].traits;
}

/* Those with the fewest rounds first. Of markers that keep the same time, one stands for all. To be freed. */
rhythms rhythms_find(const struct sample *sample);

/* For each marker, in what share of a rhythm's rounds it occurs, and in what share just once. */
struct presence {
    float some, once;
};

/* To be freed. */
struct presence *rhythm_presence(const struct sample *sample, const struct rhythm *rhythm);
