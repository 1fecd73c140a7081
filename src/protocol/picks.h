/* The launches that `inspect` chose from a trace, as it names them to the agent of a later run. */
#pragma once

#include "base/base.h"

#define PICKS_MAX 8

/* Of a kernel's launches with so many blocks, outside graphs: all but the first `skip`, and then `count`. */
struct picked {
    uint64_t kernel; /* From picks_key. */
    int64_t blocks, skip, count;
};

struct picks {
    struct picked at[PICKS_MAX];
    size_t count;
};

uint64_t picks_key(const char *symbol, size_t length);
void picks_write(const struct picks *picks, char *text, size_t size);
struct picks picks_read(const char *text);

bool picks_have_kernel(const struct picks *picks, uint64_t kernel);
/* Says whether this launch is one of them, and counts it off. */
bool picks_take(struct picks *picks, uint64_t kernel, int64_t blocks);
int64_t picks_left(const struct picks *picks);
