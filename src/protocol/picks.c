#include "protocol/picks.h"

#include "base/hash.h"

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>

uint64_t picks_key(const char *symbol, size_t length)
{
    return hash_bytes(symbol, length, 0);
}

void picks_write(const struct picks *picks, char *text, size_t size)
{
    size_t used = 0;
    *text = '\0';
    for (const struct picked *each = picks->at; each < picks->at + picks->count && used < size; each++)
        used += (size_t)snprintf(text + used, size - used, " %" PRIu64 " %" PRId64 " %" PRId64 " %" PRId64,
                                 each->kernel, each->blocks, each->skip, each->count);
}

struct picks picks_read(const char *text)
{
    struct picks picks = {0};
    for (char *rest = (char *)text; *rest && picks.count < PICKS_MAX; picks.count++) {
        struct picked *each = &picks.at[picks.count];
        each->kernel = strtoull(rest, &rest, 10);
        each->blocks = strtoll(rest, &rest, 10);
        each->skip = strtoll(rest, &rest, 10);
        each->count = strtoll(rest, &rest, 10);
    }
    return picks;
}

bool picks_have_kernel(const struct picks *picks, uint64_t kernel)
{
    for (size_t i = 0; i < picks->count; i++)
        if (picks->at[i].kernel == kernel)
            return true;
    return false;
}

bool picks_take(struct picks *picks, uint64_t kernel, int64_t blocks)
{
    for (struct picked *each = picks->at; each < picks->at + picks->count; each++) {
        if (each->kernel != kernel || each->blocks != blocks || each->count <= 0)
            continue;
        bool skipped = each->skip > 0;
        --*(skipped ? &each->skip : &each->count);
        return !skipped;
    }
    return false;
}

int64_t picks_left(const struct picks *picks)
{
    int64_t left = 0;
    for (size_t i = 0; i < picks->count; i++)
        left += picks->at[i].count;
    return left;
}
