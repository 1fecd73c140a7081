/* One collective across ranks, for the details of its kernel. */
#pragma once

#include "analysis/ranks/meetings.h"
#include "table/table.h"

/* Matches the profile's collectives when that is first needed. Any number of threads may use it. */
struct peers_cache;

struct peers_cache *peers_cache_new(void);
void peers_cache_free(struct peers_cache *cache);

/* Adds "collectives", with the calls that the kernel carries, if it has any. Returns the turns of all ranks
 * in those, by their starts; to be freed. */
visitor_list peers_describe(struct peers_cache *cache, const struct profile *profile,
                            const struct process *process, const struct kernel_row *kernel,
                            struct report *report);
