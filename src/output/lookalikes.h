/* Long texts that differ only in the middle, which a screen cuts out. For this folder's own use. */
#pragma once

#include "base/idmap.h"
#include "base/pool.h"

struct likeness {
    const char *first;
    size_t count, common; /* How many texts look so, and how many bytes they all begin with. */
};

/* Zero-initialise it. */
struct lookalikes {
    struct idmap numbers; /* Of the groups, by a text's address. */
    struct pool ends, cuts;
    VEC(struct likeness) groups;
};

/* Give each text that is shown, with the same width. Equal texts must have one address, as in a table. */
void lookalikes_add(struct lookalikes *all, const char *text, size_t width);
/* The text cut around where it differs from its lookalikes; itself if it has none. */
const char *lookalikes_cut(struct lookalikes *all, const char *text, size_t width);
void lookalikes_free(struct lookalikes *all);
