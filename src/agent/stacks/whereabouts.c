#include "agent/stacks/whereabouts.h"

#include "agent/agent.h"
#include "agent/nccl/batches.h"
#include "agent/session/thread_name.h"
#include "agent/session/timebase.h"
#include "agent/stacks/python_layout.h"
#include "agent/stacks/python_peek.h"
#include "agent/stacks/stacks.h"
#include "base/file.h"
#include "base/hash.h"

#include <pthread.h>
#include <stdio.h>

#define MOST_THREADS 1024

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static struct whereabouts_row rows[MOST_THREADS], found_rows[FOUND_CALLS_MOST];
static size_t count, found_count;
static uint64_t last_hash;
static enum { UNTRIED, READABLE, UNREADABLE } python_is;

void whereabouts_reset(void)
{
    pthread_mutex_lock(&lock);
    last_hash = found_count = 0;
    python_is = UNTRIED;
    pthread_mutex_unlock(&lock);
}

static struct whereabouts_row *row_of(int64_t thread)
{
    static struct whereabouts_row spare;
    for (size_t i = 0; i < count; i++)
        if (rows[i].thread == thread)
            return &rows[i];
    if (count == MOST_THREADS)
        return &spare;
    rows[count] = (struct whereabouts_row){.thread = thread};
    return &rows[count++];
}

static bool can_read_python(void)
{
    struct error err;
    if (python_is == UNTRIED && !python_layout_present())
        python_is = UNREADABLE;
    if (python_is != UNTRIED)
        return python_is == READABLE;
    bool readable = (stacks_have_python() || python_layout_find(&err)) &&
                    (python_peek_works() || error_set(&err, "the system refuses process_vm_readv"));
    if (!readable)
        record_notice(SEVERITY_INFO, "where Python's threads wait is not known: %.*s",
                      (int)strcspn(err.text, ";"), err.text);
    python_is = readable ? READABLE : UNREADABLE;
    return readable;
}

static void note_stack(int64_t thread, int64_t stack)
{
    row_of(thread)->stack = stack;
}

static void note_nccl_call(int64_t thread, const char *function)
{
    row_of(thread)->call = record_string(function);
}

/* A thread that goes on to another call meanwhile is not waiting, and either call will do. */
static __attribute__((no_sanitize("thread"))) void note_open_calls(const struct ring *ring)
{
    for (size_t i = 0; ring && i < RING_THREADS; i++) {
        const struct ring_thread *slot = &ring->threads[i];
        if (slot->taken && slot->in_call)
            row_of(slot->call.thread)->call = slot->call.name;
    }
}

static void record_name(int64_t thread)
{
    char path[64], name[32];
    snprintf(path, sizeof path, "/proc/self/task/%lld/comm", (long long)thread);
    uint64_t key = hash_bytes(&thread, sizeof thread, ROW_WHEREABOUTS);
    if (record_recall(key) || file_read_small(path, name, sizeof name) <= 0)
        return;
    name[strcspn(name, "\n")] = '\0';
    thread_name_record(thread, name);
    record_remember(key, 1);
}

static void keep_found_calls(const struct found_calls *found)
{
    found_count = (size_t)min64(found->count, COUNT_OF(found_rows));
    for (size_t i = 0; i < found_count; i++) {
        const struct found_call *call = &found->calls[i];
        found_rows[i] = *row_of(call->thread);
        found_rows[i].call = record_text(call->function, strnlen(call->function, sizeof call->function));
    }
}

/* Their returns are not seen, so they stand until there is a sign of movement. */
static void note_found_calls(void)
{
    for (size_t i = 0; i < found_count && !agent.has_launched; i++)
        if (row_of(found_rows[i].thread)->stack == found_rows[i].stack)
            row_of(found_rows[i].thread)->call = found_rows[i].call;
}

/* The outermost call is the one that counts. */
void whereabouts_look(const struct found_calls *found)
{
    pthread_mutex_lock(&lock);
    count = 0;
    if (can_read_python())
        python_peek_threads(note_stack);
    note_open_calls(record_ring);
    batches_each_call(note_nccl_call);
    if (found)
        keep_found_calls(found);
    note_found_calls();
    uint64_t hash = hash_bytes(rows, count * sizeof *rows, 0);
    int64_t now = timebase_now();
    for (size_t i = 0; hash != last_hash && i < count; i++) {
        rows[i].time = now;
        record_name(rows[i].thread);
        record_row(ROW_WHEREABOUTS, &rows[i]);
    }
    last_hash = hash;
    pthread_mutex_unlock(&lock);
}
