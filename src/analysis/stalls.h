/* PC samples, counted by what their warps were waiting for. */
#pragma once

#include "base/idmap.h"
#include "profile/profile.h"
#include "table/table.h"

#define STALL_REASONS_MAX 128

/* Zero-initialise both. */
struct stall_reasons {
    struct idmap numbers;
    VEC(int64_t) names; /* String ids. */
};

struct stalls {
    int64_t samples;
    VEC(int64_t) by_reason;
};

/* False for a row that counts for nothing. */
bool stalls_take(struct stall_reasons *reasons, const struct pc_sample_row *row, size_t *reason);
void stalls_add(struct stalls *stalls, size_t reason, int64_t samples);
void stalls_merge(struct stalls *into, const struct stalls *from);
void stalls_free_reasons(struct stall_reasons *reasons);

/* A cell such as "long_scoreboard 91%, wait 6%", with at most `most` reasons. */
void stalls_put_top(struct table *table, const struct profile *profile, const struct stall_reasons *reasons,
                    const struct stalls *stalls, size_t most);
/* Adds a table with these columns and then one for each reason, which stalls_put fills. */
struct table *stalls_add_table(struct report *report, const char *key, const char *title,
                               const struct column *columns, size_t count, const struct profile *profile,
                               const struct stall_reasons *reasons);
void stalls_put(struct table *table, const struct stall_reasons *reasons, const struct stalls *stalls);
