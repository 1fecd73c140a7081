/* The most arithmetic that a GPU can do, in FLOP/s. NaN where that is not known. */
#pragma once

#include "profile/profile.h"

enum precision { HALF, SINGLE, DOUBLE, PRECISIONS };

/* Without tensor cores, at the GPU's highest clock. `device` may be NULL. */
double peaks_plain(const struct device_row *device, enum precision precision);
/* With them, on dense matrices of a dtype such as "bfloat16", as the product is rated. */
double peaks_tensor(const struct profile *profile, const struct device_row *device, const char *dtype);
