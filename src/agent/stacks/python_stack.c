#include "agent/stacks/python_stack.h"

#include "agent/session/record.h"
#include "agent/session/thread.h"
#include "agent/stacks/stack_key.h"
#include "base/text.h"

#include <dlfcn.h>
#include <stdio.h>

#define NONE (-1)
#define TEXT_BYTES 2048
#define GENERATOR_OWNER 1
#define FIRST_SHIM_OWNER 3 /* Frames owned by the interpreter or the C stack have no code of the user's. */
#define STRING_LENGTH 16
#define CACHED_HASH 24
#define STRING_STATE 32
#define HASH_SLOT 59 /* Py_tp_hash */
#define LAST_MINOR_WITH_TRACED_HEADERS 12
#define BACKWARD_KEY UINT64_C(0x6261636b77617264)

/* Offsets into CPython's structs on 64-bit systems. The tests check them against each interpreter found. */
struct layout {
    int minor;
    int thread_frame, c_frame_frame; /* The second step exists in 3.11 and 3.12. */
    int previous, code, instruction, owner;
    int bytecode; /* Without it, the instruction is an index and not a pointer. */
    int file, name, first_line, line_table, first_traceable;
    int ascii_text, compact_text;
};

static const struct layout layouts[] = {
    {10, 24, NONE, 24, 32, 96, NONE, NONE, 104, 112, 40, 120, NONE, 48, 72},
    {11, 56, 8, 48, 32, 56, 69, 184, 112, 128, 72, 136, 168, 48, 72},
    {12, 56, 0, 8, 0, 56, 70, 192, 112, 128, 68, 136, 176, 40, 56},
    {13, 72, NONE, 8, 0, 56, 70, 200, 112, 128, 68, 136, 184, 40, 56},
    {14, 72, NONE, 8, 0, 56, 74, 208, 112, 128, 68, 136, 192, 40, 56},
};

typedef int64_t hash_function(const char *object);

static struct {
    const struct layout *layout;
    int (*is_initialized)(void);
    const char *(*this_thread)(void);
    int (*line_at)(const char *code, int offset);
    hash_function *hash_string, *hash_bytes;
} python;

struct position {
    const char *code;
    int offset;
    uint64_t key;
};

static const char *pointer_at(const char *object, int offset)
{
    const char *pointer;
    memcpy(&pointer, object + offset, sizeof pointer);
    return pointer;
}

static int32_t int_at(const char *object, int offset)
{
    int32_t value;
    memcpy(&value, object + offset, sizeof value);
    return value;
}

static void *find(const char *name)
{
    void *symbol = dlsym(RTLD_DEFAULT, name);
    dlerror();
    return symbol;
}

/* The type's own, which runs no Python even for an object of a subclass. */
static hash_function *find_hash(const char *type_name)
{
    hash_function *(*slot_of)(void *, int) = (hash_function * (*)(void *, int)) find("PyType_GetSlot");
    void *type = find(type_name);
    return slot_of && type ? slot_of(type, HASH_SLOT) : NULL;
}

bool python_stack_present(void)
{
    return find("Py_GetVersion");
}

bool python_stack_start(struct error *err)
{
    const char *version = ((const char *(*)(void))find("Py_GetVersion"))();
    python.layout = NULL;
    for (size_t i = 0; i < COUNT_OF(layouts); i++) {
        char prefix[16];
        snprintf(prefix, sizeof prefix, "3.%d.", layouts[i].minor);
        python.layout = text_starts(version, prefix) ? &layouts[i] : python.layout;
    }
    python.is_initialized = (int (*)(void))find("Py_IsInitialized");
    python.this_thread = (const char *(*)(void))find("PyGILState_GetThisThreadState");
    python.line_at = (int (*)(const char *, int))find("PyCode_Addr2Line");
    python.hash_string = python.layout ? find_hash("PyUnicode_Type") : NULL;
    python.hash_bytes = python.layout ? find_hash("PyBytes_Type") : NULL;
    if (strstr(version, "free-threading") ||
        (python.layout && python.layout->minor <= LAST_MINOR_WITH_TRACED_HEADERS &&
         find("_Py_ForgetReference")))
        return error_set(
            err, "free-threaded and reference-tracing builds are not supported; use --stack-frames native");
    return (python.hash_string && python.hash_bytes && python.is_initialized && python.this_thread &&
            python.line_at) ||
           error_set(err,
                     "this is Python %.*s, and CPython 3.10 to 3.14 are supported; use --stack-frames native",
                     (int)strcspn(version, " "), version);
}

const void *python_stack_interpreter(void)
{
    return (const void *)python.line_at;
}

/* Only compact strings are read; names in code objects are nothing else. */
static const char *read_string(const char *string, char text[static TEXT_BYTES])
{
    int32_t state = int_at(string, STRING_STATE), width = state >> 2 & 7;
    bool compact = state & 1 << 5, ascii = state & 1 << 6;
    const char *data = string + (ascii ? python.layout->ascii_text : python.layout->compact_text);
    char *out = text;
    for (int32_t left = compact ? int_at(string, STRING_LENGTH) : 0;
         left-- > 0 && out < text + TEXT_BYTES - 5; data += width) {
        uint32_t point = 0;
        memcpy(&point, data, (size_t)min64(width, sizeof point));
        out = text_put_utf8(out, point);
    }
    *out = '\0';
    return text;
}

/* Strings and bytes keep their hash once it has been asked for. Working it out needs no GIL. */
static uint64_t hash_of(const char *object, hash_function *hash)
{
    int64_t known;
    memcpy(&known, object + CACHED_HASH, sizeof known);
    return (uint64_t)(known == -1 ? hash(object) : known);
}

/* By content alone, since a code object's address and those of its parts are all reused. */
static uint64_t key_of(const char *code, int offset)
{
    const struct layout *layout = python.layout;
    uint64_t key = stack_key_mix(hash_of(pointer_at(code, layout->line_table), python.hash_bytes),
                                 (uint64_t)offset << 32 ^ (uint32_t)int_at(code, layout->first_line));
    key = stack_key_mix(key, hash_of(pointer_at(code, layout->name), python.hash_string));
    return stack_key_mix(key, hash_of(pointer_at(code, layout->file), python.hash_string));
}

/* Python hides a frame that has yet to reach its first traceable instruction. The one that checks what
 * __init__ returned never does. */
static bool is_hidden(const char *frame, const char *code, int offset)
{
    const struct layout *layout = python.layout;
    return layout->first_traceable != NONE && frame[layout->owner] != GENERATOR_OWNER &&
           offset < 2 * int_at(code, layout->first_traceable);
}

/* Innermost first. */
static size_t walk(struct position *stack)
{
    const struct layout *layout = python.layout;
    const char *thread = python.is_initialized() ? python.this_thread() : NULL;
    const char *frame = thread ? pointer_at(thread, layout->thread_frame) : NULL;
    if (frame && layout->c_frame_frame != NONE)
        frame = pointer_at(frame, layout->c_frame_frame);
    size_t depth = 0;
    for (; frame && depth < STACK_MAX_FRAMES; frame = pointer_at(frame, layout->previous)) {
        if (layout->owner != NONE && frame[layout->owner] >= FIRST_SHIM_OWNER)
            continue;
        const char *code = pointer_at(frame, layout->code);
        code -= (uintptr_t)code & 3; /* 3.14 keeps a tag in the low bits. */
        if (!code)
            continue;
        int offset = layout->bytecode == NONE
                         ? 2 * int_at(frame, layout->instruction)
                         : (int)(pointer_at(frame, layout->instruction) - (code + layout->bytecode));
        if (!is_hidden(frame, code, offset))
            stack[depth++] = (struct position){code, offset, key_of(code, offset)};
    }
    return depth;
}

static int64_t record_position(const struct position *position, int64_t parent, uint64_t parent_key)
{
    char name[TEXT_BYTES], file[TEXT_BYTES];
    int line = python.line_at(position->code, position->offset);
    read_string(pointer_at(position->code, python.layout->name), name);
    read_string(pointer_at(position->code, python.layout->file), file);
    int64_t frame =
        record_frame(&(struct frame_row){0, parent, FRAME_PYTHON, record_string(name), record_string(file),
                                         line > 0 ? line : UNKNOWN, UNKNOWN});
    bool is_backward = text_ends(file, "torch/autograd/__init__.py") &&
                       (text_equals(name, "backward") || text_equals(name, "grad"));
    int64_t backward = is_backward ? frame : record_recall(parent_key ^ BACKWARD_KEY);
    if (backward)
        record_remember(position->key ^ BACKWARD_KEY, backward);
    if (frame)
        record_remember(position->key, frame);
    return frame;
}

/* An autograd thread has no Python frames but those of hooks and custom functions. Its work is put down to
 * the backward() call that it works for. */
static int64_t waiting_backward(struct autograd *autograd)
{
    autograd_find_caller(autograd);
    return autograd->caller ? autograd->caller->backward : 0;
}

int64_t python_stack_here(void)
{
    struct position stack[STACK_MAX_FRAMES + 1];
    struct thread *thread = thread_self();
    size_t depth = walk(stack), known = 0;
    int64_t outer = thread && thread->autograd.is_worker ? waiting_backward(&thread->autograd) : 0;
    if (!depth)
        return outer;
    stack[depth].key = outer ? stack_key_mix(FRAME_PYTHON, (uint64_t)outer) : FRAME_PYTHON;
    for (size_t i = depth; i-- > 0;)
        stack[i].key = stack_key_mix(stack[i + 1].key, stack[i].key);
    int64_t frame = 0;
    while (known < depth && !(frame = record_recall(stack[known].key)))
        known++;
    frame = frame ? frame : outer;
    while (known-- > 0)
        frame = record_position(&stack[known], frame, stack[known + 1].key);
    if (thread && thread->autograd.self)
        atomic_store_explicit(&thread->autograd.self->backward, record_recall(stack[0].key ^ BACKWARD_KEY),
                              memory_order_relaxed);
    return frame;
}
