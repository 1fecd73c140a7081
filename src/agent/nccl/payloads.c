#include "agent/nccl/payloads.h"

#include "agent/nccl/batches.h"
#include "agent/nccl/communicators.h"

#include <errno.h>

#define EXTENDED_PAYLOAD ((int32_t)0xDFBD0009)
#define FIRST_SCHEMA (1 << 24)

enum meaning { UNREAD, ISSUES, MAKES, DERIVES, ENDS };

/* From NCCL 2.25, each payload begins with the communicator's id. For ISSUES, the bytes follow, and then
 * integers for the peer and the reduction, where there are such. The others go on with the size and the rank,
 * but DERIVES has the parent's id first. */
static const struct schema {
    uint8_t meaning, operation;
    bool peer, reduction;
} schemas[] = {
/* clang-format off */
#define BOTH(plain, configured, ...) [plain] = {ISSUES, __VA_ARGS__}, [configured] = {ISSUES, __VA_ARGS__}
    BOTH(4, 28, COLLECTIVE_ALL_GATHER),
    BOTH(5, 25, COLLECTIVE_ALL_REDUCE, .reduction = true),
    BOTH(6, 26, COLLECTIVE_BROADCAST, .peer = true),
    BOTH(7, 29, COLLECTIVE_REDUCE_SCATTER, .reduction = true),
    BOTH(8, 27, COLLECTIVE_REDUCE, .peer = true, .reduction = true),
    BOTH(16, 30, COLLECTIVE_ALL_TO_ALL),
    BOTH(17, 31, COLLECTIVE_GATHER, .peer = true),
    BOTH(18, 32, COLLECTIVE_SCATTER, .peer = true),
    [9] = {ISSUES, COLLECTIVE_SEND, .peer = true},
    [10] = {ISSUES, COLLECTIVE_RECEIVE, .peer = true},
    [0] = {MAKES}, [11] = {MAKES}, [12] = {MAKES}, [13] = {DERIVES}, [2] = {ENDS}, [3] = {ENDS},
};
/* clang-format on */

struct issued {
    uint64_t id;
    int64_t bytes;
    int32_t values[2];
};

struct place {
    int32_t ranks, rank;
};

#define MAKES_BYTES 24
#define DERIVES_BYTES 40

_Atomic bool payloads_heard;
void (*_Atomic payloads_first_heard)(void);
static _Atomic bool warned;

void payloads_reset(void)
{
    payloads_heard = warned = false;
}

static const struct schema *schema_of(const nvtxPayloadData_t *data)
{
    static const struct schema unread;
    return data->payload && data->schemaId - FIRST_SCHEMA < COUNT_OF(schemas)
               ? &schemas[data->schemaId - FIRST_SCHEMA]
               : &unread;
}

static COLD_PATH void warn(void)
{
    if (!atomic_exchange(&warned, true))
        record_notice(SEVERITY_WARNING, "this NCCL describes its calls in an unknown way, so collectives may "
                                        "lack their communicators' ids, and some their sizes");
}

/* Its size tells whether it has an id. */
static struct nccl_call read_call(const struct schema *schema, const nvtxPayloadData_t *data)
{
    struct nccl_call call = {schema->operation, UNKNOWN, UNKNOWN, UNKNOWN, UNKNOWN};
    struct issued issued = {0};
    size_t size = schema->peer || schema->reduction ? sizeof issued : offsetof(struct issued, values);
    if (data->size != size && data->size != size - sizeof issued.id) {
        warn();
        return call;
    }
    memcpy((char *)&issued + size - data->size, data->payload, data->size);
    call.id = issued.id;
    call.bytes = issued.bytes;
    if (schema->peer)
        call.peer = issued.values[0];
    if (schema->reduction)
        call.reduction = min64((uint32_t)issued.values[schema->peer], REDUCTION_CUSTOM);
    return call;
}

static void on_call(struct thread *thread, const struct nccl_call *call)
{
    struct nccl_thread *own = &thread->nccl;
    if (!own->wrapped) {
        batches_issue(thread, call);
    } else if (own->deferred) {
        own->deferred = false;
        own->call.id = call->id;
        batches_issue(thread, &own->call);
    } else {
        communicators_identify(own->call.handle, call->id);
    }
}

/* The id, or 0. That is also what a call gives that has returned before the communicator was ready. */
static uint64_t read_place(const nvtxPayloadData_t *data, struct place *place)
{
    bool derived = schema_of(data)->meaning == DERIVES;
    uint64_t id = 0;
    if (data->size == (derived ? DERIVES_BYTES : MAKES_BYTES)) {
        memcpy(&id, data->payload, sizeof id);
        memcpy(place, (const char *)data->payload + (1 + derived) * sizeof id, sizeof *place);
    }
    return id;
}

static void on_push(struct thread *thread, const nvtxEventAttributes_t *event)
{
    bool has_one = event && event->payloadType == EXTENDED_PAYLOAD && event->reserved0 == 1;
    /* NOLINTNEXTLINE(performance-no-int-to-ptr): NVTX passes it as a number. */
    const nvtxPayloadData_t *data = has_one ? (const void *)(uintptr_t)event->payload.ullValue : NULL;
    if (!data)
        return;
    const struct schema *schema = schema_of(data);
    if (schema->meaning == ISSUES) {
        struct nccl_call call = read_call(schema, data);
        on_call(thread, &call);
    } else if (schema->meaning == ENDS) {
        struct place place = {0};
        uint64_t id = read_place(data, &place);
        communicators_remove(NULL, id, place.rank);
    }
}

__attribute__((noinline)) bool payloads_push(const nvtxEventAttributes_t *event)
{
    int host_errno = errno;
    struct thread *thread = batches_followed ? thread_self() : NULL;
    if (thread && !payloads_heard && !atomic_exchange(&payloads_heard, true) && payloads_first_heard)
        payloads_first_heard();
    if (thread && !thread->nccl.asking)
        on_push(thread, event);
    errno = host_errno;
    return !thread || !thread->nccl.asking;
}

void payloads_pop(const nvtxPayloadData_t *data, size_t count)
{
    int host_errno = errno;
    struct place place = {0};
    enum meaning meaning = data && count == 1 ? schema_of(data)->meaning : UNREAD;
    uint64_t id = meaning == MAKES || meaning == DERIVES ? read_place(data, &place) : 0;
    struct thread *thread = id && batches_followed ? thread_self() : NULL;
    if (thread && thread->nccl.wrapped)
        thread->nccl.call.id = id;
    else if (thread)
        communicators_add(thread, NULL, id, UNKNOWN, false, place.rank, place.ranks);
    errno = host_errno;
}
