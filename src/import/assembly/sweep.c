/* Ranges, Python frames and operators each nest among themselves, but not with each other: a range opens
 * inside one Python call and closes inside another. So a thread has three stacks. */
#include "import/assembly/sweep.h"

#include "base/keymap.h"
#include "base/text.h"

#define FORWARDS (1 << 18) /* A backward operator finds its forward one among this many latest. */
#define MOST_OPEN 1000     /* Deeper scopes share the innermost frame. */
#define CHECK_EVERY 4096
#define HOST_OPERATORS "Operators without GPU work"

struct open_scope {
    int64_t start, end, frame;
    /* For an operator. */
    int64_t pattern, forward, base; /* `base` is the stack that the outermost one hung from. */
    bool has_work, captured, has_called;
};

typedef VEC(struct open_scope) open_scopes;

struct thread_state {
    struct part *part;
    int64_t id;
    open_scopes open[NESTING_EVENT];
};

struct process_state {
    struct open_scope backward; /* The latest call of backward(), for which autograd's threads work. */
    int64_t captures;
    struct forward {
        int64_t sequence, frame;
    } * forwards;
};

struct sweep {
    struct assembly *assembly;
    struct keymap thread_numbers, frame_numbers;
    VEC(struct thread_state) threads;
    VEC(int64_t) frames;
    struct process_state *processes;
    struct idmap roles; /* Of calls, by pattern. */
    size_t seen;
};

enum role { ROLE_NONE, ROLE_WORK, ROLE_GRAPH, ROLE_BEGIN_CAPTURE, ROLE_END_CAPTURE };

static struct thread_state *thread_of(struct sweep *sweep, int64_t part, int64_t id)
{
    size_t number = keymap_number(&sweep->thread_numbers, (int64_t[]){part, id}, 2);
    if (number == sweep->threads.count)
        vec_push(&sweep->threads, (struct thread_state){sweep->assembly->parts.at[part], id});
    return &sweep->threads.at[number];
}

static const struct pattern *pattern_at(const struct sweep *sweep, int64_t number)
{
    return (const struct pattern *)sweep->assembly->patterns.items.at[number].bytes;
}

static int64_t frame_under(struct sweep *sweep, int64_t parent, int64_t number, int64_t forward)
{
    size_t at = keymap_number(&sweep->frame_numbers, (int64_t[]){parent, number, forward}, 3);
    if (at == sweep->frames.count) {
        const struct pattern *pattern = pattern_at(sweep, number);
        struct frame_row frame = {.kind = FRAME_RANGE,
                                  .name = pattern->name,
                                  .source = pattern->more,
                                  .line = UNKNOWN,
                                  .address = UNKNOWN};
        if (pattern->kind == ROW_FRAME)
            frame = *(const struct frame_row *)pattern->words;
        frame.parent = parent;
        frame.forward = forward;
        vec_push(&sweep->frames, builder_frame(sweep->assembly->parts.at[pattern->part]->builder, &frame));
    }
    return sweep->frames.at[at];
}

static struct open_scope *innermost(const open_scopes *open)
{
    return open->count ? &open->at[open->count - 1] : NULL;
}

static int64_t innermost_frame(const open_scopes *open)
{
    return open->count ? innermost(open)->frame : 0;
}

/* An operator that issued no GPU work is only drawn. */
static void close_operator(const struct sweep *sweep, struct thread_state *thread,
                           const struct open_scope *scope)
{
    struct builder *builder = thread->part->builder;
    int64_t shift = sweep->assembly->shift;
    int64_t start = scope->start + shift, end = scope->end == NEVER_ENDED ? UNKNOWN : scope->end + shift;
    struct open_scope *outer = innermost(&thread->open[NESTING_OPERATOR]);
    if (scope->has_work) {
        builder_row(builder, ROW_OPERATOR,
                    &(struct operator_row){start, end, thread->id, scope->frame, scope->captured});
        if (outer) {
            outer->has_work = true;
            outer->captured |= scope->captured;
        }
        return;
    }
    struct span_row span;
    row_clear(&span);
    span.start = start;
    span.end = end;
    span.name = ((const struct frame_row *)pattern_at(sweep, scope->pattern)->words)->name;
    span.category = builder_string(builder, HOST_OPERATORS);
    span.thread = thread->id;
    builder_row(builder, ROW_SPAN, &span);
}

/* Closes what does not hold the start of this event. */
static void advance(const struct sweep *sweep, struct thread_state *thread, int64_t start, int64_t end)
{
    for (enum nesting nesting = 0; nesting < NESTING_EVENT; nesting++) {
        open_scopes *open = &thread->open[nesting];
        while (open->count && innermost(open)->end <= start && innermost(open)->end < end) {
            open->count--;
            if (nesting == NESTING_OPERATOR)
                close_operator(sweep, thread, &open->at[open->count]);
        }
    }
}

/* The Python stack, which operators hang from. */
static int64_t base_of(const struct sweep *sweep, const struct thread_state *thread, int64_t time)
{
    const open_scopes *operators = &thread->open[NESTING_OPERATOR];
    const struct open_scope *backward = &sweep->processes[thread->part->number].backward;
    if (thread->open[NESTING_PYTHON].count || !operators->count)
        return innermost_frame(&thread->open[NESTING_PYTHON]);
    for (size_t i = operators->count; i-- > 0;)
        if (pattern_at(sweep, operators->at[i].pattern)->more)
            return pattern_at(sweep, operators->at[i].pattern)->more;
    const struct frame_row *outermost =
        (const struct frame_row *)pattern_at(sweep, operators->at[0].pattern)->words;
    return outermost->kind == FRAME_BACKWARD && time <= backward->end ? backward->frame : 0;
}

static int64_t stack_of(struct sweep *sweep, const struct thread_state *thread, int64_t time)
{
    const open_scopes *operators = &thread->open[NESTING_OPERATOR];
    int64_t stack = base_of(sweep, thread, time);
    if (operators->count && innermost(operators)->frame && innermost(operators)->base == stack)
        return innermost(operators)->frame;
    vec_each (scope, operators)
        stack = frame_under(sweep, stack, scope->pattern, scope->forward);
    return stack;
}

static struct forward *forward_of(struct process_state *process, int64_t sequence)
{
    if (!process->forwards)
        process->forwards = must_calloc(FORWARDS, sizeof *process->forwards);
    return &process->forwards[sequence % FORWARDS];
}

/* A node inside its evaluation, or an overload that a call was passed straight on to, is that same call. */
static bool is_same_call(const struct sweep *sweep, struct open_scope *outer, const struct frame_row *frame)
{
    const struct frame_row *caller = (const struct frame_row *)pattern_at(sweep, outer->pattern)->words;
    bool is_first = !outer->has_called;
    outer->has_called = true;
    return caller->kind == frame->kind && caller->name == frame->name &&
           (is_first || frame->kind == FRAME_BACKWARD);
}

/* Several operators can carry one number. The last of them made the node. */
static void open_operator(struct sweep *sweep, struct thread_state *thread, struct open_scope scope,
                          int64_t sequence)
{
    struct process_state *process = &sweep->processes[thread->part->number];
    open_scopes *open = &thread->open[NESTING_OPERATOR];
    const struct frame_row *frame = (const struct frame_row *)pattern_at(sweep, scope.pattern)->words;
    bool is_backward = frame->kind == FRAME_BACKWARD;
    if (open->count && is_same_call(sweep, innermost(open), frame))
        return;
    struct forward *forward = sequence < 0 ? NULL : forward_of(process, sequence);
    if (is_backward && forward && forward->sequence == sequence)
        scope.forward = forward->frame;
    vec_push(open, scope);
    innermost(open)->frame = stack_of(sweep, thread, scope.start);
    innermost(open)->base = base_of(sweep, thread, scope.start);
    bool in_backward =
        ((const struct frame_row *)pattern_at(sweep, open->at[0].pattern)->words)->kind == FRAME_BACKWARD;
    if (forward && !is_backward && !in_backward)
        *forward = (struct forward){sequence, innermost(open)->frame};
}

static bool is_call_of_backward(const struct part *part, const struct frame_row *frame)
{
    const char *name = builder_text(part->builder, frame->name);
    return (text_equals(name, "backward") || text_equals(name, "grad")) &&
           text_ends(builder_text(part->builder, frame->source), "torch/autograd/__init__.py");
}

static void open_scope(struct sweep *sweep, struct thread_state *thread, const struct sorted_item *item)
{
    const struct frame_row *frame = (const struct frame_row *)pattern_of(sweep->assembly, item)->words;
    struct open_scope scope = {item->key[0], -item->key[1], .pattern = item->values[0]};
    bool is_python = frame->kind == FRAME_PYTHON || frame->kind == FRAME_MODULE;
    open_scopes *open = &thread->open[is_python ? NESTING_PYTHON : NESTING_OPERATOR];
    if (open->count == MOST_OPEN)
        return;
    if (!is_python) {
        open_operator(sweep, thread, scope, item->values[1]);
        return;
    }
    scope.frame = frame_under(sweep, innermost_frame(open), scope.pattern, 0);
    vec_push(open, scope);
    if (is_call_of_backward(thread->part, frame))
        sweep->processes[thread->part->number].backward = scope;
}

static void place_range(struct sweep *sweep, struct thread_state *thread, const struct sorted_item *item,
                        struct range_row *range)
{
    open_scopes *open = &thread->open[NESTING_RANGE];
    int64_t parent = range->kind == RANGE_START_END ? 0 : innermost_frame(open);
    range->frame = frame_under(sweep, parent, item->values[0], 0);
    if (range->kind == RANGE_PUSH_POP && open->count < MOST_OPEN)
        vec_push(open, (struct open_scope){range->start, -item->key[1], range->frame});
}

static enum role role_named(const char *name)
{
    if (strstr(name, "GraphLaunch"))
        return ROLE_GRAPH;
    if (strstr(name, "Launch") || strstr(name, "Memcpy") || strstr(name, "Memset"))
        return ROLE_WORK;
    return strstr(name, "BeginCapture") ? ROLE_BEGIN_CAPTURE
           : strstr(name, "EndCapture") ? ROLE_END_CAPTURE
                                        : ROLE_NONE;
}

static void place_call(struct sweep *sweep, struct thread_state *thread, int64_t pattern,
                       struct api_row *call)
{
    struct process_state *process = &sweep->processes[thread->part->number];
    int64_t role = idmap_get(&sweep->roles, pattern);
    if (role == UNKNOWN)
        idmap_put(&sweep->roles, pattern, role = role_named(builder_text(thread->part->builder, call->name)));
    process->captures =
        max64(process->captures + (role == ROLE_BEGIN_CAPTURE) - (role == ROLE_END_CAPTURE), 0);
    call->range = innermost_frame(&thread->open[NESTING_RANGE]);
    int64_t stack = stack_of(sweep, thread, call->start);
    call->stack = stack ? stack : max64(call->stack, 0);
    struct open_scope *operation = innermost(&thread->open[NESTING_OPERATOR]);
    if (operation && (role == ROLE_WORK || role == ROLE_GRAPH)) {
        operation->has_work = true;
        operation->captured = process->captures > 0;
    }
    if (call->correlation != UNKNOWN && (call->range || call->stack || role == ROLE_GRAPH))
        sorter_add(&sweep->assembly->by_correlation,
                   &(struct sorted_item){{(int64_t)thread->part->number, call->correlation, CALL_KEY},
                                         {call->range, call->stack, role == ROLE_GRAPH}});
}

static bool take(void *context, const struct sorted_item *item)
{
    struct sweep *sweep = context;
    const struct pattern *pattern = pattern_of(sweep->assembly, item);
    int64_t row[ROW_MAX_COLUMNS], start = item->key[0];
    pattern_unpack(sweep->assembly, item, start, row);
    if (pattern->kind == ROW_API || pattern->kind == ROW_FRAME || pattern->kind == ROW_RANGE ||
        pattern->kind == ROW_TENSOR) {
        struct thread_state *thread =
            thread_of(sweep, pattern->part,
                      pattern->kind == ROW_API ? ((struct api_row *)row)->thread : pattern->thread);
        struct tensor_row *tensor = (struct tensor_row *)row;
        advance(sweep, thread, start, -item->key[1]);
        if (pattern->kind == ROW_FRAME)
            open_scope(sweep, thread, item);
        else if (pattern->kind == ROW_RANGE)
            place_range(sweep, thread, item, (struct range_row *)row);
        else if (pattern->kind == ROW_API)
            place_call(sweep, thread, item->values[0], (struct api_row *)row);
        else
            tensor->stack = tensor->action == TENSOR_RELEASE ? 0 : stack_of(sweep, thread, start);
    }
    if (pattern->kind != ROW_FRAME)
        pattern_write(sweep->assembly, pattern, row);
    return ++sweep->seen % CHECK_EVERY || pattern_has_room(sweep->assembly);
}

bool sweep_run(struct assembly *assembly)
{
    struct sweep sweep = {assembly, .processes = must_calloc(assembly->parts.count, sizeof *sweep.processes)};
    bool sound = sorter_drain(&assembly->by_time, take, &sweep, assembly->err);
    vec_each (thread, &sweep.threads) {
        advance(&sweep, thread, INT64_MAX, INT64_MAX);
        for (enum nesting nesting = 0; nesting < NESTING_EVENT; nesting++)
            vec_free(&thread->open[nesting]);
    }
    for (size_t i = 0; i < assembly->parts.count; i++)
        free(sweep.processes[i].forwards);
    free(sweep.processes);
    vec_free(&sweep.threads);
    vec_free(&sweep.frames);
    keymap_free(&sweep.thread_numbers);
    keymap_free(&sweep.frame_numbers);
    idmap_free(&sweep.roles);
    return sound;
}
