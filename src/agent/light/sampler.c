#include "agent/light/sampler.h"

#include "agent/events/stopwatch.h"

#define BUDGET_PARTS 500    /* Samples get one part in this many of the program's time. */
#define RESERVED_PARTS 4    /* Replays leave them one part in this many of that. */
#define UNSEEN_COST_NS 4000 /* Of a sample: the GPU's pause, and reading the events. */
#define MOST_COST_NS 50000  /* More, and the thread was waiting for something else. */

#define BASE_NS \
    5000.0F /* Added to every duration, so that no work is left out. Without debt all is timed. \
             */
#define DEBT_PER_HALVING_NS 400000
#define MOST_HALVINGS 24
#define FLUSH_HALVINGS 4
#define NEW_FAMILY_NS 4e8F
#define NEW_SHAPE_NS 3e7F
#define MEMORY_SAMPLES 128

/* Each event takes a place in the driver's queues, which the program's launches may need. */
#define CROWDED_LAPS 128
#define CROWDED_SHARE 16

HOT_DATA struct sampler sampler;
_Alignas(4096) struct stratum sampler_strata[SAMPLER_STRATA];
static _Atomic int64_t debt_ns, replays_ns;

static void weigh(struct stratum *stratum)
{
    RELAXED_SET(stratum->importance, BASE_NS + RELAXED(stratum->mean_ns) / 2 +
                                         4 * RELAXED(stratum->spread_ns) + RELAXED(stratum->rarity_ns));
}

struct stratum *sampler_add(uint64_t key, int64_t name, int64_t siblings)
{
    static _Atomic uint64_t turn;
    uint64_t home = key % SAMPLER_STRATA;
    struct stratum *stratum = &sampler_strata[home ^ turn++ % SAMPLER_WAYS];
    for (uint64_t way = SAMPLER_WAYS; way-- > 0;)
        if (!RELAXED(sampler_strata[home ^ way].check))
            stratum = &sampler_strata[home ^ way];
    RELAXED_SET(stratum->mean_ns, 0);
    RELAXED_SET(stratum->spread_ns, 0);
    RELAXED_SET(stratum->samples, 0);
    RELAXED_SET(stratum->trusted, false);
    RELAXED_SET(stratum->rarity_ns, siblings ? NEW_SHAPE_NS * 8 / (float)(8 + siblings) : NEW_FAMILY_NS);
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
    RELAXED_SET(sampler.scale, (stopwatch_in_flight() > CROWDED_LAPS ? 1.0F / CROWDED_SHARE : 1) / quantum);
}

void sampler_charge(struct stratum *stratum, int64_t host_ns)
{
    float rarity = RELAXED(stratum->rarity_ns);
    RELAXED_SET(stratum->rarity_ns,
                rarity < BASE_NS ? 0 : (rarity < NEW_SHAPE_NS ? rarity : NEW_SHAPE_NS) / 4);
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
    RELAXED_SET(stratum->samples, (uint16_t)samples);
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
    for (struct stratum *stratum = sampler_strata; stratum < sampler_strata + SAMPLER_STRATA; stratum++)
        if (RELAXED(stratum->check))
            RELAXED_SET(stratum->check, 0);
    RELAXED_SET(debt_ns, 0);
    sampler_earn(0);
}
