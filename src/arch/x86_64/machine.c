#include "arch/machine.h"

#ifdef __x86_64__

#include <cpuid.h>
#include <elf.h>
#include <string.h>
#include <sys/ptrace.h>
#include <sys/ucontext.h>
#include <sys/uio.h>

#define USER_CODE_SEGMENT 0x33
#define SYSCALL_BYTES 2
#define DIRECTION_FLAG 0x400

const uint16_t machine_elf_type = EM_X86_64;
const char machine_name[] = "x86-64";
const size_t machine_red_zone = 128;
const unsigned machine_dwarf_sp = 7;
const struct machine_code machine_syscall_gadget = {"\x0f\x05\xc3", 3};
const struct machine_code machine_sigreturn_gadget = {"\x48\xc7\xc0\x0f\x00\x00\x00\x0f\x05", 9};

unsigned machine_dwarf_regs(const machine_regs *r, uint64_t values[static MACHINE_DWARF_REGS])
{
    const uint64_t listed[] = {r->rax, r->rdx, r->rcx, r->rbx, r->rsi, r->rdi, r->rbp, r->rsp, r->r8,
                               r->r9,  r->r10, r->r11, r->r12, r->r13, r->r14, r->r15, r->rip};
    memcpy(values, listed, sizeof listed);
    return COUNT_OF(listed);
}

uint64_t machine_pc(const machine_regs *regs)
{
    return regs->rip;
}

uint64_t machine_sp(const machine_regs *regs)
{
    return regs->rsp;
}

bool machine_is_native(const machine_regs *regs)
{
    return regs->cs == USER_CODE_SEGMENT;
}

uint64_t machine_return_slot(uint64_t caller_sp)
{
    return caller_sp - sizeof(uint64_t);
}

/* To restart a call, the kernel steps back to its instruction and puts its number in rax. The thread can be
 * stopped again before it runs that, with orig_rax still set, and the number would pass for a result. Only
 * rcx tells, in which the instruction left the address after it. */
static bool is_rewound(const machine_regs *regs)
{
    return regs->rcx == regs->rip + SYSCALL_BYTES;
}

/* As if the thread had made its call with the instruction at `stub`. */
static void move_call(machine_regs *regs, uint64_t stub)
{
    regs->rip = regs->rcx = stub + SYSCALL_BYTES;
}

struct machine_syscall machine_syscall_of(const machine_regs *regs)
{
    return (struct machine_syscall){is_rewound(regs) ? UNKNOWN : max64((int64_t)regs->orig_rax, UNKNOWN),
                                    (int64_t)regs->rax,
                                    {regs->rdi, regs->rsi, regs->rdx, regs->r10, regs->r8, regs->r9}};
}

void machine_set_result(machine_regs *regs, int64_t result)
{
    regs->rax = (uint64_t)result;
}

void machine_detour(machine_regs *regs, uint64_t stub, bool in_syscall, struct machine_push *push)
{
    push->size = sizeof regs->rip;
    push->address = regs->rsp - machine_red_zone - push->size;
    memcpy(push->bytes, &regs->rip, push->size);
    regs->rsp = push->address;
    if (in_syscall) {
        move_call(regs, stub);
    } else {
        regs->rip = stub;
        regs->orig_rax = (uint64_t)UNKNOWN;
    }
}

static void set_arguments(machine_regs *regs, const uint64_t args[static 6])
{
    regs->rdi = args[0];
    regs->rsi = args[1];
    regs->rdx = args[2];
    regs->r10 = args[3];
    regs->r8 = args[4];
    regs->r9 = args[5];
}

void machine_finish_call(machine_regs *regs, uint64_t finisher, const uint64_t args[static 6], int64_t done,
                         uint64_t floor, struct machine_push *push)
{
    const uint64_t frame[] = {regs->rip, regs->rsp, (uint64_t)done, regs->rdi, regs->rsi,
                              regs->rdx, regs->r10, regs->r8,       regs->r9};
    push->size = sizeof frame;
    push->address = floor - sizeof frame;
    memcpy(push->bytes, frame, sizeof frame);
    regs->rsp = push->address;
    move_call(regs, finisher);
    regs->rax = (uint64_t)RESTART_UNLESS_HANDLED;
    set_arguments(regs, args);
}

bool machine_get_vectors(pid_t thread, struct machine_vectors *vectors)
{
    struct iovec span = {vectors->bytes, sizeof vectors->bytes};
    bool read = ptrace(PTRACE_GETREGSET, thread, NT_X86_XSTATE, &span) == 0;
    vectors->size = span.iov_len;
    return read && vectors->size < sizeof vectors->bytes;
}

bool machine_set_vectors(pid_t thread, const struct machine_vectors *vectors)
{
    struct iovec span = {(void *)vectors->bytes, vectors->size};
    return ptrace(PTRACE_SETREGSET, thread, NT_X86_XSTATE, &span) == 0;
}

/* Offsets in an XSAVE area, and the marks that tell rt_sigreturn that it is one. */
enum { XSAVE_NOTES = 464, XSAVE_IN_USE = 512, XSAVE_LEAST = 576, XSAVE_TILE_DATA = 18 };
#define XSAVE_FIRST_MARK UINT32_C(0x46505853)
#define XSAVE_LAST_MARK UINT32_C(0x46505845)

/* ptrace's area always has room for AMX tiles; a signal frame's only in a thread that has used them. */
static uint32_t size_without_tiles(uint64_t features)
{
    uint32_t end = XSAVE_LEAST;
    for (unsigned feature = 2; feature < 64; feature++) {
        unsigned size, offset, flags, unused;
        if (feature == XSAVE_TILE_DATA || !(features >> feature & 1))
            continue;
        __cpuid_count(0xd, feature, size, offset, flags, unused);
        end = offset + size > end ? offset + size : end;
    }
    return end;
}

static void write_xsave(uint8_t *area, const struct machine_vectors *vectors)
{
    static uint32_t small; /* CPUID is slow in a virtual machine. */
    const uint32_t last_mark = XSAVE_LAST_MARK;
    uint64_t features, in_use;
    memcpy(area, vectors->bytes, vectors->size);
    memcpy(&features, area + XSAVE_NOTES, sizeof features);
    memcpy(&in_use, area + XSAVE_IN_USE, sizeof in_use);
    small = small ? small : size_without_tiles(features);
    uint32_t size = in_use >> XSAVE_TILE_DATA & 1 ? (uint32_t)vectors->size : small;
    struct {
        uint32_t mark, size_with_mark;
        uint64_t features;
        uint32_t size, padding[7];
    } notes = {XSAVE_FIRST_MARK, size + sizeof last_mark, size == small ? in_use | 3 : features, size};
    memcpy(area + XSAVE_NOTES, &notes, sizeof notes);
    memcpy(area + size, &last_mark, sizeof last_mark);
    memcpy(area + vectors->size, &last_mark, sizeof last_mark);
}

static mcontext_t context_of(const machine_regs *r, uint64_t xsave)
{
    struct machine_syscall call = machine_syscall_of(r);
    bool again = machine_will_restart(&call);
    const uint64_t values[NGREG] = {
        [REG_R8] = r->r8,
        [REG_R9] = r->r9,
        [REG_R10] = r->r10,
        [REG_R11] = r->r11,
        [REG_R12] = r->r12,
        [REG_R13] = r->r13,
        [REG_R14] = r->r14,
        [REG_R15] = r->r15,
        [REG_RDI] = r->rdi,
        [REG_RSI] = r->rsi,
        [REG_RBP] = r->rbp,
        [REG_RBX] = r->rbx,
        [REG_RDX] = r->rdx,
        [REG_RCX] = r->rcx,
        [REG_RSP] = r->rsp,
        [REG_EFL] = r->eflags,
        [REG_RAX] = again ? r->orig_rax : r->rax,
        [REG_RIP] = r->rip - (again ? SYSCALL_BYTES : 0),
        [REG_CSGSFS] = r->cs | r->ss << 48,
    };
    mcontext_t context = {.fpregs = (fpregset_t)xsave};
    memcpy(context.gregs, values, sizeof values);
    return context;
}

void machine_homeward_frame(machine_regs *regs, const struct machine_vectors *vectors, uint64_t signal_mask,
                            uint64_t sigreturn_gadget, struct machine_push *push)
{
    /* As at a function's entry, the return address is 8 bytes past a multiple of 16. */
    enum { XSAVE_AT = 1024 - 8, INVALID_STACK_FLAGS = 0x7f0, HAS_XSAVE_AND_SS = 3 };
    uint64_t xsave = (regs->rsp - machine_red_zone - vectors->size - sizeof(uint32_t)) & ~UINT64_C(63);
    push->address = xsave - XSAVE_AT;
    push->size = XSAVE_AT + vectors->size + sizeof(uint32_t);
    /* The kernel ignores an invalid alternate stack, which leaves the thread's own in force. */
    ucontext_t context = {.uc_flags = HAS_XSAVE_AND_SS,
                          .uc_stack.ss_flags = INVALID_STACK_FLAGS,
                          .uc_mcontext = context_of(regs, xsave)};
    _Static_assert(sizeof sigreturn_gadget + sizeof context <= XSAVE_AT, "the frame's parts overlap");
    memcpy(&context.uc_sigmask, &signal_mask, sizeof signal_mask);
    memset(push->bytes, 0, XSAVE_AT);
    memcpy(mempcpy(push->bytes, &sigreturn_gadget, sizeof sigreturn_gadget), &context, sizeof context);
    write_xsave(push->bytes + XSAVE_AT, vectors);
    regs->rsp = push->address;
    regs->orig_rax = (uint64_t)UNKNOWN;
    regs->eflags &= ~(uint64_t)DIRECTION_FLAG;
}

void machine_aim_syscall(machine_regs *regs, uint64_t gadget, int64_t number, const uint64_t args[static 6])
{
    regs->rip = gadget;
    regs->rax = (uint64_t)number;
    set_arguments(regs, args);
}

void machine_aim_call(machine_regs *regs, uint64_t function, uint64_t argument)
{
    regs->rip = function;
    regs->rdi = argument;
}

_Static_assert(offsetof(struct machine_launch, outcome) == 40 &&
                   offsetof(struct machine_launch, entry) == 48 &&
                   offsetof(struct machine_launch, library) == 80,
               "the launcher's offsets changed");

/* clang-format off */
#define LABEL(name) ".globl " #name "\n.hidden " #name "\n" #name ":\n"

__asm__(".pushsection .rodata\n"
        LABEL(machine_launcher_begin)
        "    mov %rdi, %rbx\n"
        "    sub $24, %rsp\n"
        "    call *0(%rbx)\n" /* __errno_location */
        "    mov %rax, %r12\n"
        "    mov (%r12), %r13d\n"
        "    mov %rsp, %rdi\n"
        "    xor %esi, %esi\n"
        "    lea 1f(%rip), %rdx\n"
        "    mov %rbx, %rcx\n"
        "    call *8(%rbx)\n" /* pthread_create */
        "    mov %r13d, (%r12)\n"
        "    add $24, %rsp\n"
        "    mov %eax, %edi\n"
        "    mov $39, %eax\n" /* getpid */
        "    syscall\n"
        "    ret\n"
        "1:  push %rbx\n" /* The new thread. */
        "    mov %rdi, %rbx\n"
        "    lea 80(%rbx), %rdi\n"
        "    mov $2, %esi\n"   /* RTLD_NOW */
        "    call *16(%rbx)\n" /* dlopen */
        "    test %rax, %rax\n"
        "    jz 2f\n"
        "    mov %rax, %rdi\n"
        "    lea 48(%rbx), %rsi\n"
        "    call *24(%rbx)\n" /* dlsym */
        "    test %rax, %rax\n"
        "    jz 2f\n"
        "    mov 40(%rbx), %rcx\n"
        "    movq $1, (%rcx)\n"
        "    pop %rbx\n"
        "    jmp *%rax\n"
        "2:  call *32(%rbx)\n" /* dlerror */
        "    mov 40(%rbx), %rcx\n"
        "    mov %rax, (%rcx)\n"
        "    push $0\n" /* Its text goes with the thread, so leave a second for reading it. */
        "    push $1\n"
        "    mov %rsp, %rdi\n"
        "    xor %esi, %esi\n"
        "    mov $35, %eax\n" /* nanosleep */
        "    syscall\n"
        "    add $16, %rsp\n"
        "    pop %rbx\n"
        "    ret\n"
        LABEL(machine_launcher_end)
        ".popsection\n");

#define PUSH(reg) "push %" #reg "\n.cfi_adjust_cfa_offset 8\n"
#define POP(reg) "pop %" #reg "\n.cfi_adjust_cfa_offset -8\n"
#define CALL_HOOK(before, after) \
    "pushfq\n.cfi_adjust_cfa_offset 8\n" \
    PUSH(rax) PUSH(rcx) PUSH(rdx) PUSH(rsi) PUSH(rdi) PUSH(r8) PUSH(r9) PUSH(r10) PUSH(r11) PUSH(rbp) \
    ".cfi_rel_offset %rbp, 0\n" \
    "mov %rsp, %rbp\n.cfi_def_cfa_register %rbp\n" \
    "and $-16, %rsp\n" \
    "cld\n" \
    before "\ncall *machine_stub_hook(%rip)\n" after "\n" \
    "mov %rbp, %rsp\n.cfi_def_cfa_register %rsp\n" \
    POP(rbp) ".cfi_restore %rbp\n" \
    POP(r11) POP(r10) POP(r9) POP(r8) POP(rdi) POP(rsi) POP(rdx) POP(rcx) POP(rax) \
    "popfq\n.cfi_adjust_cfa_offset -8\n"

/* The detour's unwind rules make it a signal frame, so that cancellation and backtraces pass through it. */
__asm__(".pushsection .text.machine_stubs, \"ax\", @progbits\n"
        ".cfi_startproc\n.cfi_signal_frame\n.cfi_def_cfa_offset 136\n.cfi_offset %rip, -136\n"
        LABEL(machine_stub_syscall)
        "syscall\n"
        LABEL(machine_stub_anywhere)
        CALL_HOOK("xor %edi, %edi", "")
        "ret $128\n"
        ".cfi_endproc\n"
        ".cfi_startproc\n.cfi_undefined %rip\n"
        "nop\n" /* Unwinders look up the byte before a return address. */
        LABEL(machine_stub_return)
        PUSH(rax) /* The slot again. */
        CALL_HOOK("lea 88(%rbp), %rdi", "mov %rax, 88(%rbp)")
        "ret\n"
        ".cfi_endproc\n"
        ".cfi_startproc\n"
        LABEL(machine_bare_syscall)
        "mov %rdi, %rax\nmov %rsi, %rdi\nmov %rdx, %rsi\nmov %rcx, %rdx\nmov %r8, %r10\n"
        "syscall\n"
        "ret\n"
        ".cfi_endproc\n"
        ".popsection\n");

/* A system call may change rcx, so that is free. The escapes tell unwinders that the caller's stack pointer is
 * in the frame's second word, and its instruction pointer in the first. */
__asm__(".pushsection .text.machine_finisher, \"ax\", @progbits\n"
        ".cfi_startproc\n"
        ".cfi_escape 0x0f, 3, 0x77, 8, 0x06\n.cfi_escape 0x10, 16, 2, 0x77, 0\n"
        LABEL(machine_finisher_begin)
        "syscall\n"
        "xor %ecx, %ecx\ntest %rax, %rax\ncmovs %rcx, %rax\n"
        "add 16(%rsp), %rax\n"
        "mov 24(%rsp), %rdi\nmov 32(%rsp), %rsi\nmov 40(%rsp), %rdx\n"
        "mov 48(%rsp), %r10\nmov 56(%rsp), %r8\nmov 64(%rsp), %r9\n"
        "mov (%rsp), %rcx\n"
        "mov 8(%rsp), %rsp\n.cfi_def_cfa %rsp, 0\n.cfi_register %rip, %rcx\n"
        "jmp *%rcx\n"
        LABEL(machine_finisher_end)
        ".cfi_endproc\n"
        ".popsection\n");
/* clang-format on */

uint64_t (*machine_stub_hook)(uint64_t slot);

extern const char machine_launcher_begin[], machine_launcher_end[];
extern const char machine_finisher_begin[], machine_finisher_end[];

struct machine_code machine_finisher(void)
{
    return (struct machine_code){machine_finisher_begin,
                                 (uintptr_t)machine_finisher_end - (uintptr_t)machine_finisher_begin};
}

struct machine_code machine_launcher(void)
{
    return (struct machine_code){machine_launcher_begin,
                                 (uintptr_t)machine_launcher_end - (uintptr_t)machine_launcher_begin};
}

#endif
