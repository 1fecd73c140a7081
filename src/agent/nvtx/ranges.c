#include "agent/nvtx/ranges.h"

#include "agent/agent.h"
#include "agent/nvtx/range_stack.h"
#include "agent/session/timebase.h"
#include "agent/session/window.h"
#include "base/clock.h"

#define FILLING UINT64_MAX

_Static_assert(RANGES_MAX_DEPTH + COVERS_MAX <= CALLER_MAX_RANGES, "a thread shows all its ranges");

struct started_range {
    _Atomic uint64_t token; /* 0 when free. */
    uint32_t epoch;
    uint64_t cover;
    struct range_row row;
};

static struct started_range started[RANGES_MAX_STARTED];
static _Atomic uint64_t last_token;

static struct range_row begin_row(struct thread *thread, const struct range_start *start,
                                  enum range_kind kind, int64_t frame)
{
    return (struct range_row){.start = thread->ring ? quick_clock_read(&thread->clock) : UNKNOWN,
                              .end = UNKNOWN,
                              .thread = thread->id,
                              .frame = frame,
                              .kind = kind,
                              .category = start->category,
                              .color = start->color,
                              .payload_kind = start->payload_kind,
                              .payload = start->payload,
                              .end_thread = UNKNOWN};
}

static int64_t frame_here(struct thread *thread, const struct range_start *start)
{
    return record_range_frame(range_stack_path(thread), start->name, start->domain_name);
}

static int depth_in_domain(const struct thread *thread, const void *domain)
{
    int depth = 0;
    for (size_t i = 0; i < thread->range_count; i++)
        depth += !thread->ranges[i].cover && thread->ranges[i].domain == domain;
    return depth;
}

/* A range is kept if any of it lies in the window. */
static void end_row(struct thread *thread, struct range_row *row)
{
    if (row->start == UNKNOWN)
        return;
    row->end = max64(row->start, quick_clock_read(&thread->clock));
    if (row->start < atomic_load_explicit(&window_closed_at, memory_order_relaxed))
        record_row(ROW_RANGE, row);
}

static void count_refusal(void)
{
    int64_t now = timebase_now();
    record_loss(LOSS_LIMIT, now, now, 1);
}

int ranges_push(struct thread *thread, const struct range_start *start)
{
    int64_t frame = frame_here(thread, start);
    int depth = depth_in_domain(thread, start->domain) + (int)thread->ranges_refused;
    bool fits = !thread->ranges_refused && thread->range_count - thread->foreign_count < RANGES_MAX_DEPTH;
    struct open_range *range = fits ? range_stack_add(thread) : NULL;
    if (range) {
        range->domain = start->domain;
        range->name = start->name;
        range->domain_name = start->domain_name;
        range->path = frame;
        range->cover = 0;
        struct range_row row = begin_row(thread, start, RANGE_PUSH_POP, frame);
        range->row = row;
        thread_publish_push(thread, row);
    } else {
        thread->ranges_refused++;
        count_refusal();
    }
    return depth;
}

int ranges_pop(struct thread *thread, const void *domain)
{
    if (thread->ranges_refused)
        return depth_in_domain(thread, domain) + (int)--thread->ranges_refused;
    for (size_t i = thread->range_count; i-- > 0;) {
        if (!thread->ranges[i].cover && thread->ranges[i].domain == domain) {
            struct range_row row = thread->ranges[i].row;
            range_stack_remove(thread, i);
            end_row(thread, &row);
            return depth_in_domain(thread, domain);
        }
    }
    return -1;
}

static int64_t frame_of_cover(struct thread *thread, const struct range_start *start, uint64_t cover)
{
    range_stack_update(thread);
    for (size_t i = thread->range_count; cover && i-- > 0;)
        if (thread->ranges[i].cover == cover)
            return thread->ranges[i].path;
    return frame_here(thread, start);
}

uint64_t ranges_start(struct thread *thread, const struct range_start *start)
{
    for (int tries = 0; tries < RANGES_MAX_STARTED; tries++) {
        uint64_t token = atomic_fetch_add(&last_token, 1) + 1, free_slot = 0;
        struct started_range *slot = &started[token % RANGES_MAX_STARTED];
        if (!atomic_compare_exchange_strong(&slot->token, &free_slot, FILLING))
            continue;
        slot->epoch = thread->epoch;
        slot->cover = thread->ring ? covers_start(start->name, start->domain_name) : 0;
        slot->row = begin_row(thread, start, RANGE_START_END, frame_of_cover(thread, start, slot->cover));
        atomic_store(&slot->token, token);
        return token;
    }
    count_refusal();
    return 0;
}

/* Takes the row of a range that is open in this epoch, and frees its slot. */
static bool take_started(uint64_t token, struct range_row *row, uint64_t *cover)
{
    struct started_range *slot = &started[token % RANGES_MAX_STARTED];
    if (!token || token == FILLING || !atomic_compare_exchange_strong(&slot->token, &token, FILLING))
        return false;
    *row = slot->row;
    *cover = slot->cover;
    bool current = slot->epoch == atomic_load(&record_epoch);
    atomic_store(&slot->token, 0);
    return current;
}

void ranges_end(struct thread *thread, uint64_t token)
{
    struct range_row row;
    uint64_t cover;
    if (!take_started(token, &row, &cover))
        return;
    if (row.start != UNKNOWN)
        covers_end(cover);
    row.end_thread = row.thread == thread->id ? UNKNOWN : thread->id;
    end_row(thread, &row);
}

void ranges_mark(struct thread *thread, const struct range_start *start)
{
    struct range_row row = begin_row(thread, start, RANGE_MARK, frame_here(thread, start));
    row.end = row.start;
    if (row.start < atomic_load_explicit(&window_closed_at, memory_order_relaxed))
        record_row(ROW_RANGE, &row);
}

void ranges_finish(void)
{
    uint64_t used = atomic_load(&last_token) + 1;
    for (size_t i = 0; i < RANGES_MAX_STARTED && i < used; i++) {
        struct range_row row;
        uint64_t cover;
        if (take_started(atomic_load(&started[i].token), &row, &cover) && row.start != UNKNOWN)
            record_row(ROW_RANGE, &row);
    }
}
