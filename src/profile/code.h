/* The modules that `inspect` kept: cubins, which are ELF files. */
#pragma once

#include "profile/profile.h"

struct code_module {
    int64_t checksum, size;
    VEC(char) bytes; /* Fewer than `size` if some were lost. */
};

typedef VEC(struct code_module) code_modules;

code_modules code_load(const struct profile *profile);
void code_free(code_modules *modules);
/* NULL unless it was kept whole. */
const struct code_module *code_find(const code_modules *modules, int64_t checksum);

/* A kernel's section also holds the functions that it calls and that were not inlined. */
struct code_function {
    char *kernel; /* Its symbol, to be freed; NULL if the module lacks the function. */
    int64_t offset;
    size_t index; /* Of the function's symbol. */
};

struct code_function code_locate(const struct code_module *module, const char *function);
