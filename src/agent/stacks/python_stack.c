#include "agent/stacks/python_stack.h"

#include "agent/frameworks/fusions.h"
#include "agent/frameworks/modules.h"
#include "agent/session/record.h"
#include "agent/session/thread.h"
#include "agent/stacks/python_layout.h"
#include "agent/stacks/stack_key.h"
#include "base/hash.h"
#include "base/text.h"

#define MODULE_CALL "_wrapped_call_impl" /* Its first local is the module. */
#define MODULE_FILE "torch/nn/modules/module.py"
#define BACKWARD_KEY UINT64_C(0x6261636b77617264)

struct position {
    const char *code;
    int offset;
    uint64_t key;
    const void *module;
};

static bool with_modules;

bool python_stack_start(bool modules, struct error *err)
{
    with_modules = modules;
    return python_layout_find(err);
}

const void *python_stack_interpreter(void)
{
    return (const void *)python.line_at;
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

static const char *innermost_frame(void)
{
    const struct layout *layout = python.layout;
    const char *thread = python.is_initialized() ? python.this_thread() : NULL;
    const char *frame = thread ? pointer_at(thread, layout->thread_frame) : NULL;
    return frame && layout->c_frame_frame != NONE ? pointer_at(frame, layout->c_frame_frame) : frame;
}

static bool string_ends(const char *string, const char *ending, size_t length)
{
    const int compact_ascii = 3 << 5;
    size_t whole = (size_t)int_at(string, STRING_LENGTH);
    return whole >= length && (int_at(string, STRING_STATE) & compact_ascii) == compact_ascii &&
           memcmp(string + python.layout->ascii_text + whole - length, ending, length) == 0;
}

static bool is_module_file(const char *file)
{
    char text[TEXT_BYTES];
    return string_ends(file, MODULE_FILE, strlen(MODULE_FILE)) ||
           text_ends(python_layout_text(file, text), MODULE_FILE);
}

static const void *module_of(const char *frame, const char *code)
{
    const struct layout *layout = python.layout;
    return string_ends(pointer_at(code, layout->name), MODULE_CALL, strlen(MODULE_CALL)) &&
                   is_module_file(pointer_at(code, layout->file))
               ? object_at(frame, layout->locals)
               : NULL;
}

static void add_module(struct position *position, const char *frame)
{
    if (!(position->module = module_of(frame, position->code)))
        return;
    const struct module_name *name = modules_find(position->module);
    const char *class = name ? NULL : modules_class(position->module);
    position->key = stack_key_mix(position->key, name ? name->key : hash_bytes(class, strlen(class), 0));
}

uint64_t python_stack_place(void)
{
    const char *frame = innermost_frame();
    return frame ? stack_key_mix((uintptr_t)frame << 16, (uint32_t)int_at(frame, python.layout->instruction))
                 : 0;
}

size_t python_stack_modules(const void **modules, size_t capacity)
{
    size_t count = 0;
    for (const char *frame = innermost_frame(), *code; frame && count < capacity;
         frame = pointer_at(frame, python.layout->previous))
        if ((code = code_of(frame)) && (modules[count] = module_of(frame, code)))
            count++;
    return count;
}

/* Innermost first. */
static size_t walk(struct position *stack)
{
    const struct layout *layout = python.layout;
    size_t depth = 0;
    for (const char *frame = innermost_frame(); frame && depth < STACK_MAX_FRAMES;
         frame = pointer_at(frame, layout->previous)) {
        const char *code = code_of(frame);
        if (!code)
            continue;
        int offset = offset_of(frame, code);
        if (is_hidden(frame, code, offset))
            continue;
        stack[depth++] = (struct position){code, offset, key_of(code, offset)};
        if (with_modules)
            add_module(&stack[depth - 1], frame);
    }
    return depth;
}

static int64_t record_module(const void *module, int64_t parent)
{
    const struct module_name *name = modules_find(module);
    return record_frame(&(struct frame_row){0, parent, FRAME_MODULE, name ? record_string(name->path) : 0, 0,
                                            UNKNOWN, UNKNOWN, .type = record_string(modules_class(module))});
}

static int64_t record_position(const struct position *position, int64_t parent, uint64_t parent_key)
{
    char name[TEXT_BYTES], file[TEXT_BYTES];
    int line = python.line_at(position->code, position->offset);
    python_layout_text(pointer_at(position->code, python.layout->name), name);
    python_layout_text(pointer_at(position->code, python.layout->file), file);
    int64_t frame =
        record_frame(&(struct frame_row){0, parent, FRAME_PYTHON, record_string(name), record_string(file),
                                         line > 0 ? line : UNKNOWN, UNKNOWN});
    if (frame && position->module)
        frame = record_module(position->module, frame);
    if (frame && with_modules)
        fusions_note_frame(frame, parent, file, line);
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
