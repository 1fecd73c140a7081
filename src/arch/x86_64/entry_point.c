#include "arch/machine.h"

#include <string.h>

#define ANY (-1)
#define LONGEST_BYTES 10

enum effect { KEEPS_ARGUMENTS, CHECKS_FLAG, BRANCHES, CALLS };

/* All that may come before the call. */
static const struct instruction {
    enum effect effect;
    size_t size;
    int16_t bytes[LONGEST_BYTES];
} instructions[] = {
    {CHECKS_FLAG,
     10,
     {0x81, 0x3d, ANY, ANY, ANY, ANY, 0x00, 0xba, 0x1c, 0x32}}, /* cmpl $0x321cba00, n(%rip) */
    {BRANCHES, 2, {0x74, ANY}},                                 /* je */
    {BRANCHES, 6, {0x0f, 0x84, ANY, ANY, ANY, ANY}},
    {CALLS, 6, {0xff, 0x15, ANY, ANY, ANY, ANY}},   /* call *n(%rip) */
    {KEEPS_ARGUMENTS, 4, {0xf3, 0x0f, 0x1e, 0xfa}}, /* endbr64 */
    {KEEPS_ARGUMENTS, 1, {0x55}},                   /* push %rbp */
    {KEEPS_ARGUMENTS, 1, {0x53}},                   /* push %rbx */
    {KEEPS_ARGUMENTS, 2, {0x41, 0x54}},             /* push %r12 */
    {KEEPS_ARGUMENTS, 3, {0x48, 0x89, 0xe5}},       /* mov %rsp, %rbp */
    {KEEPS_ARGUMENTS, 4, {0x48, 0x83, 0xec, ANY}},  /* sub $n, %rsp */
    {KEEPS_ARGUMENTS, 3, {0xff, 0x75, ANY}},        /* push n(%rbp) */
    {KEEPS_ARGUMENTS, 3, {0x8b, 0x45, ANY}},        /* mov n(%rbp), %eax */
    {KEEPS_ARGUMENTS, 1, {0x50}},                   /* push %rax */
    {KEEPS_ARGUMENTS, 4, {0x40, 0x0f, 0xb6, 0xf6}}, /* movzbl %sil, %esi */
    {KEEPS_ARGUMENTS, 3, {0x0f, 0xb6, 0xd2}},       /* movzbl %dl, %edx */
    {KEEPS_ARGUMENTS, 3, {0x0f, 0xb7, 0xf6}},       /* movzwl %si, %esi */
    {KEEPS_ARGUMENTS, 3, {0x0f, 0xb7, 0xd2}},       /* movzwl %dx, %edx */
};

static const struct instruction *decode(const uint8_t *code, size_t size)
{
    for (const struct instruction *known = instructions; known < instructions + COUNT_OF(instructions);
         known++) {
        size_t same = 0;
        while (same < known->size && same < size &&
               (known->bytes[same] == ANY || known->bytes[same] == code[same]))
            same++;
        if (same == known->size)
            return known;
    }
    return NULL;
}

uintptr_t machine_entry_pointer(const uint8_t code[static MACHINE_ENTRY_BYTES])
{
    enum effect due = CHECKS_FLAG;
    const struct instruction *next;
    for (size_t at = 0; (next = decode(code + at, MACHINE_ENTRY_BYTES - at));) {
        at += next->size;
        if (next->effect == KEEPS_ARGUMENTS)
            continue;
        if (next->effect != due++)
            break;
        if (next->effect == CALLS) {
            int32_t distance;
            memcpy(&distance, code + at - sizeof distance, sizeof distance);
            return (uintptr_t)code + at + (uintptr_t)(intptr_t)distance;
        }
    }
    return 0;
}
