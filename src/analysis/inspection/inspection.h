/* Kernels by instruction and by source line: counts and stall samples, joined to the machine code. */
#pragma once

#include "analysis/inspection/activity.h"

/* Texts are NULL where unknown, and last as long as the inspection. */
struct instruction {
    int64_t offset;   /* In its kernel, whose section also holds the functions that it calls. */
    const char *file; /* The innermost place in the user's own code, or else the outermost. */
    int64_t line;
    const char *text, *opcode;
    const char *inlining; /* Each place from the innermost outwards, if there are several. */
    struct activity activity;
};

struct inspected_line {
    const char *file;
    int64_t line;
    struct activity activity;
};

/* Several modules can have a kernel of one name, as after autotuning. This is the one that was counted, or
 * else the most sampled. */
struct inspected {
    int64_t name, code;
    VEC(struct instruction) instructions; /* By offset. */
    VEC(struct inspected_line) lines;     /* Those with a trouble first, and then by samples. */
    struct activity whole;
};

struct inspection {
    VEC(struct inspected) kernels; /* The most sampled first. */
    struct stall_reasons reasons;
    struct pool texts;
    bool was_picked; /* These are the kernels that `inspect` chose; otherwise all that were sampled. */
    struct error without_code; /* Why a picked kernel has no machine code; or empty. */
};

/* With a string id in `only`, of that kernel alone. Without `with_code`, nvdisasm is not run. */
struct inspection inspection_make(const struct profile *profile, int64_t only, bool with_code);
void inspection_free(struct inspection *inspection);

/* The line that has most of a trouble; NULL if none with a known place has any. */
const struct inspected_line *inspection_worst_line(const struct inspected *kernel, enum trouble trouble);
