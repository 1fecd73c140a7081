#include "agent/session/thread.h"

#include "agent/session/thread_name.h"

#include <pthread.h>
#include <stdlib.h>
#include <unistd.h>

static _Thread_local struct thread *self;
static pthread_key_t exit_key;
static bool has_exit_key;

_Atomic bool thread_drops_old_ranges;

static bool is_current(const struct thread *thread)
{
    return thread->epoch == atomic_load_explicit(&record_epoch, memory_order_relaxed) &&
           thread->ring == atomic_load_explicit(&record_ring, memory_order_relaxed);
}

static void on_thread_exit(void *state)
{
    struct thread *thread = state;
    if (is_current(thread)) {
        atomic_store(&thread->slot->open_ranges, 0);
        atomic_store(&thread->slot->in_call, 0);
        atomic_store(&thread->slot->taken, 0);
        for (size_t i = 0; i < thread->range_count; i++)
            if (thread->ranges[i].row.start != UNKNOWN)
                record_row(ROW_RANGE, &thread->ranges[i].row);
    }
    autograd_leave(&thread->autograd);
    self = NULL;
    free(thread->operators);
    free(thread->ranges);
    free(thread);
}

static void make_exit_key(void)
{
    has_exit_key = pthread_key_create(&exit_key, on_thread_exit) == 0;
}

static struct thread *create(void)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    struct thread *thread = aligned_alloc(_Alignof(struct thread), sizeof *thread);
    if (!thread)
        return NULL;
    memset(thread, 0, sizeof *thread);
    thread->id = gettid();
    thread->random = arch_cycles();
    pthread_once(&once, make_exit_key);
    if (has_exit_key)
        pthread_setspecific(exit_key, thread);
    return thread;
}

static struct ring_thread *claim_slot(struct ring *ring)
{
    for (size_t i = 0; ring && i < RING_THREADS; i++)
        if (!atomic_load(&ring->threads[i].taken) && !atomic_exchange(&ring->threads[i].taken, 1))
            return &ring->threads[i];
    return NULL;
}

/* Ranges from an earlier epoch stay on the stack, nameless, so that their pops still match. */
static void join_session(struct thread *thread)
{
    uint32_t epoch = atomic_load(&record_epoch);
    if (epoch != thread->epoch && thread_drops_old_ranges) {
        thread->range_count = thread->foreign_count = thread->ranges_refused = 0;
        thread->lender = NULL;
    }
    for (size_t i = 0; epoch != thread->epoch && i < thread->range_count; i++) {
        struct open_range *range = &thread->ranges[i];
        range->row.start = UNKNOWN;
        range->name = range->domain_name = range->path = 0;
    }
    thread->epoch = epoch;
    thread->ring = atomic_load(&record_ring);
    struct ring_thread *slot = claim_slot(thread->ring);
    thread->slot = slot ? slot : &thread->spare;
    thread->in_call = thread->launching = false;
    thread->context_calls = 0;
    thread->replay = (struct replay_call){0};
    thread->noted_correlation = UNKNOWN;
    thread->covers_version = 0;
    thread->light = (struct light_thread){0};
    thread->nccl = (struct nccl_thread){0};
    autograd_join(&thread->autograd, epoch);
    memset(thread->streams, 0, sizeof thread->streams);
    thread_publish_ranges(thread, 0);
    if (thread->ring)
        thread_name_record_own(thread->id);
}

static COLD_PATH struct thread *make_current(void)
{
    if (!self && !(self = create()))
        return NULL;
    join_session(self);
    return self;
}

struct thread *thread_self(void)
{
    struct thread *thread = self;
    return thread && is_current(thread) ? thread : make_current();
}

static void show_to_autograd(const struct thread *thread, size_t first)
{
    struct caller *caller = thread->autograd.self;
    for (size_t i = first; i < thread->range_count; i++) {
        const struct open_range *range = &thread->ranges[i];
        atomic_store_explicit(&caller->ranges[i].cover, range->cover, memory_order_relaxed);
        atomic_store_explicit(&caller->ranges[i].names,
                              (uint64_t)range->name << 32 | (uint64_t)range->domain_name,
                              memory_order_relaxed);
    }
    atomic_store_explicit(&caller->range_count, thread->range_count, memory_order_relaxed);
    autograd_note_change(caller);
}

void thread_publish_ranges(struct thread *thread, size_t first)
{
    size_t shown = thread->foreign_count ? 0 : (size_t)min64((int64_t)first, RING_OPEN_RANGES);
    for (size_t i = shown; i < thread->range_count && shown < RING_OPEN_RANGES; i++) {
        if (i >= first && !thread->ranges[i].cover)
            thread->slot->ranges[shown] = thread->ranges[i].row;
        shown += !thread->ranges[i].cover;
    }
    atomic_store_explicit(&thread->slot->open_ranges, (int32_t)shown, memory_order_release);
    if (thread->autograd.self)
        show_to_autograd(thread, first);
}

void thread_publish_push(struct thread *thread, struct range_row row)
{
    size_t index = thread->range_count - 1;
    if (thread->foreign_count || index >= RING_OPEN_RANGES) {
        thread_publish_ranges(thread, index);
        return;
    }
    thread->slot->ranges[index] = row;
    atomic_store_explicit(&thread->slot->open_ranges, (int32_t)index + 1, memory_order_release);
    if (thread->autograd.self)
        show_to_autograd(thread, index);
}

void thread_forked(void)
{
    if (self)
        self->id = gettid();
}

void thread_ignore_calls(void)
{
    struct thread *thread = thread_self();
    if (thread)
        thread->busy = true;
}
