#include "capture/attach/thread_state.h"

#include "base/text.h"
#include "capture/install.h"

#include <linux/futex.h>
#include <sys/syscall.h>

#define MAX_FRAMES 4096
#define MAX_SCAN_BYTES (8 << 20)

struct frame {
    uint64_t pc, sp; /* `pc` is inside the call, not after it. */
    enum code_kind kind;
    bool interrupted; /* By a signal whose handler is still running. */
};

struct stack {
    struct image *image;
    VEC(struct frame) frames; /* Innermost first. */
};

static pid_t no_next_thread(Dwfl *dwfl, void *image, void **context)
{
    (void)dwfl, (void)image, (void)context;
    return 0;
}

static bool get_thread(Dwfl *dwfl, pid_t thread, void *image, void **context)
{
    (void)dwfl, (void)thread;
    *context = image;
    return true;
}

static bool read_word(Dwfl *dwfl, Dwarf_Addr address, Dwarf_Word *word, void *image)
{
    (void)dwfl;
    return image_read(image, address, word, sizeof *word);
}

static bool set_first_frame(Dwfl_Thread *thread, void *context)
{
    const struct image *image = context;
    uint64_t values[MACHINE_DWARF_REGS];
    unsigned count = machine_dwarf_regs(image->regs, values);
    dwfl_thread_state_register_pc(thread, machine_pc(image->regs));
    return dwfl_thread_state_registers(thread, 0, count, values);
}

/* Stops where there are no rules, because libdw would go on by guessing. */
static int add_frame(Dwfl_Frame *state, void *context)
{
    struct stack *stack = context;
    struct frame frame;
    bool exact;
    if (!dwfl_frame_pc(state, &frame.pc, NULL) || dwfl_frame_reg(state, machine_dwarf_sp, &frame.sp) != 0)
        return DWARF_CB_ABORT;
    exact = !stack->frames.count;
    bool has_rules = image_has_unwind_rules(stack->image, frame.pc - !exact);
    if (has_rules)
        dwfl_frame_pc(state, &frame.pc, &exact);
    frame.pc -= !exact;
    frame.interrupted = exact && stack->frames.count;
    frame.kind = image_code_kind(stack->image, frame.pc);
    vec_push(&stack->frames, frame);
    return has_rules && stack->frames.count < MAX_FRAMES ? DWARF_CB_OK : DWARF_CB_ABORT;
}

static bool unwind(struct stack *stack, pid_t thread, const machine_regs *regs)
{
    static const Dwfl_Thread_Callbacks callbacks = {.next_thread = no_next_thread,
                                                    .get_thread = get_thread,
                                                    .memory_read = read_word,
                                                    .set_initial_registers = set_first_frame};
    struct image *image = stack->image;
    if (!image->regs)
        dwfl_attach_state(image->dwfl, NULL, image->pid, &callbacks, image);
    image->regs = regs;
    return dwfl_getthread_frames(image->dwfl, thread, add_frame, stack) == 0;
}

static bool is_system(enum code_kind kind)
{
    return kind == CODE_LIBC || kind == CODE_ALLOCATOR;
}

/* Whether any of the frames from `first` outwards is known to hold a lock while it runs those inside it. */
static bool outer_frames_lock(const struct stack *stack, size_t first)
{
    for (const struct frame *frame = stack->frames.at + first; frame < stack->frames.at + stack->frames.count;
         frame++) {
        const struct landmark *landmark = image_landmark(stack->image, frame->pc);
        if (frame->kind == CODE_LOADER || frame->interrupted || (landmark && landmark->takes_locks))
            return true;
    }
    return false;
}

/* libc and allocators take their locks themselves, so it is the innermost run of their frames that counts. */
static bool inner_frames_lock(const struct stack *stack, const struct machine_syscall *call)
{
    enum { CONTENDED = 2 };
    const struct frame *frames = stack->frames.at;
    size_t run = 0;
    while (run < stack->frames.count && is_system(frames[run].kind))
        run++;
    if (!run || image_landmark(stack->image, frames[run - 1].pc))
        return false;
    if (machine_will_restart(call)) /* Asleep, which it would not be with such a lock, unless for another. */
        return call->number == SYS_futex && (call->args[1] & FUTEX_CMD_MASK) == FUTEX_WAIT &&
               (uint32_t)call->args[2] == CONTENDED;
    /* A function without a frame, such as memcpy, has nothing to come back to and unlock. */
    bool leaf = run == 1 && stack->frames.count > 1 && frames[0].kind == CODE_LIBC &&
                machine_return_slot(frames[1].sp) == frames[0].sp && call->number == UNKNOWN;
    return !leaf;
}

/* Past code without unwind rules, any word that points into CUDA or the loader counts as a frame of theirs.
 */
static void scan_the_rest(const struct image *image, uint64_t sp, struct thread_state *state)
{
    const struct mapping *mapping = proc_mapping_at(&image->mappings, sp);
    size_t count =
        mapping ? (size_t)min64((int64_t)(mapping->end - sp), MAX_SCAN_BYTES) / sizeof(uint64_t) : 0;
    uint64_t *words = must_calloc(count + 1, sizeof *words);
    if (!mapping || !image_read(image, sp, words, count * sizeof *words))
        state->in_cuda = true;
    for (size_t i = 0; i < count && !state->in_cuda; i++)
        state->in_cuda = image_code_kind(image, words[i]) == CODE_CUDA;
    free(words);
}

/* Whether the frames from `first` outwards only start a thread. More of libc's mean that it is ending. */
static bool only_start_a_thread(const struct stack *stack, size_t first)
{
    enum { CLONE_AND_START_THREAD = 2 };
    size_t in_libc = 0;
    for (size_t i = first; i < stack->frames.count; i++) {
        const struct mapping *mapping = proc_mapping_at(&stack->image->mappings, stack->frames.at[i].pc);
        const char *name = mapping ? text_basename(mapping->path) : "";
        if (stack->frames.at[i].kind == CODE_LIBC)
            in_libc++;
        else if (!text_starts(name, "libstdc++") && !strstr(name, "san.so"))
            return false;
    }
    return in_libc <= CLONE_AND_START_THREAD;
}

static void find_way_out(const struct stack *stack, struct thread_state *state)
{
    size_t caller = stack->frames.count;
    while (caller && stack->frames.at[caller - 1].kind != CODE_CUDA)
        caller--;
    state->in_cuda = caller;
    /* CUDA's outermost frame with no caller is the stub of a way out that was taken over before. */
    if (!caller || caller == stack->frames.count)
        return;
    state->cudas_own = state->complete && only_start_a_thread(stack, caller);
    const struct frame *frame = &stack->frames.at[caller];
    uint64_t slot = machine_return_slot(frame->sp), address;
    if (!state->cudas_own && !outer_frames_lock(stack, caller) &&
        image_read(stack->image, slot, &address, sizeof address) && address == frame->pc + 1)
        state->way_out = slot;
}

struct thread_state thread_state_of(struct image *image, pid_t thread, const machine_regs *regs)
{
    struct machine_syscall call = machine_syscall_of(regs);
    struct stack stack = {image};
    struct thread_state state = {.complete = unwind(&stack, thread, regs)};
    if (!stack.frames.count)
        return (struct thread_state){.in_cuda = true};
    /* A fork is restarted too, but is no wait. */
    state.waiting = machine_will_restart(&call) && call.result != RESTART_ALWAYS;
    state.lock_free = !outer_frames_lock(&stack, 0) && !inner_frames_lock(&stack, &call) &&
                      state.waiting == machine_will_restart(&call);
    find_way_out(&stack, &state);
    if (!state.complete) {
        struct thread_state rest = {0};
        scan_the_rest(image, stack.frames.at[stack.frames.count - 1].sp, &rest);
        state.in_cuda |= rest.in_cuda;
        state.way_out = rest.in_cuda ? 0 : state.way_out;
    }
    vec_free(&stack.frames);
    return state;
}

addresses thread_state_library_frames(struct image *image, pid_t thread, const machine_regs *regs)
{
    struct stack stack = {image};
    addresses inside = {0};
    bool complete = unwind(&stack, thread, regs), is_theirs = false, only_ours = true;
    for (size_t i = stack.frames.count; i-- > 0;) {
        const struct frame *frame = &stack.frames.at[i];
        const struct mapping *mapping = proc_mapping_at(&image->mappings, frame->pc);
        const char *name = mapping ? text_basename(mapping->path) : "";
        if (frame->kind != CODE_CUDA && !text_starts(name, "libnccl"))
            continue;
        /* A thread that was held in a wait of its own goes on with it in the agent. */
        only_ours &= text_starts(name, AGENT_LIBRARY_PREFIX);
        is_theirs |=
            !inside.count && complete && i + 1 < stack.frames.count && only_start_a_thread(&stack, i + 1);
        vec_push(&inside, frame->pc);
    }
    inside.count = is_theirs || only_ours ? 0 : inside.count;
    vec_free(&stack.frames);
    return inside;
}
