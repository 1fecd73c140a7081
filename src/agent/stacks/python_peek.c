#include "agent/stacks/python_peek.h"

#include "agent/session/record.h"
#include "agent/stacks/python_layout.h"
#include "agent/stacks/stack_key.h"

#include <pthread.h>
#include <sys/uio.h>
#include <unistd.h>

#define FRAME_BYTES 104 /* These hold all the members that are read. */
#define CODE_BYTES 200
#define OBJECT_TYPE 8
#define OBJECT_SIZE 16
#define BYTES_TEXT 32
#define THREAD_NEXT 8
#define THREAD_INTERPRETER 16
#define MOST_THREADS 4096
#define PTHREAD_BYTES 1024 /* These hold its id. */
#define MOST_LINE_TABLE (1 << 18)

struct position {
    _Alignas(8) char code[CODE_BYTES];
    int offset;
};

static bool peek(void *copy, const char *address, size_t size)
{
    return process_vm_readv(getpid(), &(struct iovec){copy, size}, 1, &(struct iovec){(void *)address, size},
                            1, 0) == (ssize_t)size;
}

bool python_peek_works(void)
{
    char copy;
    return peek(&copy, "", 1);
}

static const char *peek_pointer(const char *object, int offset)
{
    const char *pointer;
    return object && peek(&pointer, object + offset, sizeof pointer) ? pointer : NULL;
}

static int64_t peek_string(const char *string)
{
    _Alignas(8) char copy[TEXT_BYTES];
    char text[TEXT_BYTES];
    if (!peek(copy, string, STRING_STATE + sizeof(int32_t)))
        return 0;
    int32_t state = int_at(copy, STRING_STATE), length = int_at(copy, STRING_LENGTH);
    int64_t size = (state & 1 << 6 ? python.layout->ascii_text : python.layout->compact_text) +
                   (int64_t)length * (state >> 2 & 7);
    bool sound = length >= 0 && (state >> 2 & 7) && size <= TEXT_BYTES && peek(copy, string, (size_t)size) &&
                 int_at(copy, STRING_STATE) == state && int_at(copy, STRING_LENGTH) == length;
    return sound ? record_string(python_layout_text(copy, text)) : 0;
}

/* Python decodes the table, as that of a code object that has nothing else. */
static int64_t peek_line(const struct position *position)
{
    static _Alignas(8) char table[MOST_LINE_TABLE];
    _Alignas(8) char code[2 * CODE_BYTES] = {0};
    const struct layout *layout = python.layout;
    const char *original = pointer_at(position->code, layout->line_table), *copy = table;
    int64_t size;
    if (!peek(&size, original + OBJECT_SIZE, sizeof size) || size < 0 || size > MOST_LINE_TABLE - 256 ||
        !peek(table, original, BYTES_TEXT + (size_t)size))
        return UNKNOWN;
    memcpy(table + OBJECT_SIZE, &size, sizeof size);
    memset(table + BYTES_TEXT + size, 0, 128);
    memcpy(code + OBJECT_SIZE, position->code + OBJECT_SIZE, sizeof size);
    memcpy(code + layout->first_line, position->code + layout->first_line, sizeof(int32_t));
    memcpy(code + layout->line_table, &copy, sizeof copy);
    int line = python.line_at(code, position->offset);
    return line > 0 ? line : UNKNOWN;
}

/* Innermost first; none unless the whole is sound. */
static size_t walk(const char *thread_state, struct position *stack)
{
    const struct layout *layout = python.layout;
    const char *address = peek_pointer(thread_state, layout->thread_frame);
    _Alignas(8) char frame[FRAME_BYTES];
    size_t depth = 0;
    if (layout->c_frame_frame != NONE)
        address = peek_pointer(address, layout->c_frame_frame);
    for (int steps = 0; address && steps < STACK_MAX_FRAMES;
         steps++, address = pointer_at(frame, layout->previous)) {
        if (!peek(frame, address, layout->owner == NONE ? FRAME_BYTES : (size_t)layout->owner + 1))
            return 0;
        const char *code = code_of(frame);
        if (!code)
            continue;
        struct position *position = &stack[depth];
        if (!peek(position->code, code, (size_t)max64(layout->line_table, layout->first_traceable - 4) + 8) ||
            pointer_at(position->code, OBJECT_TYPE) != python.code_type)
            return 0;
        position->offset = offset_of(frame, code);
        depth += !is_hidden(frame, position->code, position->offset);
    }
    return depth;
}

static bool is_same(const struct position *a, const struct position *b)
{
    const struct layout *layout = python.layout;
    return a->offset == b->offset &&
           int_at(a->code, layout->first_line) == int_at(b->code, layout->first_line) &&
           pointer_at(a->code, layout->line_table) == pointer_at(b->code, layout->line_table) &&
           pointer_at(a->code, layout->name) == pointer_at(b->code, layout->name) &&
           pointer_at(a->code, layout->file) == pointer_at(b->code, layout->file);
}

static int64_t record_position(const struct position *position, int64_t parent)
{
    int64_t name = peek_string(pointer_at(position->code, python.layout->name));
    int64_t file = peek_string(pointer_at(position->code, python.layout->file));
    return name && file ? record_frame(&(struct frame_row){0, parent, FRAME_PYTHON, name, file,
                                                           peek_line(position), UNKNOWN})
                        : 0;
}

/* Two lists follow the flag. A build that has them elsewhere is never said to collect. */
static bool is_collecting(const char *thread_state)
{
    const char *interpreter = peek_pointer(thread_state, THREAD_INTERPRETER);
    struct {
        int32_t flag;
        const char *garbage, *callbacks;
    } collector;
    return interpreter && peek(&collector, interpreter + python.layout->collecting, sizeof collector) &&
           collector.flag == 1 && peek_pointer(collector.garbage, OBJECT_TYPE) == python.list_type &&
           peek_pointer(collector.callbacks, OBJECT_TYPE) == python.list_type;
}

/* The outer part is mostly that of the last reading, whose names need not be read again. */
static int64_t record_stack(const char *thread_state)
{
    static struct position stack[STACK_MAX_FRAMES], last[STACK_MAX_FRAMES];
    static int64_t last_frames[STACK_MAX_FRAMES];
    static size_t last_count;
    static uint64_t last_version;
    uint64_t version = (uint64_t)record_epoch << 32 | record_names_version;
    size_t depth = walk(thread_state, stack), known = 0;
    while (version == last_version && known < depth && known < last_count &&
           is_same(&stack[depth - 1 - known], &last[known]))
        known++;
    last_version = version;
    for (last_count = known; last_count < depth; last_count++) {
        last[last_count] = stack[depth - 1 - last_count];
        if (!(last_frames[last_count] =
                  record_position(&last[last_count], last_count ? last_frames[last_count - 1] : 0)))
            return 0;
    }
    return depth ? last_frames[depth - 1] : 0;
}

int64_t python_peek_stack(const char *thread_state)
{
    static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
    pthread_mutex_lock(&lock);
    int64_t stack = record_stack(thread_state);
    pthread_mutex_unlock(&lock);
    if (!stack || !is_collecting(thread_state))
        return stack;
    return record_frame(&(struct frame_row){0, stack, FRAME_NATIVE, record_string("garbage collection"), 0,
                                            UNKNOWN, UNKNOWN});
}

/* libc is asked about a copy, since the thread may be gone. Linux makes a thread's clock from its id. */
static int64_t id_of(const char *thread_state)
{
    _Alignas(64) char copy[PTHREAD_BYTES];
    clockid_t clock;
    return peek(copy, peek_pointer(thread_state, python.layout->pthread), sizeof copy) &&
                   pthread_getcpuclockid((pthread_t)copy, &clock) == 0
               ? ~(clock >> 3)
               : UNKNOWN;
}

void python_peek_threads(void (*visit)(int64_t thread, int64_t stack))
{
    const char *interpreter =
        python.first_thread && python.is_initialized() ? python.main_interpreter() : NULL;
    const char *state = interpreter ? python.first_thread(interpreter) : NULL;
    for (int left = MOST_THREADS; left && peek_pointer(state, THREAD_INTERPRETER) == interpreter && state;
         left--, state = peek_pointer(state, THREAD_NEXT)) {
        int64_t id = id_of(state), stack = id > 0 ? python_peek_stack(state) : 0;
        if (stack)
            visit(id, stack);
    }
}
