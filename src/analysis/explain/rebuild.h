/* Where only a sample of the work was timed, works out a likely place in time for the rest. Each launch runs
 * for its estimated time, once it has been issued and its stream is free. Samples and the program's waits say
 * when a stream really got where, and the launches before them are squeezed or stretched to agree.
 *
 * That is good enough for steps and for sums of idle time. No single time is a measurement, so none is shown.
 */
#pragma once

#include "profile/batch.h"

struct placed_work {
    int64_t start, end, correlation;
    uint32_t shape;
};

struct rebuild_sink {
    /* Numbers what a kernel, copy, memset or replay is. */
    uint32_t (*shape_of)(void *context, enum row_kind kind, const void *row);
    /* In the order of their starts. */
    void (*take)(void *context, const struct placed_work *work);
    void *context;
};

struct rebuild *rebuild_new(struct rebuild_sink sink);
/* Takes GPU_TIME_KINDS and `sync` rows, from a scan with `own_time`, `skips_nodes` and ORDER_ALL_BY_ISSUE. */
void rebuild_take(struct rebuild *rebuild, const struct batch *batch);
/* Gives the sink the rest, and frees it. */
void rebuild_finish(struct rebuild *rebuild);
