/* Where only a sample of the work was timed, works out a likely place in time for the rest. Each launch runs
 * for its estimated time, once it has been issued and its stream is free. Samples and the program's waits say
 * when a stream really got where, and the launches before them are squeezed or stretched to agree.
 *
 * That is good enough for steps and for sums of idle time. No single time is a measurement, so none is shown.
 */
#pragma once

#include "profile/scan.h"

struct placed_work {
    int64_t start, end, correlation;
    uint32_t shape;
    bool estimated;
    int64_t ns, count; /* Its time as measured or estimated, not as fitted, or UNKNOWN; and its work_count. */
};

struct rebuild_sink {
    /* Numbers what a kernel, copy, memset or replay is. */
    uint32_t (*shape_of)(void *context, enum row_kind kind, const void *row);
    /* In the order of their starts. */
    void (*take)(void *context, const struct placed_work *work);
    void *context;
    bool wants_no_nodes; /* A replay then comes whole, in the shape of its kernel with the highest name. */
};

struct rebuild *rebuild_new(struct rebuild_sink sink);
/* Makes a scan of work, with `own_time`, into one whose work and `sync` rows rebuild_take can take. */
void rebuild_prepare(struct scan *scan);
void rebuild_take(struct rebuild *rebuild, const struct batch *batch);
/* Passes something else through to the sink, in its turn. It must not start before the rows that were taken.
 */
void rebuild_pass(struct rebuild *rebuild, struct placed_work work);
/* Gives the sink the rest, and frees it. */
void rebuild_finish(struct rebuild *rebuild);
