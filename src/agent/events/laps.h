/* For the stopwatch alone: its events, and which context each belongs to. Memory is fixed. */
#pragma once

#include "agent/events/excess.h"
#include "agent/events/gpu_clock.h"
#include "base/error.h"

enum lap_event { LAP_START, LAP_STOP, LAP_GAP, LAP_MARK, LAP_EVENTS };

/* A context that has events of ours. */
struct course {
    CUcontext context; /* NULL for a free place. */
    int64_t device;
    bool closing;
    struct lap *idle;
    struct lap *anchor;    /* Never lent: the clock keeps its event there. */
    int64_t size, ordered; /* Laps that it has been given, and is still to get. */
    int64_t next_order;    /* The earliest time for one. */
    struct gpu_clock clock;
    struct event_gap gap;
};

/* One use of events: two round a piece of work, or one behind it. */
struct lap {
    struct lap *next;
    struct course *course;
    uint64_t opening; /* Which use of that place. */
    CUcontext context;
    CUevent events[LAP_EVENTS];

    CUstream stream;
    struct reading reading;
    int64_t gap_recorded; /* When the call for a third event, behind the second, returned; or 0. */
    uint32_t epoch;
    bool said_late;
    void (*on_timed)(uint64_t key, int64_t ns);
    uint64_t key;
    enum row_kind kind; /* ROW_PROGRESS for a mark. */
    union {
        struct work_row work;
        int64_t columns[ROW_MAX_COLUMNS];
    } row;
};

bool laps_open(struct error *err);
/* Hands out no more. */
void laps_forbid(void);
/* NULL if none is allowed or left, the context is ending, or the driver is slow to make its events. */
struct lap *laps_take(CUcontext context, int64_t device);
void laps_give_back(struct lap *lap);

/* Passes it to whoever collects. False if its context's events were dropped meanwhile. */
bool laps_hand_in(struct lap *lap);
/* Those handed in since the last call, oldest first. */
struct lap *laps_collect(void);

/* Hands out and takes in no more laps of these contexts: see stopwatch_drop. False if there are none. */
bool laps_begin_closing(CUcontext context, int64_t device);
/* Once the collected ones have been given back. The supplier then destroys their events. */
void laps_finish_closing(void);
/* Once all are closed. Waits for those that are still lent too, and says whether no event is left. */
bool laps_await_none(int64_t deadline);
