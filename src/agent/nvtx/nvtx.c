/* The NVTX handler: turns the many forms of each call into a range, a mark or a label. */
#include "agent/nvtx/nvtx.h"

#include "agent/agent.h"
#include "agent/entry.h"
#include "agent/feature.h"
#include "agent/nccl/payloads.h"
#include "agent/nvtx/copies.h"
#include "agent/nvtx/ranges.h"
#include "base/text.h"

#include <errno.h>
#include <pthread.h>
#include <search.h>
#include <stdlib.h>
#include <wchar.h>

#define WIDE_TEXT_BYTES 4096

/* Domains and registered strings are interned text, so that the same name gives the same handle. */
static void *registered;
static pthread_mutex_t registered_lock = PTHREAD_MUTEX_INITIALIZER;

static int compare_text(const void *a, const void *b)
{
    return strcmp(a, b);
}

static void *register_text(const char *text)
{
    int host_errno = errno;
    char *copy = text ? strdup(text) : NULL;
    pthread_mutex_lock(&registered_lock);
    char **node = copy ? tsearch(copy, &registered, compare_text) : NULL;
    char *handle = node ? *node : NULL;
    pthread_mutex_unlock(&registered_lock);
    if (handle != copy)
        free(copy);
    errno = host_errno;
    return handle;
}

static const char *narrow(const wchar_t *wide, char text[static WIDE_TEXT_BYTES])
{
    char *out = text;
    while (wide && *wide && out < text + WIDE_TEXT_BYTES - 5)
        out = text_put_utf8(out, (uint32_t)*wide++);
    *out = '\0';
    return text;
}

static int64_t wide_string(const wchar_t *wide)
{
    char text[WIDE_TEXT_BYTES];
    return record_string(narrow(wide, text));
}

static int64_t bits_of(double value)
{
    int64_t bits;
    memcpy(&bits, &value, sizeof bits);
    return bits;
}

static void read_payload(const nvtxEventAttributes_t *event, struct range_start *start)
{
    static const enum payload_kind kinds[] = {PAYLOAD_NONE, PAYLOAD_UNSIGNED, PAYLOAD_SIGNED,
                                              PAYLOAD_REAL, PAYLOAD_UNSIGNED, PAYLOAD_SIGNED,
                                              PAYLOAD_REAL};
    if (event->payloadType <= NVTX_PAYLOAD_UNKNOWN || event->payloadType > NVTX_PAYLOAD_TYPE_FLOAT)
        return;
    start->payload_kind = kinds[event->payloadType];
    start->payload = event->payloadType == NVTX_PAYLOAD_TYPE_UNSIGNED_INT32 ? event->payload.uiValue
                     : event->payloadType == NVTX_PAYLOAD_TYPE_INT32        ? event->payload.iValue
                     : event->payloadType == NVTX_PAYLOAD_TYPE_FLOAT        ? bits_of(event->payload.fValue)
                                                                            : event->payload.llValue;
}

static void describe(struct range_start *start, nvtxDomainHandle_t domain, const nvtxEventAttributes_t *event)
{
    start->category = start->color = start->payload = UNKNOWN;
    start->payload_kind = PAYLOAD_NONE;
    start->domain = domain;
    start->domain_name = domain ? record_string((const char *)domain) : 0;
    start->name = 0;
    if (!event)
        return;
    if (event->messageType == NVTX_MESSAGE_TYPE_ASCII || event->messageType == NVTX_MESSAGE_TYPE_REGISTERED)
        start->name = record_string(event->message.ascii);
    else if (event->messageType == NVTX_MESSAGE_TYPE_UNICODE)
        start->name = wide_string(event->message.unicode);
    if (event->category)
        start->category = event->category;
    if (event->colorType == NVTX_COLOR_ARGB)
        start->color = event->color;
    read_payload(event, start);
}

HOT_PATH int64_t nvtx_begin(enum range_kind kind, nvtxDomainHandle_t domain,
                            const nvtxEventAttributes_t *event)
{
    if (domain && kind == RANGE_PUSH_POP && payloads_are_in(domain) && !payloads_push(event))
        return 0;
    int host_errno = errno;
    int64_t result = 0;
    struct thread *thread = thread_self();
    struct range_start start;
    describe(&start, domain, event);
    if (thread && kind == RANGE_PUSH_POP)
        result = ranges_push(thread, &start);
    else if (thread && kind == RANGE_START_END)
        result = (int64_t)ranges_start(thread, &start);
    else if (thread)
        ranges_mark(thread, &start);
    errno = host_errno;
    return result;
}

#define ASCII_EVENT(text) \
    &(nvtxEventAttributes_t) \
    { \
        .messageType = NVTX_MESSAGE_TYPE_ASCII, .message.ascii = (text) \
    }
#define WIDE_EVENT(text) \
    &(nvtxEventAttributes_t) \
    { \
        .messageType = NVTX_MESSAGE_TYPE_UNICODE, .message.unicode = (text) \
    }

/* The four ways to begin each kind. NVTX ignores the result of a mark. */
#define BEGINNINGS(name, type, kind) \
    static type name##_in_domain(nvtxDomainHandle_t domain, const nvtxEventAttributes_t *event) \
    { \
        return (type)nvtx_begin(kind, domain, event); \
    } \
    static type name##_event(const nvtxEventAttributes_t *event) \
    { \
        return (type)nvtx_begin(kind, NULL, event); \
    } \
    static type name##_ascii(const char *text) \
    { \
        return (type)nvtx_begin(kind, NULL, ASCII_EVENT(text)); \
    } \
    static type name##_wide(const wchar_t *text) \
    { \
        return (type)nvtx_begin(kind, NULL, WIDE_EVENT(text)); \
    }
BEGINNINGS(push, int, RANGE_PUSH_POP)
BEGINNINGS(start, nvtxRangeId_t, RANGE_START_END)
BEGINNINGS(mark, int, RANGE_MARK)

HOT_PATH int nvtx_pop(nvtxDomainHandle_t domain)
{
    int host_errno = errno;
    struct thread *thread = thread_self();
    int depth = thread && !thread->nccl.asking ? ranges_pop(thread, domain) : -1;
    errno = host_errno;
    return depth;
}

static int pop(void)
{
    return nvtx_pop(NULL);
}

static void end(nvtxRangeId_t token)
{
    int host_errno = errno;
    struct thread *thread = thread_self();
    if (thread)
        ranges_end(thread, token);
    errno = host_errno;
}

void nvtx_end(nvtxDomainHandle_t domain, nvtxRangeId_t token)
{
    (void)domain;
    end(token);
}

static void *create_wide(const wchar_t *name)
{
    char text[WIDE_TEXT_BYTES];
    return register_text(narrow(name, text));
}

static void *register_ascii(nvtxDomainHandle_t domain, const char *text)
{
    (void)domain;
    return register_text(text);
}

static void *register_wide(nvtxDomainHandle_t domain, const wchar_t *text)
{
    (void)domain;
    return create_wide(text);
}

static void label(enum object_kind object, int64_t id, int64_t name, nvtxDomainHandle_t domain)
{
    struct label_row row = {object, id, name, record_string((const char *)domain)};
    if (id != UNKNOWN)
        record_row(ROW_LABEL, &row);
}

static int64_t context_id(CUcontext context)
{
    return agent_in_session() ? agent.engine->context_id(context) : UNKNOWN;
}

static int64_t stream_id(CUstream stream)
{
    return agent_in_session() ? agent.engine->stream_id(stream) : UNKNOWN;
}

#define NAMINGS(kind, type, object, id_of) \
    static void kind##_ascii(type thing, const char *text) \
    { \
        label(object, id_of(thing), record_string(text), NULL); \
        FEATURES_CALL(active_features, name, object, id_of(thing), text ? text : ""); \
    } \
    static void kind##_wide(type thing, const wchar_t *text) \
    { \
        label(object, id_of(thing), wide_string(text), NULL); \
    }
NAMINGS(thread, uint32_t, OBJECT_THREAD, (int64_t))
NAMINGS(category, uint32_t, OBJECT_CATEGORY, (int64_t))
NAMINGS(device, int, OBJECT_DEVICE, (int64_t))
NAMINGS(context, CUcontext, OBJECT_CONTEXT, context_id)
NAMINGS(stream, CUstream, OBJECT_STREAM, stream_id)

static void domain_category_ascii(nvtxDomainHandle_t domain, uint32_t category, const char *text)
{
    label(OBJECT_CATEGORY, category, record_string(text), domain);
}

static void domain_category_wide(nvtxDomainHandle_t domain, uint32_t category, const wchar_t *text)
{
    label(OBJECT_CATEGORY, category, wide_string(text), domain);
}

struct handler {
    NvtxCallbackModule module;
    unsigned id;
    NvtxFunctionPointer function;
};

/* clang-format off */
#define HANDLER(module, call, function) \
    {NVTX_CB_MODULE_##module, NVTX_CBID_##module##_##call, (NvtxFunctionPointer)(function)}
#define BOTH_WIDTHS(module, call, name) HANDLER(module, call##A, name##_ascii), HANDLER(module, call##W, name##_wide)
#define ALL_FORMS(call, name) \
    BOTH_WIDTHS(CORE, call, name), HANDLER(CORE, call##Ex, name##_event), HANDLER(CORE2, Domain##call##Ex, name##_in_domain)

static const struct handler handlers[] = {
    ALL_FORMS(Mark, mark), ALL_FORMS(RangePush, push), ALL_FORMS(RangeStart, start),
    HANDLER(CORE, RangePop, pop), HANDLER(CORE2, DomainRangePop, nvtx_pop),
    HANDLER(CORE, RangeEnd, end), HANDLER(CORE2, DomainRangeEnd, nvtx_end),
    HANDLER(CORE2, DomainCreateA, register_text), HANDLER(CORE2, DomainCreateW, create_wide),
    BOTH_WIDTHS(CORE2, DomainRegisterString, register),
    BOTH_WIDTHS(CORE, NameOsThread, thread),
    BOTH_WIDTHS(CORE, NameCategory, category), BOTH_WIDTHS(CORE2, DomainNameCategory, domain_category),
    BOTH_WIDTHS(CUDA, NameCuDevice, device), BOTH_WIDTHS(CUDART, NameCudaDevice, device),
    BOTH_WIDTHS(CUDA, NameCuStream, stream), BOTH_WIDTHS(CUDART, NameCudaStream, stream),
    BOTH_WIDTHS(CUDA, NameCuContext, context),
};
/* clang-format on */

static void set_handler(const NvtxExportTableCallbacks *callbacks, const struct handler *handler,
                        bool handled)
{
    _Atomic NvtxFunctionPointer *slot = copies_slot(callbacks, handler->module, handler->id);
    if (slot)
        *slot = handled ? handler->function : NULL;
}

void nvtx_set_core(const NvtxExportTableCallbacks *callbacks, bool handled)
{
    /* Pops are heard from before the first push until after the last. */
    for (size_t i = 0; i < COUNT_OF(handlers); i++) {
        const struct handler *handler = &handlers[handled ? COUNT_OF(handlers) - 1 - i : i];
        if (handler->module == NVTX_CB_MODULE_CORE)
            set_handler(callbacks, handler, handled);
    }
}

/* Each library that uses NVTX 3 calls this once, for its own table. */
AGENT_EXPORT int InitializeInjectionNvtx2(NvtxGetExportTableFunc_t get_table)
{
    int host_errno = errno;
    const NvtxExportTableCallbacks *callbacks = entry_wants_nvtx() ? get_table(NVTX_ETID_CALLBACKS) : NULL;
    for (size_t i = 0; callbacks && i < COUNT_OF(handlers); i++)
        set_handler(callbacks, &handlers[i], true);
    errno = host_errno;
    return callbacks != NULL;
}
