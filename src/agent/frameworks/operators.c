#include "agent/frameworks/operators.h"

#include "agent/frameworks/forwards.h"
#include "agent/frameworks/fusions.h"
#include "agent/frameworks/inputs.h"
#include "agent/frameworks/modules.h"
#include "agent/frameworks/torch.h"
#include "agent/session/thread.h"
#include "agent/session/window.h"
#include "agent/stacks/python_stack.h"
#include "agent/stacks/stack_key.h"
#include "base/hash.h"
#include "base/text.h"

#include <errno.h>
#include <pthread.h>
#include <stdlib.h>

#define MOST_OPEN 64
#define NAME_BYTES 256
#define STRAYS 64
#define EVALUATION "autograd::engine::evaluate_function: "

enum role {
    ROLE_OPERATOR,
    ROLE_EVALUATION, /* Of a backward node, with the sums and hooks around it. It stands for that node. */
    ROLE_HIDDEN,     /* A node inside its evaluation, or an overload that a call was passed straight on to. */
};

struct open_operator {
    const void *record;
    enum role role;
    bool has_called;
    int64_t start, sequence, forward;
    uint32_t issued, captured; /* The thread's counts when it began. */
    uint64_t place;            /* Where Python was then. */
    int64_t python;            /* That stack, or UNKNOWN until it is needed. */
    uint64_t key;              /* Of its name and inputs, or 0 until it is needed. */
    int64_t parent, frame;     /* As last worked out. */
    size_t name_bytes;
    char name[NAME_BYTES];
    struct inputs inputs;
};

struct open_operators {
    uint32_t epoch;
    uint64_t strays_seen;
    /* The call of a compiled kernel, which PyTorch does not report. It gets a row if it did issue work. */
    struct operator_row fused;
    uint32_t fused_issued, fused_captured;
    size_t count;
    struct open_operator open[MOST_OPEN];
};

static _Atomic bool following, with_python;
static uint64_t observers[3];

/* Records that ended on a thread that did not have them open. Their own threads look here. */
static const void *_Atomic strays[STRAYS];
static _Atomic uint64_t stray_count;

static struct open_operator *find(struct open_operators *operators, const void *record)
{
    for (size_t i = operators->count; i-- > 0;)
        if (operators->open[i].record == record)
            return &operators->open[i];
    return NULL;
}

/* A region begins inside the operator that opens it, and so outlasts that. */
static void take_out(struct open_operators *operators, struct open_operator *open)
{
    size_t above = (size_t)(operators->open + --operators->count - open);
    if (above)
        memmove(open, open + 1, above * sizeof *open);
}

static COLD_PATH void add_stray(const void *record)
{
    static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
    pthread_mutex_lock(&lock);
    strays[stray_count % STRAYS] = record;
    stray_count++;
    pthread_mutex_unlock(&lock);
}

static COLD_PATH void drop_strays(struct open_operators *operators, uint64_t count)
{
    for (uint64_t i = (uint64_t)max64((int64_t)operators->strays_seen, (int64_t)count - STRAYS); i < count;
         i++) {
        struct open_operator *open = find(operators, strays[i % STRAYS]);
        if (open)
            take_out(operators, open);
    }
    operators->strays_seen = count;
}

static COLD_PATH struct open_operators *begin_anew(struct thread *thread)
{
    if (!thread->operators && !(thread->operators = malloc(sizeof *thread->operators)))
        return NULL;
    thread->operators->epoch = thread->epoch;
    thread->operators->strays_seen = stray_count;
    thread->operators->fused.stack = 0;
    thread->operators->count = 0;
    return thread->operators;
}

static void finish_fused(const struct thread *thread, struct open_operators *operators)
{
    operators->fused.captured = thread->work_captured != operators->fused_captured;
    if (operators->fused.captured || thread->work_issued != operators->fused_issued)
        record_row(ROW_OPERATOR, &operators->fused);
    operators->fused.stack = 0;
}

/* NULL if operators are not being followed. */
static struct open_operators *operators_of_this(struct thread **thread)
{
    if (!atomic_load_explicit(&following, memory_order_acquire) || !(*thread = thread_self()))
        return NULL;
    struct open_operators *operators = (*thread)->operators;
    if (!operators || operators->epoch != (*thread)->epoch)
        return begin_anew(*thread);
    uint64_t count = atomic_load_explicit(&stray_count, memory_order_acquire);
    if (count != operators->strays_seen)
        drop_strays(operators, count);
    if (operators->fused.stack)
        finish_fused(*thread, operators);
    return operators;
}

static uint64_t place_now(void)
{
    return atomic_load_explicit(&with_python, memory_order_relaxed) ? python_stack_place() : 0;
}

static bool is_straight_from_python(const struct open_operators *operators, uint64_t place)
{
    return place && (!operators->count || operators->open[operators->count - 1].place != place);
}

/* Python's stack is read once for all the operators that began where it now stands. */
static int64_t python_under(struct open_operators *operators, size_t count, uint64_t place)
{
    struct open_operator *first = operators->open + count;
    while (first > operators->open && first[-1].place == place)
        first--;
    if (!atomic_load_explicit(&with_python, memory_order_relaxed))
        return 0;
    if (first == operators->open + count)
        return python_stack_here();
    return first->python != UNKNOWN ? first->python : (first->python = python_stack_here());
}

static COLD_PATH int64_t define_frame(const struct open_operator *open, int64_t parent, uint64_t key)
{
    struct frame_row row = {.parent = parent,
                            .kind = open->role == ROLE_OPERATOR ? FRAME_OPERATOR : FRAME_BACKWARD,
                            .name = record_text(open->name, open->name_bytes),
                            .line = UNKNOWN,
                            .address = UNKNOWN,
                            .forward = open->forward};
    inputs_describe(&open->inputs, &row);
    int64_t frame = record_frame(&row);
    if (frame)
        record_remember(key, frame);
    return frame;
}

static int64_t frame_inside(int64_t parent, struct open_operator *open)
{
    if (open->role == ROLE_HIDDEN)
        return parent;
    if (open->frame && open->parent == parent)
        return open->frame;
    if (!open->key)
        open->key = inputs_hash(&open->inputs, hash_bytes(open->name, open->name_bytes, open->role));
    uint64_t key = stack_key_mix(open->key, (uint64_t)parent << 32 | (uint64_t)open->forward);
    int64_t frame = record_recall(key);
    open->parent = parent;
    return open->frame = frame ? frame : define_frame(open, parent, key);
}

/* Of the outermost `count` operators. */
static int64_t frames_inside(int64_t frame, struct open_operators *operators, size_t count)
{
    for (size_t i = 0; i < count; i++)
        frame = frame_inside(frame, &operators->open[i]);
    return frame;
}

static int64_t begin_fused(struct thread *thread, struct open_operators *operators, int64_t parent,
                           int64_t name)
{
    int64_t now = quick_clock_read(&thread->clock);
    int64_t frame = record_frame(&(struct frame_row){0, parent, FRAME_OPERATOR, name, 0, UNKNOWN, UNKNOWN});
    operators->fused = (struct operator_row){now, now, thread->id, frame};
    operators->fused_issued = thread->work_issued;
    operators->fused_captured = thread->work_captured;
    return frame;
}

int64_t operators_here(bool python)
{
    struct thread *thread;
    struct open_operators *operators = operators_of_this(&thread);
    if (!operators)
        return python ? python_stack_here() : 0;
    uint64_t place = place_now();
    int64_t outer = python_under(operators, operators->count, place);
    int64_t frame = frames_inside(outer, operators, operators->count);
    int64_t fusion = is_straight_from_python(operators, place) ? fusions_find(outer) : 0;
    return fusion ? begin_fused(thread, operators, frame, fusion) : frame;
}

static void set_name(struct open_operator *open, const char *name)
{
    open->name_bytes = strnlen(name, NAME_BYTES);
    while (open->name_bytes == NAME_BYTES || (name[open->name_bytes] & 0xc0) == 0x80)
        open->name_bytes--; /* To a whole character. */
    memcpy(open->name, name, open->name_bytes);
}

static void begin_node(struct open_operator *open, struct open_operator *outer)
{
    bool evaluated = outer && outer->role == ROLE_EVALUATION;
    struct open_operator *shown = evaluated ? outer : open;
    open->role = evaluated ? ROLE_HIDDEN : ROLE_EVALUATION;
    shown->frame = 0;
    if (torch.sequence)
        shown->forward = forwards_find((uint64_t)torch_word(open->record, torch.forward_thread),
                                       torch_word(open->record, torch.sequence));
}

static void begin_operator(struct open_operator *open, const struct open_operator *outer, const char *name)
{
    if (torch.sequence)
        open->sequence = torch_word(open->record, torch.sequence);
    if (outer && !outer->has_called && outer->name_bytes == open->name_bytes &&
        memcmp(outer->name, open->name, open->name_bytes) == 0)
        open->role = ROLE_HIDDEN;
    else if (torch.inputs)
        inputs_copy(&open->inputs, open->record, strstr(name, "conv") || strstr(name, "attention"));
}

/* The first operator under a module names it. That takes the GIL, which is safe where Python has just called
 * PyTorch and not further in, where locks may be held. */
static void name_modules(void)
{
    const void *modules[STACK_MAX_FRAMES];
    if (python_stack_modules(modules, 1) && modules_wants(modules[0]))
        modules_name(modules, python_stack_modules(modules, COUNT_OF(modules)));
}

static void begin(const void *record, enum torch_scope scope)
{
    struct thread *thread;
    struct open_operators *operators = operators_of_this(&thread);
    if (!operators || operators->count == MOST_OPEN || (scope == TORCH_REGION && torch.is_async(record)))
        return;
    uint64_t place = place_now();
    if (is_straight_from_python(operators, place))
        name_modules();
    struct open_operator *open = &operators->open[operators->count],
                         *outer = operators->count ? open - 1 : NULL;
    const char *name = torch.name(record);
    bool evaluation = scope == TORCH_OPERATOR && text_starts(name, EVALUATION);
    open->record = record;
    open->role = evaluation ? ROLE_EVALUATION : ROLE_OPERATOR;
    open->has_called = false;
    open->sequence = open->python = UNKNOWN;
    open->forward = open->frame = 0;
    open->issued = thread->work_issued;
    open->captured = thread->work_captured;
    open->place = place;
    open->key = 0;
    open->inputs.count = open->inputs.dtype = UNKNOWN;
    set_name(open, evaluation ? name + strlen(EVALUATION) : name);
    if (scope == TORCH_BACKWARD)
        begin_node(open, outer);
    else if (scope == TORCH_OPERATOR && !evaluation)
        begin_operator(open, outer, name);
    if (outer)
        outer->has_called = true;
    operators->count++;
    open->start = quick_clock_read(&thread->clock);
}

/* Nested operators can share a sequence number. The node is of the first to end after the number was used. */
static bool made_node(const struct open_operator *open)
{
    return open->sequence >= 0 && (int64_t)torch.next_sequence() > open->sequence &&
           !forwards_find(torch.this_thread(), open->sequence);
}

static void finish(struct thread *thread, struct open_operators *operators, struct open_operator *open)
{
    bool captured = thread->work_captured != open->captured, node = made_node(open);
    bool worked = open->role != ROLE_HIDDEN && (captured || thread->work_issued != open->issued);
    if (!worked && !node)
        return;
    struct operator_row row = {open->start, quick_clock_read(&thread->clock), thread->id, 0, captured};
    size_t count = (size_t)(open - operators->open) + 1;
    row.stack = frames_inside(python_under(operators, count, place_now()), operators, count);
    if (node)
        forwards_note(torch.this_thread(), open->sequence, row.stack);
    if (worked)
        record_row(ROW_OPERATOR, &row);
}

static void on_end(const void *record, UNUSED void *context)
{
    int host_errno = errno;
    struct thread *thread;
    struct open_operators *operators = operators_of_this(&thread);
    struct open_operator *open = operators ? find(operators, record) : NULL;
    if (open && window_is_open())
        finish(thread, operators, open);
    if (open)
        take_out(operators, open);
    else if (operators)
        add_stray(record);
    errno = host_errno;
}

static void *on_start(void **result, const void *record, enum torch_scope scope)
{
    int host_errno = errno;
    begin(record, scope);
    errno = host_errno;
    *result = NULL;
    return result;
}

static void *on_operator(void **result, const void *record)
{
    return on_start(result, record, TORCH_OPERATOR);
}

static void *on_backward(void **result, const void *record)
{
    return on_start(result, record, TORCH_BACKWARD);
}

static void *on_region(void **result, const void *record)
{
    return on_start(result, record, TORCH_REGION);
}

void operators_start(bool python)
{
    with_python = python;
    following = true;
    observers[0] = torch.add_observer((struct torch_observer){
        on_operator, on_end, 1, .scopes[TORCH_OPERATOR] = true, .needs_inputs = torch.inputs != 0});
    observers[1] =
        torch.add_observer((struct torch_observer){on_backward, on_end, 1, .scopes[TORCH_BACKWARD] = true});
    observers[2] =
        torch.add_observer((struct torch_observer){on_region, on_end, 1, .scopes[TORCH_REGION] = true});
}

void operators_stop(bool tell_torch)
{
    if (!atomic_exchange(&following, false) || !tell_torch)
        return;
    for (size_t i = 0; i < COUNT_OF(observers); i++)
        torch.remove_observer(observers[i]);
    forwards_forget();
}
