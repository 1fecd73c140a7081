/* Times GPU work with events, and marks how far streams have got. Any engine may use it.
 *
 * Events go only on a stream that the program is issuing work to, from within that call, so they order
 * nothing that the work does not. Nothing here waits for the GPU. */
#pragma once

#include "agent/session/quick_clock.h"
#include "base/error.h"
#include "format/schema.h"

#include <cuda.h>

#define STOPWATCH_LATE_NS \
    (250 * NS_PER_MS) /* Work that takes longer is reported as unfinished meanwhile. \
                       */

struct timing {
    CUcontext context;  /* The stream's. */
    CUstream stream;    /* CU_STREAM_PER_THREAD, not NULL, where that is meant. */
    enum row_kind kind; /* A kernel, copy, memset or replay. */
    const void *row;    /* Complete but for its times and excess. It is copied. */
    bool blocks;        /* The call may wait for the work. */
    /* If not NULL, it is told how long the work took, on any thread. */
    void (*on_timed)(uint64_t key, int64_t ns);
    uint64_t key;
    bool slow_call; /* As in struct reading. */
};

static inline struct sampling_row *stopwatch_sampling_of(enum row_kind kind, void *row)
{
    return (struct sampling_row *)((int64_t *)row + row_schemas[kind].field_count) - 1;
}

/* Call just before the work is issued. NULL if it cannot be timed, as in a capture. */
struct lap *stopwatch_start(const struct timing *timing, struct quick_clock *clock);
/* Call one of these just after. After the first, the row is recorded sooner or later, with times or else with
 * WORK_COUNTED. False if the second event was refused, as after a fault. */
bool stopwatch_stop(struct lap *lap, struct quick_clock *clock);
void stopwatch_cancel(struct lap *lap);
/* Call just after work was issued. A progress row follows when it has finished. Only the row's correlation,
 * device, context and stream are read. */
void stopwatch_mark(CUcontext context, CUstream stream, const struct work_row *work, int64_t now);

/* How many pieces of work and marks are not yet known to have finished. */
int64_t stopwatch_in_flight(void);
/* Records what has finished, unless another thread is doing that. */
void stopwatch_poll(void);
/* The same for a process that is about to end: it notes how far each stream has got. */
void stopwatch_poll_last(void);
/* Call before a context may end. Polls, gives up on the rest and destroys the events: of this context or,
 * with NULL, of all on this device or, with UNKNOWN, of all. */
void stopwatch_drop(CUcontext context, int64_t device);

/* Nothing is timed or marked before this. */
bool stopwatch_open(struct error *err);
/* Drops all. False if a poll, the supplier or a call that is being timed is stuck in the driver: events are
 * then left, so the end of a context must still be told. */
bool stopwatch_close(void);
