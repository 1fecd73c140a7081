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
#define SAMPLER_WAYS 4

/* Threads share these without a lock. `check` is key ^ name, so a reader that meets half of an update sees a
 * miss; the other members only steer the choice. */
struct stratum {
    _Atomic uint64_t check;
    _Atomic uint32_t name; /* A string id, or 0. */
    _Atomic float importance;
    _Atomic float mean_ns, spread_ns, rarity_ns;
    _Atomic uint16_t samples;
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

/* NULL if there is none. */
static inline struct stratum *sampler_find(uint64_t key, int64_t *name)
{
    for (uint64_t way = 0; way < SAMPLER_WAYS; way++) {
        struct stratum *stratum = &sampler_strata[(key % SAMPLER_STRATA) ^ way];
        *name = RELAXED(stratum->name);
        if ((RELAXED(stratum->check) ^ (uint64_t)*name) == key)
            return stratum;
    }
    return NULL;
}

/* `siblings` is how many strata its family has had before. */
struct stratum *sampler_add(uint64_t key, int64_t name, int64_t siblings);

/* The chance with which it was picked, or 0. `random` is the thread's own state. */
static inline float sampler_pick(const struct stratum *stratum, uint64_t *random)
{
    float chance = RELAXED(stratum->importance) * RELAXED(sampler.scale);
    *random = *random * UINT64_C(6364136223846793005) + UINT64_C(1442695040888963407);
    return (float)(int64_t)(*random >> 16) * 0x1p-48F < chance ? chance : 0;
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
