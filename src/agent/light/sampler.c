#include "agent/light/sampler.h"

#include "agent/events/stopwatch.h"

#define BUDGET_PARTS 500    /* Samples get one part in this many of the program's time. */
#define RESERVED_PARTS 4    /* Replays leave them one part in this many of that. */
#define UNSEEN_COST_NS 4000 /* Of a sample: the GPU's pause, and reading the events. */
#define MOST_COST_NS 50000  /* More, and the thread was waiting for something else. */

/* Added to every duration, so that no work is left out. Without debt all is timed. */
#define BASE_NS 5000.0F
#define DEBT_PER_HALVING_NS 400000
#define MOST_HALVINGS 24
#define FLUSH_HALVINGS 4
#define RARITY_NS 8192.0F /* The unit of the next two. */
#define NEW_FAMILY 50000
#define NEW_SHAPE 4000
#define WAYS 4
#define MEMORY_SAMPLES 128

/* Each event takes a place in the driver's queues, which the program's launches may need. */
#define CROWDED_LAPS 128
#define CROWDED_SHARE 16

HOT_DATA struct sampler sampler;
_Alignas(4096) struct stratum sampler_strata[SAMPLER_STRATA];
/* Strata lie in the order in which they came, on few pages. These lead to them by key. */
static _Atomic uint16_t places[2 * SAMPLER_STRATA];
static _Atomic uint64_t added;
static _Atomic int64_t debt_ns, replays_ns;

static void weigh(struct stratum *stratum)
{
    RELAXED_SET(stratum->importance, BASE_NS + RELAXED(stratum->mean_ns) / 2 +
                                         4 * RELAXED(stratum->spread_ns) +
                                         RARITY_NS * (float)RELAXED(stratum->rarity));
}

static _Atomic uint16_t *place_of(uint64_t key, uint64_t way)
{
    return &places[(key % COUNT_OF(places)) ^ way];
}

struct stratum *sampler_find(uint64_t key, int64_t *name)
{
    for (uint64_t way = 0; way < WAYS; way++) {
        struct stratum *stratum = &sampler_strata[RELAXED(*place_of(key, way))];
        if (sampler_matches(stratum, key, name))
            return stratum;
    }
    return NULL;
}

void sampler_expect(uint16_t previous, const struct stratum *stratum)
{
    _Atomic uint16_t *next = sampler_strata[previous].next;
    RELAXED_SET(next[1], RELAXED(next[0]));
    RELAXED_SET(next[0], (uint16_t)(stratum - sampler_strata));
}

/* It takes the place of the oldest of its neighbours. Stratum 0 is none, so that 0 can mean a free place. */
static struct stratum *make_room(uint64_t key)
{
    uint64_t number = 1 + added++ % (SAMPLER_STRATA - 1), best = 0, best_age = 0;
    for (uint64_t way = 0; way < WAYS; way++) {
        uint64_t other = RELAXED(*place_of(key, way));
        uint64_t age = other ? (number - other - 1) % SAMPLER_STRATA : SAMPLER_STRATA;
        if (age > best_age) {
            best = way;
            best_age = age;
        }
    }
    RELAXED_SET(*place_of(key, best), (uint16_t)number);
    return &sampler_strata[number];
}

struct stratum *sampler_add(uint64_t key, int64_t name, int64_t siblings)
{
    struct stratum *stratum = sampler_find(key, &(int64_t){0});
    stratum = stratum ? stratum : make_room(key);
    RELAXED_SET(stratum->mean_ns, 0);
    RELAXED_SET(stratum->spread_ns, 0);
    RELAXED_SET(stratum->samples, 0);
    RELAXED_SET(stratum->trusted, false);
    RELAXED_SET(stratum->rarity, (uint16_t)(siblings ? NEW_SHAPE * INT64_C(8) / (8 + siblings) : NEW_FAMILY));
    weigh(stratum);
    RELAXED_SET(stratum->name, (uint32_t)name);
    RELAXED_SET(stratum->check, key ^ (uint32_t)name);
    return stratum;
}

static void add_debt(int64_t ns)
{
    int64_t debt = min64(max64(RELAXED(debt_ns) + ns, 0), MOST_HALVINGS * DEBT_PER_HALVING_NS);
    RELAXED_SET(debt_ns, debt);
    float part = (float)(debt % DEBT_PER_HALVING_NS) / DEBT_PER_HALVING_NS;
    float quantum = BASE_NS * (float)(1 << debt / DEBT_PER_HALVING_NS) * (1 + part);
    RELAXED_SET(sampler.scale,
                (stopwatch_in_flight() > CROWDED_LAPS ? SAMPLER_DRAWS / CROWDED_SHARE : SAMPLER_DRAWS) /
                    quantum);
}

void sampler_charge(struct stratum *stratum, int64_t host_ns)
{
    RELAXED_SET(stratum->rarity, (uint16_t)(min64(RELAXED(stratum->rarity), NEW_SHAPE) / 4));
    weigh(stratum);
    add_debt(min64(host_ns, MOST_COST_NS) + UNSEEN_COST_NS);
}

void sampler_charge_replay(int64_t host_ns)
{
    atomic_fetch_add_explicit(&replays_ns, min64(host_ns, MOST_COST_NS), memory_order_relaxed);
}

void sampler_charge_poll(int64_t host_ns)
{
    add_debt(min64(host_ns, MOST_COST_NS));
}

void sampler_learn(uint64_t key, int64_t ns)
{
    struct stratum *stratum = sampler_find(key, &(int64_t){0});
    if (!stratum)
        return;
    uint32_t samples = (uint32_t)min64(RELAXED(stratum->samples) + 1, MEMORY_SAMPLES);
    float mean = RELAXED(stratum->mean_ns), spread = RELAXED(stratum->spread_ns), off = (float)ns - mean;
    RELAXED_SET(stratum->samples, (uint8_t)samples);
    RELAXED_SET(stratum->mean_ns, mean + off / (float)samples);
    if (samples > 1)
        RELAXED_SET(stratum->spread_ns, spread + ((off < 0 ? -off : off) - spread) / (float)samples);
    weigh(stratum);
}

void sampler_earn(int64_t ns)
{
    int64_t budget = ns / BUDGET_PARTS;
    add_debt(-max64(budget - atomic_exchange(&replays_ns, 0), budget / RESERVED_PARTS));
}

bool sampler_is_flush(void)
{
    return RELAXED(debt_ns) < FLUSH_HALVINGS * DEBT_PER_HALVING_NS;
}

void sampler_forget(void)
{
    sampler.salt += UINT64_C(0xd1342543de82ef95);
}

void sampler_reset(void)
{
    sampler_forget();
    for (size_t i = 0; i < COUNT_OF(places); i++)
        if (RELAXED(places[i]))
            RELAXED_SET(places[i], 0);
    added = 0;
    RELAXED_SET(debt_ns, 0);
    sampler_earn(0);
}
