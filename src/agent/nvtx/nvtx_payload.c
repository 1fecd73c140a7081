/* NVTX's payload extension, whose calls begin and end the same ranges as the core's do: NCCL pushes with one
 * and pops with the other. Of a payload, only the message is read. */
#include "agent/nvtx/nvtx.h"

#include "agent/agent.h"
#include "agent/entry.h"
#include "agent/nccl/payloads.h"

#include <errno.h>
#include <nvtx3/nvToolsExtPayload.h>
#include <stdlib.h>

#define FIRST_KNOWN_LAYOUT 0x0103
#define MESSAGE_BYTES 4096
#define ROLE_FLAGS (NVTX_PAYLOAD_ENTRY_FLAG_EVENT_MESSAGE | NVTX_PAYLOAD_ENTRY_FLAG_TIMESTAMP)

enum message_form { MESSAGE_NONE, MESSAGE_EMBEDDED, MESSAGE_POINTER };

/* Never freed, so that the list is read without a lock. */
struct schema {
    struct schema *next;
    nvtxDomainHandle_t domain;
    uint64_t id;
    enum message_form form;
    size_t offset, length;
    char name[];
};

static struct schema *_Atomic schemas;
static _Atomic uint64_t next_schema_id = NVTX_PAYLOAD_SCHEMA_ID_DYNAMIC_START;

static bool is_text(uint64_t type)
{
    return type == NVTX_PAYLOAD_ENTRY_TYPE_CSTRING || type == NVTX_PAYLOAD_ENTRY_TYPE_CSTRING_UTF8;
}

/* Of an entry that is one number or handle; otherwise 0. */
static size_t size_of(const nvtxPayloadSchemaEntry_t *entry)
{
    /* clang-format off */
    static const uint8_t sizes[] = {
#define TYPE(name) [NVTX_PAYLOAD_ENTRY_TYPE_##name]
        TYPE(CHAR) = 1, TYPE(UCHAR) = 1, TYPE(INT8) = 1, TYPE(UINT8) = 1, TYPE(BYTE) = 1,
        TYPE(SHORT) = 2, TYPE(USHORT) = 2, TYPE(INT16) = 2, TYPE(UINT16) = 2,
        TYPE(INT) = 4, TYPE(UINT) = 4, TYPE(INT32) = 4, TYPE(UINT32) = 4, TYPE(FLOAT) = 4, TYPE(FLOAT32) = 4,
        TYPE(CATEGORY) = 4, TYPE(COLOR_ARGB) = 4,
        TYPE(LONG) = 8, TYPE(ULONG) = 8, TYPE(LONGLONG) = 8, TYPE(ULONGLONG) = 8, TYPE(INT64) = 8, TYPE(UINT64) = 8,
        TYPE(DOUBLE) = 8, TYPE(FLOAT64) = 8, TYPE(SIZE) = 8, TYPE(ADDRESS) = 8, TYPE(NVTX_REGISTERED_STRING_HANDLE) = 8};
    /* clang-format on */
    return entry->type < COUNT_OF(sizes) && !(entry->flags & NVTX_PAYLOAD_ENTRY_FLAG_IS_ARRAY) &&
                   !(entry->flags & NVTX_PAYLOAD_ENTRY_FLAG_POINTER)
               ? sizes[entry->type]
               : 0;
}

/* A registered string's handle is its text. */
static enum message_form form_of(const nvtxPayloadSchemaEntry_t *entry)
{
    uint64_t array = NVTX_PAYLOAD_ENTRY_FLAG_ARRAY_TYPE(entry->flags);
    bool terminated = array == NVTX_PAYLOAD_ENTRY_FLAG_ARRAY_ZERO_TERMINATED;
    if (entry->type == NVTX_PAYLOAD_ENTRY_TYPE_NVTX_REGISTERED_STRING_HANDLE && size_of(entry))
        return MESSAGE_POINTER;
    if (!is_text(entry->type) || array == NVTX_PAYLOAD_ENTRY_FLAG_ARRAY_LENGTH_INDEX ||
        entry->flags & (NVTX_PAYLOAD_ENTRY_FLAG_OFFSET_FROM_BASE | NVTX_PAYLOAD_ENTRY_FLAG_OFFSET_FROM_HERE))
        return MESSAGE_NONE;
    if (entry->flags & NVTX_PAYLOAD_ENTRY_FLAG_POINTER)
        return MESSAGE_POINTER;
    return terminated || entry->arrayOrUnionDetail ? MESSAGE_EMBEDDED : MESSAGE_POINTER;
}

/* An entry without an offset follows the one before it, at its natural alignment. */
static void find_message(struct schema *schema, const nvtxPayloadSchemaAttr_t *attributes)
{
    bool packed = attributes->fieldMask & NVTX_PAYLOAD_SCHEMA_ATTR_FIELD_ALIGNMENT && attributes->packAlign;
    bool placed = true;
    size_t offset = 0;
    for (size_t i = 0; i < attributes->numEntries; i++) {
        const nvtxPayloadSchemaEntry_t *entry = &attributes->entries[i];
        enum message_form form = form_of(entry);
        size_t size = form == MESSAGE_POINTER ? sizeof(char *) : size_of(entry), align = size ? size : 1;
        placed |= entry->offset != 0;
        offset = entry->offset ? entry->offset : (offset + align - 1) / align * align;
        if ((entry->flags & ROLE_FLAGS) == NVTX_PAYLOAD_ENTRY_FLAG_EVENT_MESSAGE && placed) {
            schema->form = form;
            schema->offset = offset;
            schema->length = entry->arrayOrUnionDetail ? entry->arrayOrUnionDetail : MESSAGE_BYTES;
            return;
        }
        placed &= size && !packed;
        offset += size;
    }
}

static uint64_t register_schema(nvtxDomainHandle_t domain, const nvtxPayloadSchemaAttr_t *attributes)
{
    if (!attributes)
        return 0;
    int host_errno = errno;
    uint64_t fields = attributes->fieldMask;
    const char *name =
        fields & NVTX_PAYLOAD_SCHEMA_ATTR_FIELD_NAME && attributes->name ? attributes->name : "";
    struct schema *schema = calloc(1, sizeof *schema + strlen(name) + 1);
    errno = host_errno;
    if (!schema)
        return 0;
    memcpy(schema->name, name, strlen(name) + 1);
    schema->domain = domain;
    schema->id = fields & NVTX_PAYLOAD_SCHEMA_ATTR_FIELD_SCHEMA_ID && attributes->schemaId
                     ? attributes->schemaId
                     : atomic_fetch_add(&next_schema_id, 1);
    if (fields & NVTX_PAYLOAD_SCHEMA_ATTR_FIELD_ENTRIES &&
        fields & NVTX_PAYLOAD_SCHEMA_ATTR_FIELD_NUM_ENTRIES && attributes->entries &&
        attributes->type <= NVTX_PAYLOAD_SCHEMA_TYPE_DYNAMIC)
        find_message(schema, attributes);
    schema->next = atomic_load(&schemas);
    while (!atomic_compare_exchange_weak(&schemas, &schema->next, schema))
        continue;
    return schema->id;
}

static const struct schema *schema_of(nvtxDomainHandle_t domain, uint64_t id)
{
    static const struct schema text = {.form = MESSAGE_EMBEDDED, .length = MESSAGE_BYTES};
    const struct schema *schema = is_text(id) ? &text : atomic_load(&schemas);
    while (schema && schema != &text && (schema->id != id || schema->domain != domain))
        schema = schema->next;
    return schema;
}

static const char *read_message(const struct schema *schema, const nvtxPayloadData_t *data,
                                char copy[static MESSAGE_BYTES])
{
    if (!data->payload || schema->offset >= data->size)
        return NULL;
    const char *start = (const char *)data->payload + schema->offset, *text = NULL;
    size_t room = data->size - schema->offset;
    if (schema->form == MESSAGE_POINTER && room >= sizeof text)
        memcpy(&text, start, sizeof text);
    if (schema->form != MESSAGE_EMBEDDED)
        return text;
    room = room < schema->length ? room : schema->length;
    size_t length = strnlen(start, room < MESSAGE_BYTES ? room : MESSAGE_BYTES - 1);
    copy[length] = '\0';
    return memcpy(copy, start, length);
}

/* An event without a message goes by the name of its schema. */
static int64_t begin(enum range_kind kind, nvtxDomainHandle_t domain, const nvtxPayloadData_t *data,
                     size_t count)
{
    char copy[MESSAGE_BYTES];
    const char *message = NULL, *name = NULL;
    for (size_t i = 0; data && i < count && !message; i++) {
        const struct schema *schema = schema_of(domain, data[i].schemaId);
        message = schema ? read_message(schema, &data[i], copy) : NULL;
        name = schema && schema->id && (!name || !*name) ? schema->name : name;
    }
    return nvtx_begin(kind, domain,
                      &(nvtxEventAttributes_t){.messageType = NVTX_MESSAGE_TYPE_ASCII,
                                               .message.ascii = message ? message : name});
}

static void mark(nvtxDomainHandle_t domain, const nvtxPayloadData_t *data, size_t count)
{
    begin(RANGE_MARK, domain, data, count);
}

static int push(nvtxDomainHandle_t domain, const nvtxPayloadData_t *data, size_t count)
{
    return (int)begin(RANGE_PUSH_POP, domain, data, count);
}

static nvtxRangeId_t start(nvtxDomainHandle_t domain, const nvtxPayloadData_t *data, size_t count)
{
    return (nvtxRangeId_t)begin(RANGE_START_END, domain, data, count);
}

static int pop(nvtxDomainHandle_t domain, const nvtxPayloadData_t *data, size_t count)
{
    if (payloads_are_in(domain))
        payloads_pop(data, count);
    return nvtx_pop(domain);
}

static void end(nvtxDomainHandle_t domain, nvtxRangeId_t token, const nvtxPayloadData_t *data, size_t count)
{
    (void)data, (void)count;
    nvtx_end(domain, token);
}

static uint8_t is_enabled(nvtxDomainHandle_t domain)
{
    (void)domain;
    return 1;
}

/* Each library calls this once for each extension that it uses. What gets no handler does nothing. */
AGENT_EXPORT int InitializeInjectionNvtxExtension(nvtxExtModuleInfo_t *module)
{
    int host_errno = errno;
    bool wanted = entry_wants_nvtx();
    errno = host_errno;
    if (!wanted || module->moduleId != NVTX_EXT_PAYLOAD_MODULEID || module->compatId < FIRST_KNOWN_LAYOUT ||
        !module->segmentsCount || module->segments->slotCount <= NVTX3EXT_CBID_nvtxDomainIsEnabled)
        return wanted;
    intptr_t *slots = module->segments->functionSlots;
    slots[NVTX3EXT_CBID_nvtxPayloadSchemaRegister] = (intptr_t)register_schema;
    slots[NVTX3EXT_CBID_nvtxMarkPayload] = (intptr_t)mark;
    slots[NVTX3EXT_CBID_nvtxRangePushPayload] = (intptr_t)push;
    slots[NVTX3EXT_CBID_nvtxRangePopPayload] = (intptr_t)pop;
    slots[NVTX3EXT_CBID_nvtxRangeStartPayload] = (intptr_t)start;
    slots[NVTX3EXT_CBID_nvtxRangeEndPayload] = (intptr_t)end;
    slots[NVTX3EXT_CBID_nvtxDomainIsEnabled] = (intptr_t)is_enabled;
    return 1;
}
