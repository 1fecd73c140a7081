/* One object of a trace's JSON, flattened: its own members, and those of its "args". */
#pragma once

#include "base/alloc.h"

#include <string.h>

/* A list's text is its items in brackets, with ", " between them and no quotes. */
struct trace_member {
    uint32_t key, key_size, text; /* Places in `bytes`. */
};

typedef VEC(struct trace_member) trace_members;

struct trace_object {
    trace_members own, args;
    VEC(char) bytes;
};

/* NULL if it is absent or null. */
static inline const char *object_find(const struct trace_object *object, const trace_members *members,
                                      const char *key)
{
    size_t size = strlen(key);
    vec_each (member, members)
        if (member->key_size == size && memcmp(object->bytes.at + member->key, key, size) == 0)
            return object->bytes.at + member->text;
    return NULL;
}

#define object_text(object, key) object_find(object, &(object)->own, key)
#define object_arg(object, key) object_find(object, &(object)->args, key)

/* For events that do not come from JSON. */
void object_add_arg(struct trace_object *object, const char *key, const char *text);
void object_clear(struct trace_object *object);
void object_free(struct trace_object *object);

/* A number in any of JSON's notations, times ten to the `scale`, rounded. Its digits are read exactly, since
 * a double cannot hold a time in nanoseconds. False for NULL, other text, or too large a number. */
bool number_scaled(const char *text, int scale, int64_t *value);
/* UNKNOWN in place of false. */
int64_t number_of(const char *text);
/* NaN in place of false. */
double number_real(const char *text);
/* Reads three numbers with anything between them. They stay as they are unless all are there. */
void number_triple(const char *text, int64_t *x, int64_t *y, int64_t *z);
