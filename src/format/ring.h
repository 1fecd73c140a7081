/* The ring: shared memory that takes records from any thread at once, and outlives the process.
 *
 * Producers never block: a record that does not fit is dropped and counted. One consumer moves records to
 * the recording and then commits, which stores how far it got together with the file's size, so that
 * whoever finds the ring after a kill can cut the file back to that size and carry on with nothing twice.
 *
 * The finder may be another build. So all that comes before `threads`, the start of a thread's slot and the
 * form of a record never change, and the ring's `layout` says where the rest is. */
#pragma once

#include "base/error.h"
#include "format/writer.h"

#include <limits.h>
#include <stdatomic.h>

#define RING_BYTES (UINT64_C(8) << 20)
#define RING_THREADS 256
#define RING_OPEN_RANGES 32

/* A record is one word (a finished bit, kind, size in words) and its payload, and never wraps: padding
 * fills the end of the ring instead. Free room is all zeros, so an unwritten word reads as "not begun". */
#define RING_FINISHED (UINT64_C(1) << 63)
#define RING_KIND_PADDING 0xffff
#define RING_MAGIC UINT64_C(0x32676e6972707377)
/* Of a ring that feeds segments: a build that does not know them leaves it alone. */
#define RING_MAGIC_SERIES UINT64_C(0x33676e6972707377)

/* What one thread has begun and not finished. If the process dies, these become rows without an end. */
struct ring_thread {
    _Alignas(64) _Atomic int32_t taken;
    _Atomic int32_t in_call;
    _Atomic int32_t open_ranges;
    struct api_row call;
    struct range_row ranges[RING_OPEN_RANGES];
};

enum ring_plight {
    RING_STARVED =
        1, /* The disk is full. Rows are counted in `dropped`, and their names have not been written. */
    RING_ENDED = 2, /* The recording has ended, and its `ending` row is in the ring. */
};

struct ring_commit {
    uint64_t tail;
    int64_t file_size; /* For segments, see segment_size_at. */
    uint64_t dropped;
};

/* Offsets are in bytes: `call` and `ranges` within a thread's slot, the others within the ring. */
struct ring_layout {
    uint32_t threads, thread_count, thread_bytes;
    uint32_t call, call_columns;
    uint32_t ranges, range_count, range_columns;
    uint32_t words, word_count; /* A power of two. */
};

struct ring {
    uint64_t magic;
    char recording[PATH_MAX];
    struct ring_commit commits[2];
    _Atomic uint32_t commit; /* Which of the two holds. */
    _Atomic uint64_t dropped;
    uint32_t nonce; /* Of the recording. */
    uint32_t spent; /* The recording needs nothing more from it. */
    struct ring_layout layout;
    int32_t key;                        /* Of its shared memory. */
    _Atomic uint32_t plight;            /* ring_plight bits. */
    _Alignas(64) _Atomic uint64_t head; /* Bytes ever reserved. */
    _Alignas(64) _Atomic uint64_t tail; /* Bytes ever given back. */
    struct ring_thread threads[RING_THREADS];
    _Alignas(64) uint64_t words[RING_BYTES / 8];
};

_Static_assert(offsetof(struct ring, layout) == 4176 && offsetof(struct ring, head) == 4224 &&
                   offsetof(struct ring_thread, open_ranges) == 8,
               "other builds read these parts in place");

#define RING_LAYOUT \
    (struct ring_layout) \
    { \
        offsetof(struct ring, threads), RING_THREADS, sizeof(struct ring_thread), \
            offsetof(struct ring_thread, call), sizeof(struct api_row) / 8, \
            offsetof(struct ring_thread, ranges), RING_OPEN_RANGES, sizeof(struct range_row) / 8, \
            offsetof(struct ring, words), RING_BYTES / 8 \
    }

/* A ring in private memory, which takes the place of `retired` if that is not NULL. NULL when out of memory.
 */
struct ring *ring_create(struct ring *retired);
/* Moves a new ring to where it survives a kill and is found from this recording. Returns the id for
 * ring_unshare, or -1 with errno. The recording's header must then be given the ring's `nonce`. */
int ring_share(struct ring *ring, const char *recording, uint64_t inode);
/* Call once the recording is finished. */
void ring_unshare(struct ring *ring, int id);
/* Frees the ring's memory but keeps its addresses valid, so that a late producer does no harm. */
void ring_retire(struct ring *ring);

/* False if there is no room. The caller counts the loss with ring_count_drop, or waits and tries again. */
bool ring_put_row(struct ring *ring, enum row_kind kind, const void *row, size_t size);
/* Two at the price of one. The first is not seen until the second is whole too. */
bool ring_put_rows(struct ring *ring, enum row_kind kind, const void *row, size_t size,
                   enum row_kind next_kind, const void *next_row, size_t next_size);
bool ring_put_string(struct ring *ring, uint32_t id, const char *text, size_t size);

/* Copies a column at a time. Wider loads of a row that has just been written would stall the processor. */
static ALWAYS_INLINE void row_copy_fresh(void *to, const void *row, size_t size)
{
#pragma GCC unroll 16
    for (size_t column = 0; column < size / sizeof(int64_t); column++)
        ((volatile int64_t *)to)[column] = ((const int64_t *)row)[column];
}

static inline void ring_count_drop(struct ring *ring)
{
    atomic_fetch_add_explicit(&ring->dropped, 1, memory_order_relaxed);
}

static inline bool ring_has_plight(const struct ring *ring, enum ring_plight plight)
{
    return ring->magic == RING_MAGIC_SERIES && atomic_load(&ring->plight) & plight;
}

static inline uint64_t ring_used(const struct ring *ring)
{
    uint64_t tail = atomic_load_explicit(&ring->tail, memory_order_relaxed);
    return atomic_load_explicit(&ring->head, memory_order_relaxed) - tail;
}

/* Hands up to about `most` bytes of finished records to the writer, and returns the position after them. */
uint64_t ring_read(const struct ring *ring, struct writer *writer, uint64_t most);
/* Writes a loss row for drops since the last commit. Returns the count to commit. */
uint64_t ring_read_drops(const struct ring *ring, struct writer *writer, int64_t since, int64_t now);
/* Copies an open range of a thread that may be changing it. False if it did. */
bool ring_peek_range(const struct ring_thread *thread, int32_t place, struct range_row *copy);
/* Writes the calls and ranges that are still open. */
void ring_read_open(const struct ring *ring, struct writer *writer);
/* The layout of a ring of `size` bytes that any build made. False if it is none, or is damaged. */
bool ring_layout_of(const struct ring *ring, size_t size, struct ring_layout *layout);
/* Writes all that such a ring has not committed. Unless its process is `dead`, that is sound only if the ring
 * does not commit meanwhile. */
void ring_read_rest(const struct ring *ring, const struct ring_layout *layout, bool dead,
                    struct writer *writer);
/* The same without its records: only the calls and ranges that are open. */
void ring_read_rest_open(const struct ring *ring, const struct ring_layout *layout, struct writer *writer);
/* Call once the writer is flushed. Frees the room up to `commit->tail`. */
void ring_commit(struct ring *ring, const struct ring_commit *commit);

static inline const struct ring_commit *ring_last_commit(const struct ring *ring)
{
    return &ring->commits[atomic_load(&ring->commit) & 1];
}
