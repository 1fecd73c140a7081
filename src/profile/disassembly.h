/* A kernel's machine code as text, with source lines, from a listing.h. */
#pragma once

#include "base/base.h"

struct code_place {
    const char *file;
    int64_t line;
};

struct disassembled {
    int64_t offset;
    const char *text; /* Such as "@P0 LDG.E R9, desc[UR6][R2.64]". */
    /* Where it was written, and then each call that this was inlined at. None without -lineinfo. */
    const struct code_place *places;
    size_t depth;
};

/* Visits the instructions in order, and cuts up the listing, which may be NULL. What a visit is given lasts
 * only for it. */
void disassembly_each(char *listing, void (*visit)(void *context, const struct disassembled *instruction),
                      void *context);
