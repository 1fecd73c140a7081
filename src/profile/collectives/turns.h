/* Lists one process's turns, whatever the filter. Several threads may do so at once. */
#pragma once

#include "profile/collectives/named.h"
#include "profile/collectives/turn.h"
#include "profile/scan.h"

struct turns_options {
    size_t most;
    bool earliest; /* Those are kept, which is quick. Otherwise the latest are, up to the filter's end. */
    /* If not NULL, another scan of the process, which is done in the same pass where that can be. It must
     * name its columns, and ask for all kernels and ranges. */
    const struct scan *beside;
    bool with_loose; /* For matching_of_all: see named.h. */
};

void turns_list(struct turns *list, const struct collective_finder *finder, const struct process *process,
                struct turns_options options);
void turns_free(struct turns *list);

/* Whether rows may be missing between these times. */
bool turns_may_be_missing(const struct process *process, int64_t from, int64_t to);
