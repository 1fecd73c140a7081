/* Sorts any number of items in bounded memory. What does not fit waits in a nameless file in TMPDIR. */
#pragma once

#include "base/alloc.h"
#include "base/error.h"

struct sorted_item {
    int64_t key[3], values[5];
};

/* Zero-initialise it. */
struct sorter {
    VEC(struct sorted_item) held;
    struct sorter_runs *runs;
    struct error failure; /* Empty unless the file could not be written. */
};

void sorter_add(struct sorter *sorter, const struct sorted_item *item);
/* Visits all items in the order of their keys, until `visit` returns false, and empties the sorter. */
bool sorter_drain(struct sorter *sorter, bool (*visit)(void *context, const struct sorted_item *item),
                  void *context, struct error *err);
void sorter_free(struct sorter *sorter);
