/* An operator's inputs. They can be read only as it starts, and most operators launch nothing, so they are
 * copied as numbers, and put into words when they are needed. */
#pragma once

#include "format/schema.h"

#define INPUTS_WORDS 126

struct inputs {
    int32_t count; /* Of words; UNKNOWN if the inputs are. */
    int32_t dtype;
    /* For each input, how many numbers follow, and then those: sizes, or values if the count is negative. */
    int64_t words[INPUTS_WORDS];
};

/* With `values`, whole numbers and lists of them are kept too. */
void inputs_copy(struct inputs *inputs, const void *record, bool values);
uint64_t inputs_hash(const struct inputs *inputs, uint64_t seed);
/* Sets its shapes, type and arguments. */
void inputs_describe(const struct inputs *inputs, struct frame_row *frame);
