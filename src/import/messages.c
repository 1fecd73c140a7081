#include "import/messages.h"

#include "import/bounds.h"

#define STEP_BYTES (1 << 20)
#define MOST_BYTES ((int64_t)IMPORT_MOST_MESSAGE_MIB << 20)
#define BLOCK_OVERHEAD 16

static bool too_large(struct messages *messages)
{
    messages->failed = true;
    return error_set(messages->err,
                     "one of its parts takes more than the %d MiB that are read at once; "
                     "profile a shorter part of the job",
                     IMPORT_MOST_MESSAGE_MIB);
}

/* Room grows with what is there, not with what the file claims. */
bool messages_read(struct messages *messages, uint64_t size)
{
    if (size > MOST_BYTES)
        return too_large(messages);
    for (messages->bytes.count = 0; messages->bytes.count < size;) {
        int64_t step = min64((int64_t)(size - messages->bytes.count), STEP_BYTES);
        vec_reserve(&messages->bytes, messages->bytes.count + (size_t)step);
        int64_t got = source_file_read(&messages->source, messages->bytes.at + messages->bytes.count,
                                       (size_t)step, messages->err);
        messages->failed |= got < 0;
        messages->bytes.count += (size_t)max64(got, 0);
        if (got != step)
            return false;
    }
    return true;
}

bool messages_skip(struct messages *messages, uint64_t size)
{
    for (; size > STEP_BYTES; size -= STEP_BYTES)
        if (!messages_read(messages, STEP_BYTES))
            return false;
    return messages_read(messages, size);
}

/* Two bytes can unpack to a whole struct, so memory has a limit of its own. */
static void *allocate(void *context, size_t size)
{
    int64_t *room = context;
    *room -= (int64_t)size + BLOCK_OVERHEAD;
    return *room < 0 ? NULL : malloc(size);
}

static void release(void *context, void *block)
{
    (void)context;
    free(block);
}

void *messages_unpack(struct messages *messages, const ProtobufCMessageDescriptor *type, const uint8_t *bytes,
                      size_t size)
{
    int64_t room = 4 * MOST_BYTES;
    void *message =
        protobuf_c_message_unpack(type, &(ProtobufCAllocator){allocate, release, &room}, size, bytes);
    if (room < 0)
        too_large(messages);
    return message;
}

void messages_free(void *message)
{
    protobuf_c_message_free_unpacked(message, NULL);
}

void messages_close(struct messages *messages)
{
    source_file_close(&messages->source);
    vec_free(&messages->bytes);
}
