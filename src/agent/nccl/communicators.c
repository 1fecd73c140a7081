#include "agent/nccl/communicators.h"

#include "agent/agent.h"
#include "agent/nccl/library.h"

#include <pthread.h>
#include <stdlib.h>

#define MOST_COMMUNICATORS 2048 /* At a time. */
#define MOST_RANKS (1 << 20)

static struct communicator {
    const void *handle; /* NULL until a wrapper has seen it. */
    uint64_t id;        /* NCCL's, or 0. */
    CUcontext context;
    struct communicator_row row; /* Its number is 0 until it is recorded. */
    bool whole;                  /* No operation has been missed. */
    bool asked, changed;
    int64_t collectives;
    int64_t (*pairs)[2]; /* Sends and receives, by peer. */
    size_t peer_count;
} known[MOST_COMMUNICATORS];

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static size_t count;
static int64_t last_number;
static bool all_whole, overflowed;

#define EACH(each) for (struct communicator * (each) = known; (each) < known + count; (each)++)

static void drop(struct communicator *communicator)
{
    free(communicator->pairs);
    *communicator = known[--count];
}

void communicators_reset(bool from_start)
{
    pthread_mutex_lock(&lock);
    while (count)
        drop(known);
    last_number = 0;
    all_whole = from_start;
    overflowed = false;
    pthread_mutex_unlock(&lock);
}

CUcontext communicators_context(struct thread *thread)
{
    CUcontext context = NULL;
    bool busy = thread->busy;
    thread->busy = true;
    if (agent.driver.cuCtxGetCurrent)
        agent.driver.cuCtxGetCurrent(&context);
    thread->busy = busy;
    return context;
}

static void set_id(struct communicator *communicator, uint64_t id)
{
    if (!id || communicator->id)
        return;
    communicator->row.id = (int64_t)(communicator->id = id);
    communicator->changed = true;
}

static struct communicator *add(const void *handle, uint64_t id, CUcontext context)
{
    if (count == MOST_COMMUNICATORS) {
        if (!overflowed)
            record_notice(SEVERITY_WARNING,
                          "some collectives have no communicator, since over %d were in use",
                          MOST_COMMUNICATORS);
        overflowed = true;
        return NULL;
    }
    struct communicator *added = &known[count++];
    *added = (struct communicator){
        handle, 0, context, {0, UNKNOWN, UNKNOWN, UNKNOWN, 0}, all_whole && !overflowed};
    set_id(added, id);
    return added;
}

static struct communicator *with_handle(const void *handle)
{
    EACH(each)
    if (each->handle == handle)
        return each;
    return NULL;
}

static struct communicator *with_id(const void *handle, uint64_t id, CUcontext context)
{
    EACH(each)
    if (each->id == id && each->context == context && !(handle && each->handle))
        return each;
    return NULL;
}

static void record_changes(struct communicator *communicator)
{
    if (communicator->changed && communicator->row.number) {
        record_row(ROW_COMMUNICATOR, &communicator->row);
        communicator->changed = false;
    }
}

static void introduce(struct communicator *communicator)
{
    if (!communicator->row.number) {
        communicator->row.number = ++last_number;
        communicator->changed = true;
    }
    record_changes(communicator);
}

void communicators_add(struct thread *thread, const void *handle, uint64_t id, int64_t surrogate,
                       bool surrogate_lasts, int rank, int ranks)
{
    CUcontext context = communicators_context(thread);
    pthread_mutex_lock(&lock);
    struct communicator *old = handle ? with_handle(handle) : with_id(NULL, id, context);
    if (old)
        drop(old);
    struct communicator *added = add(handle, id, context);
    if (added) {
        added->row = (struct communicator_row){0, id ? (int64_t)id : surrogate, rank, ranks, 0};
        added->whole = added->asked = true;
    }
    if (added && (id || surrogate_lasts))
        introduce(added);
    pthread_mutex_unlock(&lock);
}

void communicators_remove(const void *handle, uint64_t id, int rank)
{
    pthread_mutex_lock(&lock);
    for (size_t i = count; i-- > 0;)
        if (handle ? known[i].handle == handle
                   : id && known[i].id == id && (known[i].row.rank == rank || known[i].row.rank == UNKNOWN))
            drop(&known[i]);
    pthread_mutex_unlock(&lock);
}

void communicators_identify(const void *handle, uint64_t id)
{
    pthread_mutex_lock(&lock);
    struct communicator *communicator = handle ? with_handle(handle) : NULL;
    if (communicator) {
        set_id(communicator, id);
        record_changes(communicator);
    }
    pthread_mutex_unlock(&lock);
}

/* A handle with another id has been reused. */
static struct communicator *find_by_handle(const struct nccl_call *call)
{
    struct communicator *found = call->handle ? with_handle(call->handle) : NULL;
    if (!found || !call->id || !found->id || found->id == call->id)
        return found;
    drop(found);
    return NULL;
}

/* Takes the lock, which is not held while CUDA or NCCL is asked. */
static struct communicator *find_and_lock(struct thread *thread, const struct nccl_call *call)
{
    struct communicator_row told = {.rank = UNKNOWN, .ranks = UNKNOWN};
    struct communicator *found;
    if (call->handle) {
        pthread_mutex_lock(&lock);
        if ((found = find_by_handle(call)) && found->asked)
            return found;
        pthread_mutex_unlock(&lock);
        nccl_library_ask(thread, call->handle, &told);
    }
    CUcontext context = communicators_context(thread);
    pthread_mutex_lock(&lock);
    found = find_by_handle(call);
    if (!found && call->id)
        found = with_id(call->handle, call->id, context);
    if (!found)
        found = add(call->handle, call->id, context);
    if (found && call->handle) {
        found->handle = call->handle;
        found->asked = found->changed = true;
    }
    if (found && told.ranks != UNKNOWN) {
        found->row.rank = told.rank;
        found->row.ranks = told.ranks;
    }
    return found;
}

/* NULL for a peer that there cannot be. */
static int64_t *counter_of(struct communicator *communicator, const struct nccl_call *call)
{
    if (call->operation != COLLECTIVE_SEND && call->operation != COLLECTIVE_RECEIVE)
        return &communicator->collectives;
    size_t peer = (size_t)call->peer, had = communicator->peer_count;
    if (peer >= MOST_RANKS)
        return NULL;
    if (peer >= had) {
        size_t room = 2 * peer + 1;
        int64_t(*pairs)[2] = realloc(communicator->pairs, room * sizeof *pairs);
        communicator->whole &= pairs != NULL;
        if (!pairs)
            return NULL;
        memset(pairs + had, 0, (room - had) * sizeof *pairs);
        communicator->pairs = pairs;
        communicator->peer_count = room;
    }
    return &communicator->pairs[peer][call->operation == COLLECTIVE_RECEIVE];
}

int64_t communicators_count(struct thread *thread, const struct nccl_call *call, struct collective_row *row)
{
    int64_t ranks = row->communicator = row->sequence = row->ordinal = UNKNOWN;
    if (!call->handle && !call->id)
        return ranks;
    struct communicator *communicator = find_and_lock(thread, call);
    if (communicator) {
        int64_t *counter = counter_of(communicator, call);
        set_id(communicator, call->id);
        introduce(communicator);
        row->communicator = communicator->row.number;
        row->ordinal = counter ? (*counter)++ : UNKNOWN;
        row->sequence = communicator->whole ? row->ordinal : UNKNOWN;
        ranks = communicator->row.ranks;
    }
    pthread_mutex_unlock(&lock);
    return ranks;
}
