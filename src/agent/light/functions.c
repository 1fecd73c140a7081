#include "agent/light/functions.h"

#include "agent/agent.h"
#include "agent/events/api.h"
#include "agent/light/sampler.h"
#include "agent/session/record.h"

#define SLOTS 16384
#define WAYS 4

enum fact { FACT_NAME = 1, FACT_RESOURCES, FACT_STRATA, FACT_TRUST, FACT_REFUSALS };

/* A cache. As in record.c, `check` is key ^ value, so that no lock is needed. */
static struct slot {
    _Atomic uint64_t check, value;
} slots[SLOTS];

static struct slot *find(uint64_t key, uint64_t *value)
{
    for (uint64_t way = 0; way < WAYS; way++) {
        struct slot *slot = &slots[(key % SLOTS) ^ way];
        *value = RELAXED(slot->value);
        if ((RELAXED(slot->check) ^ *value) == key)
            return slot;
    }
    *value = 0;
    return NULL;
}

static uint64_t keep(uint64_t key, uint64_t value)
{
    static _Atomic uint64_t turn;
    struct slot *slot = find(key, &(uint64_t){0});
    for (uint64_t way = 0; !slot && way < WAYS; way++)
        if (!RELAXED(slots[(key % SLOTS) ^ way].check))
            slot = &slots[(key % SLOTS) ^ way];
    slot = slot ? slot : &slots[(key % SLOTS) ^ turn++ % WAYS];
    RELAXED_SET(slot->check, key ^ value);
    RELAXED_SET(slot->value, value);
    return value;
}

const char *functions_symbol(CUfunction function)
{
    const char *name = NULL;
    struct manners manners = api_begin();
    if (function && api.cuFuncGetName(&name, function) != CUDA_SUCCESS &&
        api.cuKernelGetName(&name, (CUkernel)function) != CUDA_SUCCESS)
        name = NULL;
    api_end(manners);
    return name;
}

COLD_PATH int64_t functions_name(CUfunction function)
{
    uint64_t key = sampler_key((uintptr_t)function, FACT_NAME), id;
    if (!function || (find(key, &id) && id))
        return function ? (int64_t)id : 0;
    return (int64_t)keep(key, (uint64_t)record_string(functions_symbol(function)));
}

/* Each is stored plus one, so 0 is unknown. */
static uint64_t attribute(CUfunction function, CUfunction_attribute which)
{
    int value;
    return agent.driver.cuFuncGetAttribute &&
                   agent.driver.cuFuncGetAttribute(&value, which, function) == CUDA_SUCCESS
               ? (uint64_t)value + 1
               : 0;
}

static uint64_t ask_resources(CUfunction function)
{
    struct manners manners = api_begin();
    uint64_t registers = attribute(function, CU_FUNC_ATTRIBUTE_NUM_REGS), resources = 0;
    if (!registers && agent.driver.cuKernelGetFunction &&
        agent.driver.cuKernelGetFunction(&function, (CUkernel)function) == CUDA_SUCCESS)
        registers = attribute(function, CU_FUNC_ATTRIBUTE_NUM_REGS);
    if (registers)
        resources = registers << 48 | attribute(function, CU_FUNC_ATTRIBUTE_SHARED_SIZE_BYTES) << 24 |
                    attribute(function, CU_FUNC_ATTRIBUTE_LOCAL_SIZE_BYTES);
    api_end(manners);
    return resources;
}

void functions_describe(CUfunction function, struct kernel_row *row)
{
    uint64_t key = sampler_key((uintptr_t)function ^ (uint64_t)row->context << 48, FACT_RESOURCES),
             resources = 0;
    if (function && !find(key, &resources))
        resources = keep(key, ask_resources(function));
    row->registers = (int64_t)(resources >> 48) - 1;
    row->static_shared = (int64_t)(resources >> 24 & 0xffffff) - 1;
    row->local_memory = (int64_t)(resources & 0xffffff) - 1;
}

static int64_t count_one(uint64_t family, enum fact fact)
{
    uint64_t key = sampler_key(family, fact), count;
    find(key, &count);
    return (int64_t)keep(key, count + 1) - 1;
}

int64_t functions_count_stratum(uint64_t family)
{
    return count_one(family, FACT_STRATA);
}

int64_t functions_count_refusal(CUfunction function)
{
    return count_one((uintptr_t)function, FACT_REFUSALS);
}

void functions_trust(CUfunction function, enum trust trust)
{
    if (trust > functions_trust_of(function))
        keep(sampler_key((uintptr_t)function, FACT_TRUST), trust);
}

enum trust functions_trust_of(CUfunction function)
{
    uint64_t trust;
    find(sampler_key((uintptr_t)function, FACT_TRUST), &trust);
    return (enum trust)trust;
}
