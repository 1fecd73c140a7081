/* See arch/inline.h. */
#pragma once

#include <stdint.h>
#include <ucontext.h>

static inline uint64_t arch_cycles(void)
{
    return __builtin_ia32_rdtsc();
}

/* Compilers emit this only for newer processors. Older ones ignore it. */
static inline void arch_prefetch_to_write(const void *address)
{
    __asm__("prefetchw (%0)" : : "r"(address));
}

static inline char *arch_interrupted_address(const ucontext_t *context)
{
    return (char *)context->uc_mcontext.gregs[REG_RIP]; /* NOLINT(performance-no-int-to-ptr) */
}
