/* The CPython in this process, and where its structs keep what stacks are made of. */
#pragma once

#include "base/error.h"

#include <string.h>

#define NONE (-1)
#define TEXT_BYTES 2048
#define GENERATOR_OWNER 1
#define FIRST_SHIM_OWNER 3 /* Frames owned by the interpreter or the C stack have no code of the user's. */
#define STRING_LENGTH 16
#define CACHED_HASH 24
#define STRING_STATE 32

/* Offsets into CPython's structs on 64-bit systems. The tests check them against each interpreter found. */
struct layout {
    int minor;
    int thread_frame, c_frame_frame; /* The second step exists in 3.11 and 3.12. */
    int previous, code, instruction, owner;
    int bytecode; /* Without it, the instruction is an index and not a pointer. */
    int file, name, first_line, line_table, first_traceable;
    int ascii_text, compact_text;
    int locals;
    int collecting; /* In the interpreter: whether its garbage collector is at work. */
    int pthread;    /* In a thread's state. */
};

typedef int64_t hash_function(const char *object);

struct python {
    const struct layout *layout;
    int (*is_initialized)(void);
    const char *(*this_thread)(void);
    const char *(*main_interpreter)(void);
    const char *(*first_thread)(const char *interpreter);
    int (*line_at)(const char *code, int offset);
    hash_function *hash_string, *hash_bytes;
    const void *code_type, *list_type;
};

extern struct python python;

/* Whether the process has CPython in it. */
bool python_layout_present(void);
/* Fills `python`. */
bool python_layout_find(struct error *err);
/* Only compact strings are read; names in code objects are nothing else. */
const char *python_layout_text(const char *string, char text[static TEXT_BYTES]);

static inline const char *pointer_at(const char *object, int offset)
{
    const char *pointer;
    memcpy(&pointer, object + offset, sizeof pointer);
    return pointer;
}

static inline int32_t int_at(const char *object, int offset)
{
    int32_t value;
    memcpy(&value, object + offset, sizeof value);
    return value;
}

/* 3.14 keeps a tag in the low bits. */
static inline const char *object_at(const char *frame, int offset)
{
    const char *object = pointer_at(frame, offset);
    return object - ((uintptr_t)object & 3);
}

/* NULL if it has none of the user's. */
static inline const char *code_of(const char *frame)
{
    const struct layout *layout = python.layout;
    return layout->owner != NONE && frame[layout->owner] >= FIRST_SHIM_OWNER ? NULL
                                                                             : object_at(frame, layout->code);
}

/* How far into its bytecode a frame is. */
static inline int offset_of(const char *frame, const char *code)
{
    const struct layout *layout = python.layout;
    return layout->bytecode == NONE
               ? 2 * int_at(frame, layout->instruction)
               : (int)(pointer_at(frame, layout->instruction) - (code + layout->bytecode));
}

/* Python hides a frame that has yet to reach its first traceable instruction. The one that checks what
 * __init__ returned never does. */
static inline bool is_hidden(const char *frame, const char *code, int offset)
{
    const struct layout *layout = python.layout;
    return layout->first_traceable != NONE && frame[layout->owner] != GENERATOR_OWNER &&
           offset < 2 * int_at(code, layout->first_traceable);
}
