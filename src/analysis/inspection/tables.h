/* The tables of an inspection's lines, instructions and opcodes. */
#pragma once

#include "analysis/inspection/inspection.h"

void inspection_add_lines(const struct profile *profile, const struct inspection *inspection,
                          struct report *report);
void inspection_add_instructions(const struct profile *profile, const struct inspection *inspection,
                                 struct report *report);
void inspection_add_mix(const struct profile *profile, const struct inspection *inspection,
                        struct report *report);
/* The source text that `inspect` kept. */
void inspection_add_text(const struct profile *profile, struct report *report);
