/* Notices work that is stuck, a fault on the device, and memory that has run out. */
#pragma once

#include "monitor/trigger.h"
#include "profile/batch.h"

#define FAILURES_KINDS (KIND_BIT(ROW_MEMORY) | KIND_BIT(ROW_TENSOR))

struct stream_front {
    int64_t stream, correlation;   /* All before this call has finished, and more has not. */
    int64_t since, recorded_since; /* On our clock, and on the recording's. */
    bool told;
};

/* Zero-initialise it. */
struct failures {
    bool faulted;
    int64_t last_allocation;
    int64_t refused_at; /* When we first saw that `refusal` is due; 0 if it is not. */
    struct trigger refusal;
    VEC(struct stream_front) fronts;
    int64_t unfinished_ns; /* For the stream that has stood still longest. */
};

/* Takes FAILURES_KINDS, and calls with their `result`. */
void failures_see(struct failures *failures, const struct profile *profile, const struct batch *batch,
                  int64_t now, triggers *found);
/* Call between scans. */
void failures_tend(struct failures *failures, const struct profile *profile, int64_t now, bool running,
                   int64_t stall_ns, triggers *found);
void failures_reset(struct failures *failures);
