/* Activity buffers. As on hardware, one unfinished record holds back its whole buffer, and has the top bit of
 * its kind set; a forced flush delivers it without times; and a fault takes the times of all that was
 * pending, unless the device buffers are in pinned host memory. */
#include "cupti/inside.h"

#include <pthread.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#define UNFINISHED 0x80000000U

struct pending {
    uint32_t *kind;
    uint64_t *times;
    int64_t start, end;
    CUcontext context;
    uint64_t node;
    bool wiped;
};

struct buffer {
    struct buffer *next;
    uint8_t *bytes;
    size_t size, used, pending_count;
    struct pending pending[];
};

/* `delivering` is held while the client is handed buffers, and is taken before `filling`. */
static pthread_mutex_t delivering = PTHREAD_MUTEX_INITIALIZER, filling = PTHREAD_MUTEX_INITIALIZER;
static struct buffer *oldest, *current;
static CUpti_BuffersCallbackRequestFunc request;
static CUpti_BuffersCallbackCompleteFunc complete;
static _Atomic size_t dropped;
static _Atomic bool pinned, working;
static _Atomic int64_t period_ns;
static pthread_t worker;
static pid_t owner;

static void start_buffer(void)
{
    uint8_t *bytes = NULL;
    size_t size = 0, most_records = 0;
    cupti_must_not_flush = true;
    if (request)
        request(&bytes, &size, &most_records);
    cupti_must_not_flush = false;
    current = NULL;
    if (!bytes || !size)
        return;
    current = malloc(sizeof *current + size / sizeof(CUpti_ActivityMemcpy5) * sizeof(struct pending));
    *current = (struct buffer){.bytes = bytes, .size = size};
    struct buffer **last = &oldest;
    while (*last)
        last = &(*last)->next;
    *last = current;
}

void buffers_add(const void *record, const struct work *work, size_t times_offset)
{
    uint32_t kind = ((const CUpti_Activity *)record)->kind;
    size_t size = records_size(kind);
    pthread_mutex_lock(&filling);
    if (!current || current->used + size > current->size)
        start_buffer();
    if (current) {
        uint8_t *place = current->bytes + current->used;
        memcpy(place + sizeof kind, (const uint8_t *)record + sizeof kind, size - sizeof kind);
        __atomic_store_n((uint32_t *)place, work ? kind | UNFINISHED : kind, __ATOMIC_RELEASE);
        current->used += size;
        if (work) {
            bool early = work->correlation == standin_setting("STANDIN_EARLY_START", -1);
            current->pending[current->pending_count++] = (struct pending){(uint32_t *)place,
                                                                          (uint64_t *)(place + times_offset),
                                                                          work->start - early * NS_PER_S,
                                                                          work->end,
                                                                          work->stream->context,
                                                                          work->node};
        }
    } else {
        dropped++;
    }
    pthread_mutex_unlock(&filling);
}

void buffers_replay_untraced(const struct work *work, bool wiping)
{
    struct pending *last = NULL;
    pthread_mutex_lock(&filling);
    for (struct buffer *buffer = oldest; buffer; buffer = buffer->next)
        for (size_t i = 0; i < buffer->pending_count; i++)
            last = buffer->pending[i].node == work->node ? &buffer->pending[i] : last;
    if (last && !(last->wiped |= wiping))
        last->end = work->end;
    pthread_mutex_unlock(&filling);
}

void buffers_drop(size_t records)
{
    dropped += records;
}

/* Finishes the records whose work is over; true if that is all of them. */
static bool settle(struct buffer *buffer, bool forced)
{
    int64_t now = clock_wall(), lead = cupti_clock_lead();
    int64_t late = forced ? 0 : standin_setting("STANDIN_LATE_RECORDS_MS", 0) * NS_PER_MS;
    size_t left = 0;
    for (size_t i = 0; i < buffer->pending_count; i++) {
        struct pending *record = &buffer->pending[i];
        int64_t fault = record->context->fault_time;
        bool ran = now < fault ? record->end <= now - late : pinned && record->end < fault;
        if (ran) {
            record->times[0] = record->start + lead;
            record->times[1] = record->end + lead;
        }
        if (ran || forced || now >= fault)
            __atomic_and_fetch(record->kind, ~UNFINISHED, __ATOMIC_RELEASE);
        else
            buffer->pending[left++] = *record;
    }
    buffer->pending_count = left;
    return left == 0;
}

static void deliver(bool also_current, bool forced)
{
    struct buffer *ready = NULL, **last = &ready;
    pthread_mutex_lock(&delivering);
    pthread_mutex_lock(&filling);
    for (struct buffer **link = &oldest, *buffer; (buffer = *link);) {
        if ((buffer == current && !also_current) || !settle(buffer, forced)) {
            link = &buffer->next;
            continue;
        }
        *link = buffer->next;
        buffer->next = NULL;
        *last = buffer;
        last = &buffer->next;
        if (buffer == current)
            current = NULL;
    }
    pthread_mutex_unlock(&filling);
    cupti_must_not_flush = true;
    for (struct buffer *next; ready; ready = next) {
        next = ready->next;
        complete(NULL, 0, ready->bytes, ready->size, ready->used);
        free(ready);
    }
    cupti_must_not_flush = false;
    pthread_mutex_unlock(&delivering);
}

static void *deliver_full_buffers(void *unused)
{
    for (int64_t last = clock_steady(); working; clock_sleep(5 * NS_PER_MS)) {
        if (clock_steady() - last < period_ns)
            continue;
        deliver(false, false);
        last = clock_steady();
    }
    return unused;
}

CUptiResult cuptiActivityRegisterCallbacks(CUpti_BuffersCallbackRequestFunc on_request,
                                           CUpti_BuffersCallbackCompleteFunc on_complete)
{
    REFUSABLE(CUPTI_ERROR_UNKNOWN);
    pthread_mutex_lock(&filling);
    request = on_request;
    complete = on_complete;
    owner = getpid();
    pthread_mutex_unlock(&filling);
    if (!atomic_exchange(&working, true))
        pthread_create(&worker, NULL, deliver_full_buffers, NULL);
    cupti_attach();
    return CUPTI_SUCCESS;
}

CUptiResult cuptiActivityFlushAll(uint32_t flags)
{
    if (cupti_must_not_flush)
        standin_misuse("a flush inside a buffer or resource callback");
    REFUSABLE(CUPTI_ERROR_UNKNOWN);
    if (!working)
        return CUPTI_ERROR_INVALID_OPERATION;
    if (getpid() != owner)
        standin_misuse("a flush in a forked child");
    deliver(true, flags & CUPTI_ACTIVITY_FLAG_FLUSH_FORCED);
    return CUPTI_SUCCESS;
}

CUptiResult cuptiActivityFlushPeriod(uint32_t milliseconds)
{
    period_ns = milliseconds * NS_PER_MS;
    return CUPTI_SUCCESS;
}

/* Buffers that were not flushed first are lost. */
void buffers_finalize(void)
{
    if (period_ns)
        standin_misuse("a flush period left behind for the next profiler");
    if (atomic_exchange(&working, false))
        pthread_join(worker, NULL);
    pthread_mutex_lock(&filling);
    for (struct buffer *next; oldest; oldest = next) {
        next = oldest->next;
        free(oldest);
    }
    current = NULL;
    request = NULL;
    pthread_mutex_unlock(&filling);
}

CUptiResult cuptiActivityGetNextRecord(uint8_t *buffer, size_t size, CUpti_Activity **record)
{
    uint8_t *next = *record ? (uint8_t *)*record + records_size((*record)->kind) : buffer;
    if (next >= buffer + size)
        return CUPTI_ERROR_MAX_LIMIT_REACHED;
    if (!records_size(((CUpti_Activity *)next)->kind))
        return CUPTI_ERROR_INVALID_KIND;
    *record = (CUpti_Activity *)next;
    return CUPTI_SUCCESS;
}

CUptiResult cuptiActivityGetNumDroppedRecords(CUcontext context, uint32_t stream, size_t *count)
{
    (void)context, (void)stream;
    *count = atomic_exchange(&dropped, 0);
    return CUPTI_SUCCESS;
}

CUptiResult cuptiActivitySetAttribute(CUpti_ActivityAttribute attribute, size_t *size, void *value)
{
    (void)size;
    REFUSABLE(CUPTI_ERROR_INVALID_PARAMETER);
    if (attribute == CUPTI_ACTIVITY_ATTR_MEM_ALLOCATION_TYPE_HOST_PINNED)
        pinned = *(uint8_t *)value;
    return CUPTI_SUCCESS;
}
