#include "agent/session/record.h"

#include "agent/session/timebase.h"
#include "base/clock.h"
#include "base/hash.h"

#include <stdarg.h>
#include <stdio.h>
#include <sys/mman.h>

#define MEMORY_SLOTS (1 << 17)
#define MEMORY_PROBES 4
#define WAKE_AT_BYTES (RING_BYTES / 8)
#define PATIENCE_NS (2 * NS_PER_S)

/* Names are known by a 64-bit hash alone. A forgotten one is simply written again under a new id, which
 * readers merge, so memory is fixed however many names there are. `check` is key ^ id: a reader that meets
 * half of an update sees a miss. */
struct memory_slot {
    _Atomic uint64_t check, id;
};

static _Alignas(4096) struct memory_slot memory[MEMORY_SLOTS];
static _Atomic uint32_t last_string, last_frame;
static _Atomic bool congested;

HOT_DATA struct ring *_Atomic record_ring;
struct worker *_Atomic record_writer;
HOT_DATA _Atomic uint32_t record_epoch = 1;
_Atomic uint32_t record_names_version;

static struct ring *current_ring(void)
{
    return atomic_load_explicit(&record_ring, memory_order_acquire);
}

static COLD_PATH void wake_writer(void)
{
    struct worker *writer = atomic_load_explicit(&record_writer, memory_order_relaxed);
    if (writer)
        worker_wake(writer);
}

static bool after_put(struct ring *ring, bool fitted)
{
    if (!fitted)
        ring_count_drop(ring);
    if (ring_used(ring) > WAKE_AT_BYTES)
        wake_writer();
    return fitted;
}

HOT_PATH void record_put(enum row_kind kind, const void *row, size_t size)
{
    struct ring *ring = current_ring();
    if (ring)
        after_put(ring, ring_put_row(ring, kind, row, size));
}

HOT_PATH void record_counted_call(const struct counted_row *counted, const struct api_row *call)
{
    struct ring *ring = current_ring();
    if (ring && !after_put(ring, ring_put_rows(ring, ROW_COUNTED, counted, sizeof *counted, ROW_API, call,
                                               sizeof *call)))
        ring_count_drop(ring);
}

/* Once a wait has been in vain, as on a hung file system, nobody waits again until the ring has drained. */
static void wait_for_room(const struct ring *ring)
{
    if (ring_used(ring) <= RING_BYTES / 2) {
        if (atomic_load_explicit(&congested, memory_order_relaxed))
            atomic_store(&congested, false);
        return;
    }
    int64_t deadline = clock_steady() + PATIENCE_NS;
    while (!atomic_load(&congested) && current_ring() == ring && ring_used(ring) > RING_BYTES / 2) {
        wake_writer();
        clock_sleep(200 * NS_PER_US);
        if (clock_steady() > deadline)
            atomic_store(&congested, true);
    }
}

void record_put_patiently(enum row_kind kind, const void *row, size_t size)
{
    const struct ring *ring = current_ring();
    if (ring)
        wait_for_room(ring);
    record_put(kind, row, size);
}

static struct memory_slot *slot_for(uint64_t key, uint64_t probe)
{
    return &memory[(key % MEMORY_SLOTS) ^ probe];
}

int64_t record_recall(uint64_t key)
{
    for (uint64_t probe = 0; probe < MEMORY_PROBES; probe++) {
        struct memory_slot *slot = slot_for(key, probe);
        uint64_t id = atomic_load_explicit(&slot->id, memory_order_acquire);
        if ((atomic_load_explicit(&slot->check, memory_order_relaxed) ^ id) == key)
            return (int64_t)id;
    }
    return 0;
}

void record_remember(uint64_t key, int64_t id)
{
    struct memory_slot *slot = slot_for(key, (uint64_t)id % MEMORY_PROBES);
    for (uint64_t probe = MEMORY_PROBES; probe-- > 0;)
        if (!atomic_load_explicit(&slot_for(key, probe)->id, memory_order_relaxed))
            slot = slot_for(key, probe);
    for (uint64_t probe = MEMORY_PROBES; probe-- > 0;) /* A key that is there gets the new id. */
        if ((slot_for(key, probe)->check ^ slot_for(key, probe)->id) == key)
            slot = slot_for(key, probe);
    atomic_store_explicit(&slot->check, key ^ (uint64_t)id, memory_order_relaxed);
    atomic_store_explicit(&slot->id, (uint64_t)id, memory_order_release);
}

/* Readers size their tables by id, so none is spent on a name that has no room. */
static struct ring *ring_with_room(size_t size)
{
    struct ring *ring = current_ring();
    return ring && (ring_used(ring) + 2 * size + 256 < RING_BYTES || after_put(ring, false)) ? ring : NULL;
}

uint32_t record_next_string_id(void)
{
    return atomic_fetch_add(&last_string, 1) + 1;
}

static COLD_PATH int64_t define_text(uint64_t key, const char *text, size_t size)
{
    struct ring *ring = size ? ring_with_room(size) : NULL;
    if (!ring)
        return 0;
    int64_t id = record_next_string_id();
    if (!after_put(ring, ring_put_string(ring, (uint32_t)id, text, size)))
        return 0;
    record_remember(key, id);
    return id;
}

int64_t record_text(const char *text, size_t size)
{
    size = size < STRING_MAX_BYTES ? size : STRING_MAX_BYTES;
    uint64_t key = hash_bytes(text, size, ROW_STRING);
    int64_t id = record_recall(key);
    return id ? id : define_text(key, text, size);
}

int64_t record_string(const char *text)
{
    return text ? record_text(text, strlen(text)) : 0;
}

static COLD_PATH int64_t define_frame(uint64_t key, struct frame_row row)
{
    struct ring *ring = ring_with_room(sizeof row);
    if (!ring)
        return 0;
    row.id = atomic_fetch_add(&last_frame, 1) + 1;
    if (!after_put(ring, ring_put_row(ring, ROW_FRAME, &row, sizeof row)))
        return 0;
    record_remember(key, row.id);
    return row.id;
}

HOT_PATH int64_t record_frame(const struct frame_row *frame)
{
    uint64_t key = hash_bytes(&frame->parent, sizeof *frame - offsetof(struct frame_row, parent), ROW_FRAME);
    int64_t id = record_recall(key);
    return id ? id : define_frame(key, *frame);
}

int64_t record_range_frame(int64_t parent, int64_t name, int64_t domain_name)
{
    uint64_t ids[] = {(uint64_t)parent << 32 | (uint64_t)name, (uint64_t)domain_name};
    uint64_t key = hash_bytes(ids, sizeof ids, ROW_RANGE);
    int64_t id = record_recall(key);
    return id ? id
              : define_frame(key,
                             (struct frame_row){0, parent, FRAME_RANGE, name, domain_name, UNKNOWN, UNKNOWN});
}

void record_fact(const char *key, const char *value)
{
    struct fact_row fact = {record_string(key), record_string(value)};
    record_row(ROW_FACT, &fact);
}

void record_notice(enum severity severity, const char *format, ...)
{
    char text[2048];
    va_list args;
    va_start(args, format);
    vsnprintf(text, sizeof text, format, args);
    va_end(args);
    struct notice_row notice = {timebase_now(), severity, record_string(text)};
    record_row(ROW_NOTICE, &notice);
}

void record_loss(enum loss_cause cause, int64_t start, int64_t end, int64_t records)
{
    struct loss_row loss = {start, end, cause, records};
    record_row(ROW_LOSS, &loss);
}

void record_forget_names(void)
{
    for (struct memory_slot *slot = memory; slot < memory + MEMORY_SLOTS; slot++) {
        atomic_store_explicit(&slot->id, 0, memory_order_relaxed);
        atomic_store_explicit(&slot->check, 0, memory_order_relaxed);
    }
    record_names_version++;
}

void record_reset(void)
{
    atomic_store(&record_ring, NULL);
    atomic_fetch_add(&record_epoch, 1);
    if (madvise(memory, sizeof memory, MADV_DONTNEED) != 0)
        memset(memory, 0, sizeof memory);
    atomic_store(&last_string, 0);
    atomic_store(&last_frame, 0);
}
