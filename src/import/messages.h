/* Protobuf messages from a file, within the limits of bounds.h. */
#pragma once

#include "base/alloc.h"
#include "import/source.h"

#include <protobuf-c/protobuf-c.h>

/* Zero-initialise it, and open its source. */
struct messages {
    struct source_file source;
    struct error *err;
    bool failed; /* `err` says why. */
    VEC(uint8_t) bytes;
};

/* Replaces `bytes` with the file's next. False if it ends first, or on failure. */
bool messages_read(struct messages *messages, uint64_t size);
/* The same, keeping none of them. */
bool messages_skip(struct messages *messages, uint64_t size);
/* NULL if it makes no sense, or on failure. Free it with messages_free. */
void *messages_unpack(struct messages *messages, const ProtobufCMessageDescriptor *type, const uint8_t *bytes,
                      size_t size);
void messages_free(void *message);
void messages_close(struct messages *messages);

static inline const char *messages_text(const char *text)
{
    return text ? text : "";
}
