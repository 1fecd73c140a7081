#include "agent/events/excess.h"

/* The numbers here were fitted to CUPTI's times on Hopper. */
#define USUAL_GAP_NS 1280
#define GAP_MEMORY 32
#define LONGEST_GAP_NS 10000 /* More, and other work came between. */
#define SHORTEST_NS 700
#define LEAST_ERROR_NS 700
#define MOST_CACHE_ERROR_NS 2500 /* The events' pause changes what the work finds in the caches. */

#define CALL_TAIL_PARTS 12 /* The GPU gets the work when this part of its call is still to run. */
#define LONGEST_TAIL_NS 2000
#define USUAL_CALL_NS 4500
#define LONGEST_GRAPH_CALL_NS 10000
#define RETURN_NS 4000        /* From the end of work until a call that waited for it has returned. */
#define ENGINE_CHANGE_NS 6000 /* From a kernel to a copy engine. */
#define STAGE_BYTES \
    (1 << 20) /* The host copies pageable memory in pieces, of which one has the GPU idle. \
               */
#define STAGE_BYTES_PER_NS 9
/* An event comes this much sooner after its call than a kernel does after its own. */
#define EVENT_LEAD_NS 1350
#define EVENT_TAIL_TENTHS 3
#define HELD_UP_NS 12000 /* An event's call that takes longer has waited for something. */

void excess_note_gap(struct event_gap *gap, int64_t ns)
{
    if (ns > LONGEST_GAP_NS)
        return;
    gap->count = min64(gap->count + 1, GAP_MEMORY);
    gap->ns += (ns - gap->ns) / gap->count;
}

/* The work itself lies within the events, by `before` and `after`. */
struct margins {
    int64_t before, after, error;
};

/* The GPU's clock is set by the quickest calls. Where all are slow it puts events too early, by the part of
 * their call that comes before the GPU hears of them. */
static int64_t first_event(const struct reading *reading)
{
    int64_t call = reading->started - reading->before;
    if (call > HELD_UP_NS)
        return reading->first;
    return max64(reading->first, reading->started - EVENT_LEAD_NS - call * EVENT_TAIL_TENTHS / 10);
}

/* On an idle stream the first event comes at once, and the work only when the host has handed it over. */
static int64_t wait_for_host(const struct reading *reading, int64_t call_ns, int64_t least)
{
    int64_t handed_over = reading->started + call_ns - min64(call_ns / CALL_TAIL_PARTS, LONGEST_TAIL_NS);
    return max64(handed_over - first_event(reading), least);
}

static struct margins of_copy(const struct reading *reading, const struct copy_row *copy, int64_t frame)
{
    int64_t call = reading->returned - reading->started;
    bool on_device = copy->kind == COPY_DTOD, queued = reading->first > reading->started + USUAL_CALL_NS;
    bool from_pageable = copy->source_kind == MEMORY_PAGEABLE,
         to_pageable = copy->target_kind == MEMORY_PAGEABLE;
    int64_t staging =
        from_pageable || to_pageable ? min64(max64(copy->bytes, 0), STAGE_BYTES) / STAGE_BYTES_PER_NS : 0;
    int64_t change = queued && !on_device && !from_pageable ? ENGINE_CHANGE_NS : 0;
    if (reading->blocks)
        call = min64(call, from_pageable ? USUAL_CALL_NS + staging : USUAL_CALL_NS / 2);
    struct margins margins = {wait_for_host(reading, call, frame + change)};
    if (reading->blocks && !from_pageable)
        margins.after = RETURN_NS + (to_pageable ? staging : 0);
    margins.error = on_device ? 0 : frame + change / 2 + margins.after / 3 + staging / 2;
    return margins;
}

static struct margins of_launch(const struct reading *reading, enum row_kind kind, int64_t frame)
{
    int64_t call = reading->returned - reading->started;
    if (reading->blocks)
        return (struct margins){wait_for_host(reading, min64(call, USUAL_CALL_NS), frame), RETURN_NS,
                                RETURN_NS};
    if (kind != ROW_REPLAY)
        return (struct margins){wait_for_host(reading, call, frame)};
    /* A graph may start while its call is still handing over the rest. */
    int64_t whole = wait_for_host(reading, call, frame);
    int64_t part =
        wait_for_host(reading, reading->slow_call ? call * 3 / 5 : min64(call, LONGEST_GRAPH_CALL_NS), frame);
    return (struct margins){part, 0, whole - part};
}

bool excess_remove(const struct reading *reading, const struct event_gap *gap, enum row_kind kind,
                   struct work_row *work, struct sampling_row *sampling)
{
    /* Work that was queued between two events lies a gap from each. */
    int64_t frame = 2 * (gap->count ? gap->ns : USUAL_GAP_NS), measured = reading->second - reading->first;
    struct margins margins =
        kind == ROW_COPY ? of_copy(reading, (const void *)work, frame) : of_launch(reading, kind, frame);
    /* If the thread was held up before the second event, the work may have ended at any time meanwhile. */
    int64_t late = reading->second <= reading->stopped ? reading->second - reading->returned : 0;
    if (late > HELD_UP_NS && kind != ROW_REPLAY && sampling->weight > 1)
        return false;
    int64_t ns = min64(max64(measured - margins.before - margins.after, SHORTEST_NS), measured);
    work->start = min64(reading->first + margins.before, reading->second - ns);
    work->end = work->start + ns;
    sampling->excess_ns = measured - ns;
    sampling->excess_error_ns =
        LEAST_ERROR_NS + min64(ns / 40, MOST_CACHE_ERROR_NS) + margins.error + (late > HELD_UP_NS ? late : 0);
    return true;
}
