/* Sets the recent past of recordings aside as a profile of its own, while their processes go on or after they
 * have died. It prints nothing, and any thread may call it. */
#pragma once

#include "base/error.h"
#include "format/extract.h"

struct snapshot_source {
    const char *path; /* Of its first segment, even if that has been deleted, or of its one file. */
    const struct extra_fact
        *facts; /* For this recording alone; ends with one that has no key. May be NULL. */
};

struct snapshot {
    const struct snapshot_source *sources;
    size_t source_count;
    const char *reason; /* A word, such as "manual" or "slow-step". */
    const char *why;    /* A sentence without its full stop, for the summary. May be NULL. */
    /* The instant that it is about, on the recordings' clock; 0 for now. It reaches from `last_ns` before
     * that, or before the recordings' end if that is earlier, up to now. */
    int64_t at;
    int64_t last_ns;    /* 0 for all that there is. */
    const char *output; /* A folder that is not there, or is empty. Its parents are made. */

    /* Set by snapshot_take. */
    int64_t recordings, bytes;
};

/* The folder appears whole or not at all. A process that ended before the stretch is left out. */
bool snapshot_take(struct snapshot *snapshot, struct error *err);
