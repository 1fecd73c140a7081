#include "agent/cupti/pause.h"

#include "agent/cupti/activity.h"
#include "base/clock.h"

#include <pthread.h>
#include <sched.h>

/* Enough to launch a graph of a thousand nodes. A longer call may be waiting for the very thread that waits.
 */
#define PATIENCE_NS (500 * NS_PER_US)

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static int pauses;
static bool shared; /* More calls may join the pause. */
/* Each side sets its own and then reads the other's, so at least one sees the other. */
static _Atomic bool paused;
static _Atomic int forbidding;

void pause_reset(void)
{
    pauses = 0;
    forbidding = 0;
    paused = shared = false;
}

static void resume(void)
{
    if (paused)
        activity_resume_work();
    paused = shared = false;
}

void pause_forbid(void)
{
    forbidding++;
    if (!paused)
        return;
    for (int64_t deadline = clock_steady() + PATIENCE_NS; paused && clock_steady() < deadline;)
        sched_yield();
    pthread_mutex_lock(&lock);
    resume();
    pthread_mutex_unlock(&lock);
}

void pause_allow(void)
{
    forbidding--;
}

bool pause_is_allowed(void)
{
    return !forbidding;
}

bool pause_begin(bool wiping)
{
    pthread_mutex_lock(&lock);
    bool was_paused = atomic_exchange(&paused, true);
    bool allowed = !forbidding && (!pauses || (shared && !wiping));
    if (!allowed) {
        paused = was_paused;
    } else if (!pauses++) {
        activity_pause_work(wiping);
        shared = !wiping;
    }
    pthread_mutex_unlock(&lock);
    return allowed;
}

bool pause_end(void)
{
    pthread_mutex_lock(&lock);
    bool lasted = paused;
    if (!--pauses)
        resume();
    pthread_mutex_unlock(&lock);
    return lasted;
}
