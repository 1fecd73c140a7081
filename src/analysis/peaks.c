#include "analysis/peaks.h"

#include "base/text.h"

#include <math.h>

/* Multiply-adds that an SM begins in a cycle. Halves go in pairs, which the counters count once. They do not
 * follow from a chip's generation, so a chip that is not listed has no peak, and nor has a 0. */
static const struct {
    int major, minor, lanes[PRECISIONS];
} chips[] = {{3, 0, {0, 192, 0}},    {3, 5, {0, 192, 0}},    {3, 7, {0, 192, 0}},  {5, 0, {0, 128, 4}},
             {5, 2, {0, 128, 4}},    {5, 3, {0, 128, 4}},    {6, 0, {0, 64, 32}},  {6, 1, {0, 128, 4}},
             {6, 2, {0, 128, 4}},    {7, 0, {64, 64, 32}},   {7, 2, {0, 64, 0}},   {7, 5, {64, 64, 2}},
             {8, 0, {128, 64, 32}},  {8, 6, {64, 128, 2}},   {8, 7, {0, 128, 0}},  {8, 9, {64, 128, 2}},
             {9, 0, {128, 128, 64}}, {10, 0, {64, 128, 64}}, {10, 3, {0, 128, 0}}, {11, 0, {0, 128, 0}},
             {12, 0, {64, 128, 2}},  {12, 1, {0, 128, 0}}};

static int lanes(const struct device_row *device, enum precision precision)
{
    for (size_t i = 0; i < COUNT_OF(chips); i++)
        if (chips[i].major == device->major && chips[i].minor == device->minor)
            return chips[i].lanes[precision];
    return 0;
}

double peaks_plain(const struct device_row *device, enum precision precision)
{
    if (!device || device->sms <= 0 || device->clock_khz <= 0 || !lanes(device, precision))
        return NAN;
    return 2e3 * lanes(device, precision) * (double)device->sms * (double)device->clock_khz;
}

/* Tensor cores run at a clock that CUDA does not report, and products of one chip differ. The rates are in
 * TFLOP/s, with sums in 32 bits; 0 is unknown. The first entry whose name fits holds. */
static const struct product {
    const char *name;
    int major, minor, sms;
    double half, tf32, eight_bits, float64;
} products[] = {
    {"V100-SXM", 7, 0, 80, 125},
    {"V100-PCIE", 7, 0, 80, 112},
    {"T4", 7, 5, 40, 65},
    {"A100", 8, 0, 108, 312, 156, 624, 19.5},
    {"A800", 8, 0, 108, 312, 156, 624, 19.5},
    {"NVIDIA A40", 8, 6, 84, 149.7, 74.8, 299.3},
    {"L40S", 8, 9, 142, 362, 183, 733},
    {"NVIDIA L4", 8, 9, 58, 121, 60, 242.5},
    {"H100 PCIe", 9, 0, 114, 756, 378, 1513, 51},
    {"00 NVL", 9, 0, 132, 835, 417.5, 1671, 60},
    {"H100", 9, 0, 132, 989, 494.5, 1979, 67},
    {"H200", 9, 0, 132, 989, 494.5, 1979, 67},
    {"NVIDIA B200", 10, 0, 148, 2250, 1100, 4500},
};

/* A MIG instance has a part of its product's SMs. */
static const struct product *product_of(const char *name, const struct device_row *device)
{
    for (const struct product *each = products; each < products + COUNT_OF(products); each++)
        if (each->major == device->major && each->minor == device->minor && strstr(name, each->name) &&
            device->sms > 0 && device->sms <= each->sms)
            return each;
    return NULL;
}

double peaks_tensor(const struct profile *profile, const struct device_row *device, const char *dtype)
{
    const struct product *product = device ? product_of(profile_string(profile, device->name), device) : NULL;
    if (!product)
        return NAN;
    double rate = text_equals(dtype, "float16")                                ? product->half
                  : text_equals(dtype, "bfloat16") && product->tf32 > 0        ? product->half
                  : text_equals(dtype, "float32")                              ? product->tf32
                  : text_equals(dtype, "float64")                              ? product->float64
                  : text_starts(dtype, "float8") || text_equals(dtype, "int8") ? product->eight_bits
                                                                               : 0;
    return rate > 0 ? 1e12 * rate * (double)device->sms / product->sms : NAN;
}
