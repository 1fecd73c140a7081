#include "tracks/quantities.h"

#include "base/text.h"

static const struct quantity quantities[] = {
    {SAMPLE_SM_ACTIVE, "SMs active"},
    {SAMPLE_TENSOR_ACTIVE, "Tensor cores active"},
    {SAMPLE_DRAM_READ, "Memory reads"},
    {SAMPLE_DRAM_WRITE, "Memory writes"},
    {SAMPLE_POWER, "Power", "W", 1e-3},
    {SAMPLE_POWER_LIMIT, "Power limit", "W", 1e-3},
    {SAMPLE_SM_CLOCK, "SM clock", "MHz", 1},
    {SAMPLE_MEMORY_CLOCK, "Memory clock", "MHz", 1},
    {SAMPLE_TEMPERATURE, "Temperature", "°C", 1},
    {SAMPLE_FAN, "Fan speed"},
};

struct quantity quantity_named(const char *name)
{
    size_t i = 0;
    while (i < COUNT_OF(quantities) && !text_equals(quantities[i].name, name))
        i++;
    struct quantity quantity = i < COUNT_OF(quantities) ? quantities[i] : (struct quantity){name, name};
    quantity.order = (int64_t)i;
    return quantity;
}
