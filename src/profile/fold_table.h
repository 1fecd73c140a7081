/* Takes counted launches together: see folds.h. For this folder's own use. */
#pragma once

#include "base/keymap.h"
#include "format/schema.h"

/* Its times are as stored. */
struct fold {
    struct counted_row first;
    int64_t count, last_time;
};

/* Zero-initialise it. */
struct fold_table {
    struct keymap keys;
    VEC(struct fold) all;
};

#define FOLD_KEY_WORDS (sizeof(struct counted_row) / sizeof(int64_t) - COLUMN_INDEX(counted, name))

static ALWAYS_INLINE void fold_table_add(struct fold_table *table, const struct counted_row *first,
                                         int64_t count, int64_t last_time)
{
    size_t number =
        keymap_number(&table->keys, (const int64_t *)first + COLUMN_INDEX(counted, name), FOLD_KEY_WORDS);
    if (number == table->all.count)
        vec_push(&table->all, (struct fold){*first});
    table->all.at[number].count += count;
    table->all.at[number].last_time = max64(table->all.at[number].last_time, last_time);
}

static inline void fold_table_free(struct fold_table *table)
{
    keymap_free(&table->keys);
    vec_free(&table->all);
    *table = (struct fold_table){0};
}
