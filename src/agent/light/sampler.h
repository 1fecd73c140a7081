/* Chooses which work is timed.
 *
 * Work is sorted into strata: a kernel with one shape, or copies of one direction and size. Each launch is
 * picked at random, with a chance that is its stratum's importance times one scale. Importance follows the
 * work's duration and its spread, and is higher until a few samples are in. The scale falls as timing spends
 * more than its share of the program's time, and rises as it spends less. The table is fixed: a stratum that
 * is pushed out starts again. */
#pragma once

#include "agent/light/relaxed.h"
#include "base/base.h"

#define SAMPLER_STRATA 8192
#define SAMPLER_DRAWS 0x1p48F /* How many values a random draw has. `scale` counts in those. */

/* Threads share these without a lock. `check` is key ^ name, so a reader that meets half of an update sees a
 * miss; the other members only steer the choice. */
struct stratum {
    _Atomic uint64_t check;
    _Atomic uint32_t name; /* A string id, or 0. */
    _Atomic float importance;
    _Atomic float mean_ns, spread_ns;
    _Atomic uint16_t next[2]; /* The last two that a thread has launched after it. */
    _Atomic uint16_t rarity;
    _Atomic uint8_t samples;
    _Atomic bool trusted; /* See queues.h. */
};

struct sampler {
    _Atomic float scale;
    _Atomic uint64_t salt;
};
extern struct sampler sampler;
extern struct stratum sampler_strata[SAMPLER_STRATA];

static inline uint64_t sampler_key(uint64_t family, uint64_t shape)
{
    uint64_t key = (family ^ RELAXED(sampler.salt)) * UINT64_C(0x9e3779b97f4a7c15);
    key = (key ^ key >> 29 ^ shape) * UINT64_C(0xbf58476d1ce4e5b9);
    return key ^ key >> 32;
}

static inline bool sampler_matches(const struct stratum *stratum, uint64_t key, int64_t *name)
{
    *name = RELAXED(stratum->name);
    return (RELAXED(stratum->check) ^ (uint64_t)*name) == key;
}

/* NULL if there is none. */
struct stratum *sampler_find(uint64_t key, int64_t *name);

/* A framework pushes a stratum out of the caches before its next launch, and fetching it would cost as much
 * as all the rest. But programs repeat themselves, so it has been fetched since the launch of `previous`. */
static inline struct stratum *sampler_find_next(uint16_t previous, uint64_t key, int64_t *name)
{
    for (size_t i = 0; i < COUNT_OF(sampler_strata->next); i++) {
        struct stratum *expected = &sampler_strata[RELAXED(sampler_strata[previous].next[i])];
        if (sampler_matches(expected, key, name))
            return expected;
    }
    return NULL;
}

/* For one that sampler_find_next did not find. */
void sampler_expect(uint16_t previous, const struct stratum *stratum);

/* Returns what is `previous` for the thread's next launch. */
static inline uint16_t sampler_look_ahead(const struct stratum *stratum)
{
    for (size_t i = 0; i < COUNT_OF(stratum->next); i++)
        __builtin_prefetch(&sampler_strata[RELAXED(stratum->next[i])]);
    return (uint16_t)(stratum - sampler_strata);
}

/* `siblings` is how many strata its family has had before. */
struct stratum *sampler_add(uint64_t key, int64_t name, int64_t siblings);

/* The chance with which it was picked, or 0. `random` is the thread's own state. */
static inline float sampler_pick(const struct stratum *stratum, uint64_t *random)
{
    float limit = RELAXED(stratum->importance) * RELAXED(sampler.scale);
    *random = *random * UINT64_C(6364136223846793005) + UINT64_C(1442695040888963407);
    return (float)(int64_t)(*random >> 16) < limit ? limit / SAMPLER_DRAWS : 0;
}

/* A sample was taken, and kept the calling thread so long. */
void sampler_charge(struct stratum *stratum, int64_t host_ns);
/* The same for a graph's replay. These are all timed, and leave a part of the budget to the others. */
void sampler_charge_replay(int64_t host_ns);
/* And for reading samples on one of the program's threads. */
void sampler_charge_poll(int64_t host_ns);
void sampler_learn(uint64_t key, int64_t ns);
/* The program has been at work for so long. */
void sampler_earn(int64_t ns);
/* Whether the budget has room for more than the samples. */
bool sampler_is_flush(void);

/* Call when handles or string ids may have come to mean something else. */
void sampler_forget(void);
void sampler_reset(void);
