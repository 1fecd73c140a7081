#include "agent/nccl/batches.h"

#include "agent/agent.h"
#include "agent/nccl/communicators.h"
#include "agent/nccl/graph_members.h"
#include "agent/nccl/library.h"
#include "agent/nvtx/range_stack.h"
#include "agent/session/window.h"
#include "agent/stacks/stacks.h"
#include "base/text.h"

#include <pthread.h>
#include <stdlib.h>

#define RECENT 64
#define MOST_MEMBERS (1 << 15)

struct member {
    struct collective_node_row row;
    const void *place; /* Its stream or, where that is not known, its context. */
};

static struct batch {
    int64_t number, thread;
    const char *function;
    bool recorded; /* It began inside the window. */
    bool awaited;  /* A thread of NCCL's may yet launch for it. */
    bool launched, mixed;
    struct carrier_row last; /* Of its latest launch. */
    struct member *members;
    size_t count, capacity;
} recent[RECENT];

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static int64_t last_number; /* It goes on rising in a later session. */
static _Atomic int64_t issued;

_Atomic bool batches_followed;

void batches_reset(void)
{
    pthread_mutex_lock(&lock);
    for (struct batch *batch = recent; batch < recent + RECENT; batch++) {
        free(batch->members);
        *batch = (struct batch){0};
    }
    issued = 0;
    pthread_mutex_unlock(&lock);
}

/* NULL if it has made way for others. */
static struct batch *batch_of(int64_t number)
{
    struct batch *batch = &recent[number % RECENT];
    return number && batch->number == number ? batch : NULL;
}

/* One whose call has yet to return is passed over, unless all are. */
static struct batch *begin_batch(const struct thread *thread)
{
    struct batch *batch = &recent[++last_number % RECENT];
    for (int tries = 1; tries < RECENT && batch->function; tries++)
        batch = &recent[++last_number % RECENT];
    *batch = (struct batch){last_number,
                            thread->id,
                            .recorded = window_is_open(),
                            .awaited = true,
                            .members = batch->members,
                            .capacity = batch->capacity};
    return batch;
}

static void add_member(struct batch *batch, const struct collective_row *row, const void *place)
{
    if (batch->count == batch->capacity) {
        size_t room = batch->capacity ? 2 * batch->capacity : 1;
        struct member *members =
            room <= MOST_MEMBERS ? realloc(batch->members, room * sizeof *members) : NULL;
        if (!members)
            return;
        batch->members = members;
        batch->capacity = room;
    }
    batch->members[batch->count++] =
        (struct member){{UNKNOWN, UNKNOWN, row->batch, row->range, row->stack, row->communicator,
                         row->operation, row->bytes, row->datatype, row->reduction, row->peer},
                        place};
    batch->mixed |= batch->members->row.communicator != row->communicator;
}

static void record_outcome(struct thread *thread, const struct batch *batch, enum carrier_kind kind)
{
    struct carrier_row row = {
        quick_clock_read(&thread->clock), batch->number, kind, UNKNOWN, UNKNOWN, UNKNOWN, UNKNOWN};
    if (batch->recorded)
        record_row(ROW_CARRIER, &row);
}

/* Without a wrapper, nothing tells where a group ends. So a batch ends with its launch, and what NCCL will
 * launch nothing for is kept out. */
void batches_issue(struct thread *thread, const struct nccl_call *call)
{
    struct nccl_thread *own = &thread->nccl;
    struct collective_row row = {.time = quick_clock_read(&thread->clock),
                                 .thread = thread->id,
                                 .range = range_stack_path(thread),
                                 .stack = agent.settings.stacks && window_is_open() ? stacks_here() : 0,
                                 .operation = call->operation,
                                 .bytes = call->bytes,
                                 .datatype = call->datatype,
                                 .reduction = call->reduction,
                                 .peer = call->peer};
    int64_t ranks = communicators_count(thread, call, &row);
    const void *place = call->stream ? (const void *)call->stream : communicators_context(thread);
    bool idle = !own->wrapped && call->operation < COLLECTIVE_SEND && (!call->bytes || ranks == 1);
    pthread_mutex_lock(&lock);
    struct batch *batch = idle ? NULL : batch_of(own->batch);
    if (!batch || batch->launched || (!batch->recorded && !own->groups))
        batch = begin_batch(thread);
    row.batch = batch->number;
    batch->function = own->wrapped;
    add_member(batch, &row, place);
    if (batch->recorded)
        record_row(ROW_COLLECTIVE, &row);
    if (idle) {
        record_outcome(thread, batch, CARRIER_NONE);
        batch->awaited = false;
    } else {
        own->batch = batch->number;
    }
    atomic_store_explicit(&issued, issued + 1, memory_order_relaxed);
    pthread_mutex_unlock(&lock);
    own->ordinary = true;
    own->indifferent = false;
}

void batches_finish(struct thread *thread, int result)
{
    pthread_mutex_lock(&lock);
    struct batch *batch = batch_of(thread->nccl.batch);
    if (batch) {
        batch->function = NULL;
        batch->awaited = result == NCCL_IN_PROGRESS;
    }
    if (batch && !batch->awaited && (result != NCCL_SUCCESS || !batch->launched))
        record_outcome(thread, batch, result == NCCL_SUCCESS ? CARRIER_NONE : CARRIER_FAILED);
    pthread_mutex_unlock(&lock);
    thread->nccl.batch = thread->nccl.carried = 0;
    thread->nccl.indifferent = thread->nccl.ordinary;
}

/* The one communicator that has members there; UNKNOWN if several have, and 0 if none. */
static int64_t communicator_at(const struct batch *batch, CUstream stream, CUcontext context)
{
    int64_t found = 0;
    for (const struct member *member = batch->members; member < batch->members + batch->count; member++)
        if (member->place == stream || member->place == context)
            found = !found || found == member->row.communicator ? member->row.communicator : UNKNOWN;
    return found;
}

/* The newest that has had no launch, since an older one may never get any. */
static struct batch *awaited_at(CUstream stream, CUcontext context)
{
    for (int64_t number = last_number; number > 0 && number > last_number - RECENT; number--) {
        struct batch *batch = batch_of(number);
        if (batch && batch->awaited && !batch->launched && communicator_at(batch, stream, context))
            return batch;
    }
    return NULL;
}

static void carry(struct thread *thread, const struct batch_launch *launch)
{
    struct nccl_thread *own = &thread->nccl;
    CUstream stream = launch->handle ? launch->handle : CU_STREAM_LEGACY;
    CUcontext context = own->wrapped ? NULL : communicators_context(thread);
    pthread_mutex_lock(&lock);
    struct batch *batch = own->ordinary ? NULL : awaited_at(stream, context);
    if (batch || (batch = batch_of(own->batch))) {
        int64_t communicator = batch->mixed ? communicator_at(batch, stream, context) : 0;
        own->batch = own->carried = batch->number;
        batch->launched = true;
        batch->last = (struct carrier_row){quick_clock_read(&thread->clock),
                                           batch->number,
                                           CARRIER_KERNEL,
                                           communicator ? communicator : UNKNOWN,
                                           launch->correlation,
                                           launch->context,
                                           launch->stream};
    }
    if (batch && batch->recorded)
        record_row(ROW_CARRIER, &batch->last);
    pthread_mutex_unlock(&lock);
}

/* A kernel of the program's own can have NCCL's types among its arguments. */
static bool is_nccls(const char *symbol)
{
    const char *name = symbol ? symbol + strspn(symbol, "_Z0123456789") : "";
    return text_starts(name, "nccl");
}

__attribute__((noinline)) void batches_launch(struct thread *thread, const struct batch_launch *launch)
{
    struct nccl_thread *own = &thread->nccl;
    own->carried = 0;
    if (own->wrapped || (batches_followed && is_nccls(launch->symbol))) {
        carry(thread, launch);
    } else if (!own->groups) {
        own->batch = 0;
        own->ordinary = own->indifferent = true;
    }
}

COLD_PATH void batches_capture(struct thread *thread, uint64_t key)
{
    pthread_mutex_lock(&lock);
    struct batch *batch = batch_of(thread->nccl.carried);
    if (batch) {
        int64_t only = batch->last.communicator, members = 0;
        batch->last.kind = CARRIER_CAPTURED;
        if (batch->recorded)
            record_row(ROW_CARRIER, &batch->last);
        /* A batch that has several kernels is listed with the first, unless it is known whose each is. */
        for (struct member *each = batch->members; each < batch->members + batch->count; each++)
            if (each->row.member == UNKNOWN && (only == UNKNOWN || only == each->row.communicator)) {
                each->row.member = members++;
                graph_members_add(key, &each->row);
            }
    }
    pthread_mutex_unlock(&lock);
    thread->nccl.carried = 0;
}

int64_t batches_issued(void)
{
    return issued;
}

void batches_show_call(const struct thread *thread, const char *function)
{
    pthread_mutex_lock(&lock);
    struct batch *batch = batch_of(thread->nccl.batch);
    if (batch)
        batch->function = function;
    pthread_mutex_unlock(&lock);
}

void batches_each_call(void (*visit)(int64_t thread, const char *function))
{
    pthread_mutex_lock(&lock);
    for (const struct batch *batch = recent; batch < recent + RECENT; batch++)
        if (batch->function)
            visit(batch->thread, batch->function);
    pthread_mutex_unlock(&lock);
}
