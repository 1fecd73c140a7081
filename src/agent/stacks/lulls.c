#include "agent/stacks/lulls.h"

#include "agent/session/thread.h"
#include "agent/session/window.h"
#include "agent/stacks/python_layout.h"
#include "agent/stacks/python_peek.h"

#include <errno.h>
#include <sys/syscall.h>
#include <unistd.h>

#define PERIOD_NS (2 * NS_PER_MS)
#define LONG_LULL 100 /* Periods. After so many, only one in SPARSE is sampled. */
#define SPARSE 16
#define MOST_THREADS 16

static struct watched {
    _Atomic int64_t id;               /* 0 if free. */
    const char *_Atomic state;        /* Its PyThreadState, which may be gone. */
    struct ring_thread *_Atomic slot; /* NULL until the rest is set. */
} watched[MOST_THREADS];

static _Atomic bool sampling, called;
static int64_t lull, last_look; /* The first counts periods. */

static COLD_PATH struct watched *watch(struct thread *thread)
{
    for (struct watched *each = watched; thread->slot != &thread->spare && each < watched + MOST_THREADS;
         each++)
        if (!each->id && atomic_compare_exchange_strong(&each->id, &(int64_t){0}, thread->id))
            return each;
    return NULL;
}

/* An autograd thread is left out: whoever called backward() stands for it. */
void lulls_note_call(void)
{
    static _Thread_local struct watched *own;
    struct thread *thread = atomic_load_explicit(&sampling, memory_order_acquire) ? thread_self() : NULL;
    if (!thread)
        return;
    atomic_store_explicit(&called, true, memory_order_relaxed);
    const char *state = !thread->autograd.is_worker && python.is_initialized() ? python.this_thread() : NULL;
    if (!state || ((!own || own->id != thread->id) && !(own = watch(thread))))
        return;
    atomic_store_explicit(&own->state, state, memory_order_relaxed);
    atomic_store_explicit(&own->slot, thread->slot, memory_order_release);
}

static void free_place(struct watched *each)
{
    each->slot = NULL;
    each->id = 0;
}

static void sample(struct watched *each, int64_t now)
{
    const struct ring_thread *slot = each->slot;
    if (!slot)
        return;
    if (syscall(SYS_tgkill, getpid(), (pid_t)each->id, 0) != 0 && errno == ESRCH) {
        free_place(each);
        return;
    }
    struct cpu_sample_row row = {now, each->id, slot->in_call ? 0 : python_peek_stack(each->state),
                                 now - last_look, 1};
    if (row.stack)
        record_row(ROW_CPU_SAMPLE, &row);
}

static bool look(void)
{
    int64_t now = timebase_now();
    lull = atomic_exchange(&called, false) || !window_is_open() ? 0 : lull + 1;
    if (lull > LONG_LULL && lull % SPARSE)
        return true;
    for (size_t i = 0; lull && i < MOST_THREADS; i++)
        sample(&watched[i], now);
    last_look = now;
    return true;
}

static struct worker worker = {.name = "warpspy-lulls", .period_ns = PERIOD_NS, .work = look};

void lulls_start(void)
{
    if (!worker_stop(&worker, NS_PER_S))
        return;
    for (size_t i = 0; i < MOST_THREADS; i++)
        free_place(&watched[i]);
    lull = 0;
    last_look = timebase_now();
    sampling = python_peek_works() && worker_start(&worker);
    if (!sampling)
        record_notice(SEVERITY_WARNING, "Python's stacks were not sampled while the GPU was idle, since the "
                                        "system refuses process_vm_readv or a thread");
}

void lulls_stop(void)
{
    sampling = false;
    worker_stop(&worker, NS_PER_S);
}

void lulls_forget(void)
{
    sampling = false;
    worker_forget(&worker);
}
