#include "format/ring.h"

#include "arch/inline.h"
#include "base/clock.h"
#include "format/shared_memory.h"

#include <errno.h>
#include <stdio.h>
#include <sys/mman.h>

#define WORDS (RING_BYTES / 8)
#define FETCH_AHEAD_BYTES 512
#define TOUCH_BYTES 4096 /* No page is smaller. */
#define KEY_ATTEMPTS 64

static _Atomic uint64_t *word_at(struct ring *ring, uint64_t position)
{
    return (_Atomic uint64_t *)&ring->words[position / 8 % WORDS];
}

static uint64_t tag(unsigned kind, uint64_t words)
{
    return (uint64_t)kind << 32 | words;
}

struct ring *ring_create(struct ring *retired)
{
    struct ring *ring = mmap(retired, sizeof *ring, PROT_READ | PROT_WRITE,
                             MAP_PRIVATE | MAP_ANONYMOUS | (retired ? MAP_FIXED : 0), -1, 0);
    return ring == MAP_FAILED ? NULL : ring;
}

int ring_share(struct ring *ring, const char *recording, uint64_t inode)
{
    for (int attempt = 0; attempt < KEY_ATTEMPTS; attempt++) {
        uint32_t nonce = ((uint32_t)clock_wall() + 2 * (uint32_t)attempt) | 1;
        int id = shared_memory_create(shared_memory_key(nonce, inode), sizeof *ring, ring);
        if (id < 0 && errno == EEXIST)
            continue;
        if (id < 0)
            break;
        snprintf(ring->recording, sizeof ring->recording, "%s", recording);
        ring->nonce = nonce;
        ring->key = shared_memory_key(nonce, inode);
        ring->layout = RING_LAYOUT;
        ring->magic = RING_MAGIC;
        /* The pages are taken now, so that no launch waits for one. */
        for (uint64_t position = 0; position < RING_BYTES; position += TOUCH_BYTES)
            atomic_store_explicit(word_at(ring, position), 0, memory_order_relaxed);
        return id;
    }
    return -1;
}

/* A process that has dropped root since may not remove its segment, and leaves that to a reader. */
void ring_unshare(struct ring *ring, int id)
{
    if (id < 0)
        return;
    ring->spent = true;
    shared_memory_remove(id);
}

void ring_retire(struct ring *ring)
{
    if (ring)
        ring_create(ring);
}

/* Returns the record's first word, marked as begun, or NULL. */
static _Atomic uint64_t *reserve(struct ring *ring, unsigned kind, uint64_t words)
{
    uint64_t head = atomic_load_explicit(&ring->head, memory_order_relaxed), padding;
    do {
        uint64_t to_end = WORDS - head / 8 % WORDS;
        padding = to_end < words ? to_end : 0;
        uint64_t tail = atomic_load_explicit(&ring->tail, memory_order_acquire);
        if ((int64_t)(head + (padding + words) * 8 - tail) > (int64_t)RING_BYTES)
            return NULL;
    } while (!atomic_compare_exchange_weak_explicit(&ring->head, &head, head + (padding + words) * 8,
                                                    memory_order_relaxed, memory_order_relaxed));
    if (padding)
        atomic_store_explicit(word_at(ring, head), tag(RING_KIND_PADDING, padding) | RING_FINISHED,
                              memory_order_release);
    /* Free room is cold, and the next reservation's atomic step would wait for these stores. */
    for (uint64_t ahead = 0; ahead < words * 8 && ahead < FETCH_AHEAD_BYTES; ahead += 64)
        arch_prefetch_to_write((const void *)word_at(ring, head + FETCH_AHEAD_BYTES + ahead));
    _Atomic uint64_t *record = word_at(ring, head + padding * 8);
    atomic_store_explicit(record, tag(kind, words), memory_order_relaxed);
    atomic_signal_fence(memory_order_seq_cst); /* A kill must never find a payload without its size. */
    return record;
}

bool ring_put_row(struct ring *ring, enum row_kind kind, const void *row, size_t size)
{
    uint64_t words = 1 + size / 8;
    _Atomic uint64_t *record = reserve(ring, kind, words);
    if (!record)
        return false;
    memcpy((void *)(record + 1), row, size);
    atomic_store_explicit(record, tag(kind, words) | RING_FINISHED, memory_order_release);
    return true;
}

bool ring_put_rows(struct ring *ring, enum row_kind kind, const void *row, size_t size,
                   enum row_kind next_kind, const void *next_row, size_t next_size)
{
    uint64_t words = 1 + size / 8, next_words = 1 + next_size / 8;
    _Atomic uint64_t *record = reserve(ring, kind, words + next_words);
    if (!record)
        return false;
    row_copy_fresh((void *)(record + 1), row, size);
    row_copy_fresh((void *)(record + words + 1), next_row, next_size);
    atomic_store_explicit(record + words, tag(next_kind, next_words) | RING_FINISHED, memory_order_relaxed);
    atomic_store_explicit(record, tag(kind, words) | RING_FINISHED, memory_order_release);
    return true;
}

bool ring_put_string(struct ring *ring, uint32_t id, const char *text, size_t size)
{
    struct string_head head = {id, (uint32_t)(size < STRING_MAX_BYTES ? size : STRING_MAX_BYTES)};
    uint64_t words = 2 + ((uint64_t)head.size + 7) / 8;
    _Atomic uint64_t *record = reserve(ring, ROW_STRING, words);
    if (!record)
        return false;
    memcpy(mempcpy((void *)(record + 1), &head, sizeof head), text, head.size);
    atomic_store_explicit(record, tag(ROW_STRING, words) | RING_FINISHED, memory_order_release);
    return true;
}

void ring_commit(struct ring *ring, const struct ring_commit *commit)
{
    uint32_t next = (atomic_load(&ring->commit) & 1) ^ 1;
    ring->commits[next] = *commit;
    atomic_store(&ring->commit, next);
    uint64_t tail = atomic_load(&ring->tail), first = tail / 8 % WORDS;
    uint64_t words = (uint64_t)min64((int64_t)((commit->tail - tail) / 8), WORDS);
    uint64_t before_wrap = words < WORDS - first ? words : WORDS - first;
    memset(&ring->words[first], 0, before_wrap * 8);
    memset(ring->words, 0, (words - before_wrap) * 8);
    atomic_store_explicit(&ring->tail, commit->tail, memory_order_release);
}
