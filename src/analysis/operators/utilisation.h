/* What a steady step achieves: its phases, its share of the GPU's peak arithmetic, and its energy. */
#pragma once

#include "analysis/operators/sums.h"

/* Adds the table `utilisation`, with one row if there are steps, and says the same in headlines. */
void utilisation_report(const struct sums *sums, struct report *report);
