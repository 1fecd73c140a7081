#include "agent/nccl/wrappers.h"

#include "agent/nccl/batches.h"
#include "agent/nccl/communicators.h"
#include "agent/nccl/library.h"
#include "agent/nccl/payloads.h"
#include "agent/session/imports.h"
#include "base/hash.h"

#include <errno.h>

/* Each with the positions, from 1, of its count, reduction, peer and communicator; 0 for none. The datatype
 * follows the count, and the stream the communicator. */
/* clang-format off */
#define WITH_CONFIG(O, name, ...) O(name, __VA_ARGS__) O(name##Config, __VA_ARGS__)
#define OPERATIONS(O) \
    WITH_CONFIG(O, ncclAllReduce, COLLECTIVE_ALL_REDUCE, 3, 5, 0, 6) \
    WITH_CONFIG(O, ncclAllGather, COLLECTIVE_ALL_GATHER, 3, 0, 0, 5) \
    WITH_CONFIG(O, ncclReduceScatter, COLLECTIVE_REDUCE_SCATTER, 3, 5, 0, 6) \
    WITH_CONFIG(O, ncclAlltoAll, COLLECTIVE_ALL_TO_ALL, 3, 0, 0, 5) \
    WITH_CONFIG(O, ncclBroadcast, COLLECTIVE_BROADCAST, 3, 0, 5, 6) \
    WITH_CONFIG(O, ncclReduce, COLLECTIVE_REDUCE, 3, 5, 6, 7) \
    WITH_CONFIG(O, ncclGather, COLLECTIVE_GATHER, 3, 0, 5, 6) \
    WITH_CONFIG(O, ncclScatter, COLLECTIVE_SCATTER, 3, 0, 5, 6) \
    O(ncclBcast, COLLECTIVE_BROADCAST, 2, 0, 4, 5) \
    O(ncclSend, COLLECTIVE_SEND, 2, 0, 4, 5) \
    O(ncclRecv, COLLECTIVE_RECEIVE, 2, 0, 4, 5)
#define FUNCTIONS(O) \
    OPERATIONS(O) O(ncclGroupStart) O(ncclGroupEnd) O(ncclCommInitRank) O(ncclCommInitRankConfig) \
    O(ncclCommDestroy) O(ncclCommAbort)

#define NUMBER(name, ...) NUMBER_##name,
enum { FUNCTIONS(NUMBER) FUNCTION_COUNT };
/* clang-format on */

static struct import imports[FUNCTION_COUNT];
static struct import_users users;

#define REAL(name) ((__typeof__(wrap_##name) *)imports[NUMBER_##name].function)

/* An operation's arguments are all integers or pointers, and nine at most. */
typedef int operation_function(void *, void *, void *, void *, void *, void *, void *, void *, void *);

struct form {
    uint8_t operation, count, reduction, peer, communicator;
};

/* NULL unless the call is to be followed. NCCL may call its own functions through the program's imports. */
static struct thread *enter(int number)
{
    int host_errno = errno;
    struct thread *thread = batches_followed ? thread_self() : NULL;
    errno = host_errno;
    if (!thread || thread->nccl.wrapped)
        return NULL;
    thread->nccl.wrapped = imports[number].name;
    thread->nccl.call = (struct nccl_call){0};
    thread->nccl.deferred = false;
    return thread;
}

/* False if the session that it entered in is over. */
static bool leave(struct thread *thread)
{
    bool current = thread && batches_followed && thread_self() == thread && thread->nccl.wrapped;
    if (thread)
        thread->nccl.wrapped = NULL;
    return current;
}

static void settle(struct thread *thread, int result)
{
    if (thread->nccl.groups)
        batches_show_call(thread, NULL);
    else
        batches_finish(thread, result);
}

static struct nccl_call describe(struct form form, void *const *arguments)
{
    static const uint8_t sizes[DATATYPE_COUNT] = {1, 1, 4, 4, 8, 8, 2, 4, 8, 2, 1, 1};
#define INTEGER(position) (uint32_t)(uintptr_t) arguments[(position)-1]
    uint32_t type = INTEGER(form.count + 1);
    CUstream stream = arguments[form.communicator];
    return (struct nccl_call){
        form.operation,
        type < DATATYPE_COUNT ? (int64_t)((uintptr_t)arguments[form.count - 1] * sizes[type]) : UNKNOWN,
        type < DATATYPE_COUNT ? (int64_t)type : UNKNOWN,
        form.reduction ? min64(INTEGER(form.reduction), REDUCTION_CUSTOM) : UNKNOWN,
        form.peer ? (int32_t)INTEGER(form.peer) : UNKNOWN,
        arguments[form.communicator - 1],
        stream ? stream : CU_STREAM_LEGACY};
}

/* The row is written before the call can block: at once, or with the payload that is the call's first act. */
static int follow(int number, struct form form, void *const *a)
{
    struct thread *thread = enter(number);
    int host_errno = errno;
    if (thread) {
        thread->nccl.call = describe(form, a);
        if (!(thread->nccl.deferred = payloads_heard))
            batches_issue(thread, &thread->nccl.call);
    }
    errno = host_errno;
    int result = ((operation_function *)imports[number].function)(a[0], a[1], a[2], a[3], a[4], a[5], a[6],
                                                                  a[7], a[8]);
    host_errno = errno;
    if (leave(thread)) {
        if (thread->nccl.deferred) /* No payload came. */
            batches_issue(thread, &thread->nccl.call);
        settle(thread, result);
    }
    errno = host_errno;
    return result;
}

#define WRAP(name, ...) \
    static int wrap_##name(void *a, void *b, void *c, void *d, void *e, void *f, void *g, void *h, void *i) \
    { \
        return follow(NUMBER_##name, (struct form){__VA_ARGS__}, (void *[]){a, b, c, d, e, f, g, h, i}); \
    }
OPERATIONS(WRAP)

static int wrap_ncclGroupStart(void)
{
    struct thread *thread = enter(NUMBER_ncclGroupStart);
    int result = REAL(ncclGroupStart)();
    if (leave(thread))
        thread->nccl.groups++;
    return result;
}

static int wrap_ncclGroupEnd(void)
{
    struct thread *thread = enter(NUMBER_ncclGroupEnd);
    if (thread)
        batches_show_call(thread, thread->nccl.wrapped);
    int result = REAL(ncclGroupEnd)(), host_errno = errno;
    if (leave(thread)) {
        thread->nccl.groups -= thread->nccl.groups > 0;
        settle(thread, result);
    }
    errno = host_errno;
    return result;
}

struct unique_id {
    char bytes[128];
};

/* Where NCCL tells no id, the token that the ranks were brought together with gives one. */
static int made(struct thread *thread, int result, void **handle, const struct unique_id *token, int rank,
                int ranks)
{
    int host_errno = errno;
    if (leave(thread) && (result == NCCL_SUCCESS || result == NCCL_IN_PROGRESS) && *handle)
        communicators_add(thread, *handle, thread->nccl.call.id, (int64_t)hash_bytes(token, sizeof *token, 0),
                          !payloads_heard || nccl_library_version() < PAYLOADS_FIRST_WITH_IDS, rank, ranks);
    errno = host_errno;
    return result;
}

static int wrap_ncclCommInitRank(void **handle, int ranks, struct unique_id token, int rank)
{
    struct thread *thread = enter(NUMBER_ncclCommInitRank);
    return made(thread, REAL(ncclCommInitRank)(handle, ranks, token, rank), handle, &token, rank, ranks);
}

static int wrap_ncclCommInitRankConfig(void **handle, int ranks, struct unique_id token, int rank,
                                       void *config)
{
    struct thread *thread = enter(NUMBER_ncclCommInitRankConfig);
    return made(thread, REAL(ncclCommInitRankConfig)(handle, ranks, token, rank, config), handle, &token,
                rank, ranks);
}

static void *forgotten(void *handle)
{
    int host_errno = errno;
    if (batches_followed)
        communicators_remove(handle, 0, 0);
    errno = host_errno;
    return handle;
}

static int wrap_ncclCommDestroy(void *handle)
{
    return REAL(ncclCommDestroy)(forgotten(handle));
}

static int wrap_ncclCommAbort(void *handle)
{
    return REAL(ncclCommAbort)(forgotten(handle));
}

void wrappers_put_in(void)
{
#define WRAPPER(name, ...) IMPORT(name, NULL, wrap_##name),
    static const struct import wrappers[] = {FUNCTIONS(WRAPPER)};
    for (size_t i = 0; i < FUNCTION_COUNT && !imports[FUNCTION_COUNT - 1].name; i++) {
        imports[i] = wrappers[i];
        imports[i].function = (void (*)(void))nccl_library_function(wrappers[i].name);
    }
    imports_take_from_users(&users, NCCL_LIBRARY, imports, FUNCTION_COUNT);
}

void wrappers_take_out(void)
{
    imports_give_back(&users, imports, FUNCTION_COUNT);
}
