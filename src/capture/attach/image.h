/* Another process's address space: its memory, its modules and their unwind tables. */
#pragma once

#include "base/error.h"
#include "base/idmap.h"
#include "capture/proc.h"

#include <elfutils/libdwfl.h>

#define CUPTI_LIBRARY_PREFIX "libcupti"

enum code_kind {
    CODE_PROGRAM,
    CODE_LIBC, /* With libpthread, libdl and the vDSO. */
    CODE_ALLOCATOR,
    CODE_LOADER,
    CODE_CUDA, /* The driver, the shared runtime, CUPTI and the agent. */
};

/* A function of libc whose presence on a stack says something. */
struct landmark {
    uint64_t start, end;
    bool takes_locks; /* Or else it is known to hold none of libc's. */
};

struct image {
    pid_t pid;
    int memory; /* Stops working if the process calls exec, so that stale addresses are never used. */
    mappings mappings;
    Dwfl *dwfl;
    VEC(struct landmark) landmarks;
    const machine_regs *regs; /* Of the thread that libdw is unwinding. */

    /* For image.c's own use. */
    struct idmap has_rules;
    uint64_t allocating_program;
};

/* Needs ptrace's permission. NULL, with errno, on failure. */
struct image *image_open(pid_t pid);
void image_close(struct image *image);

bool image_read(const struct image *image, uint64_t address, void *bytes, size_t size);
bool image_write(const struct image *image, uint64_t address, const void *bytes, size_t size);

enum code_kind image_code_kind(const struct image *image, uint64_t pc);
const struct landmark *image_landmark(const struct image *image, uint64_t pc);
bool image_has_unwind_rules(struct image *image, uint64_t pc);
/* Each returns an address in glibc, or 0. */
uint64_t image_libc_function(const struct image *image, const char *name);
uint64_t image_libc_code(const struct image *image, struct machine_code code);
