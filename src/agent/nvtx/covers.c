#include "agent/nvtx/covers.h"

#include "agent/session/record.h"

#include <pthread.h>

/* When a cover goes, each later one needs a new frame. With hundreds open and ending all the time, frames
 * would crowd the work out of the recording. So each range earns a few, and when those are spent only the
 * oldest covers stay. */
#define ALWAYS_KEPT 32
#define MOST_CREDIT 32768
#define CREDIT_PER_RANGE 16

HOT_DATA _Atomic uint64_t covers_version = 1;

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static struct covers covers;
static uint64_t last_number;
static uint32_t epoch;
static int64_t credit;

static void on_fork_child(void)
{
    pthread_mutex_init(&lock, NULL);
    epoch = 0;
}

__attribute__((constructor)) static void on_load(void)
{
    pthread_atfork(NULL, NULL, on_fork_child);
}

static void note_change(void)
{
    uint64_t version = atomic_load_explicit(&covers_version, memory_order_relaxed);
    atomic_store_explicit(&covers_version, version + 1, memory_order_relaxed);
}

const struct covers *covers_lock(void)
{
    pthread_mutex_lock(&lock);
    if (epoch != atomic_load(&record_epoch)) {
        epoch = atomic_load(&record_epoch);
        covers.count = covers.left_out = 0;
        credit = MOST_CREDIT;
        note_change();
    }
    return &covers;
}

void covers_unlock(size_t moved)
{
    credit -= moved > ALWAYS_KEPT ? (int64_t)moved : 0;
    if (credit < 0 && covers.count > ALWAYS_KEPT) {
        while (covers.count > ALWAYS_KEPT)
            covers.left_out += covers.at[--covers.count].ranges;
        note_change();
    }
    pthread_mutex_unlock(&lock);
}

uint64_t covers_start(int64_t name, int64_t domain_name)
{
    covers_lock();
    credit = min64(credit + CREDIT_PER_RANGE, MOST_CREDIT);
    struct cover *cover = covers.at, *end = covers.at + covers.count;
    while (cover < end && (cover->name != name || cover->domain_name != domain_name))
        cover++;
    uint64_t number = 0;
    if (cover < end) {
        cover->ranges++;
        number = cover->number;
    } else if (covers.count < COVERS_MAX) {
        number = ++last_number;
        covers.at[covers.count++] = (struct cover){number, name, domain_name, 1};
        note_change();
    } else if (!covers.left_out++) {
        note_change();
    }
    covers_unlock(0);
    return number;
}

void covers_end(uint64_t number)
{
    covers_lock();
    size_t index = covers.count;
    while (index && covers.at[index - 1].number != number)
        index--;
    if (!index) {
        if (covers.left_out && !--covers.left_out)
            note_change();
    } else if (!--covers.at[index - 1].ranges) {
        memmove(&covers.at[index - 1], &covers.at[index], (covers.count-- - index) * sizeof *covers.at);
        note_change();
    }
    covers_unlock(0);
}
