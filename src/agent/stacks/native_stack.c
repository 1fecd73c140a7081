#include "agent/stacks/native_stack.h"

#include "agent/cupti/loaded.h"
#include "agent/session/record.h"
#include "agent/stacks/stack_key.h"

#include <dlfcn.h>
#include <execinfo.h>
#include <link.h>
#include <stdio.h>
#include <stdlib.h>

struct module {
    uintptr_t start, end, bias;
    const char *path;
};

static int (*unwind)(void **addresses, int capacity);
static struct module our_modules[3], bound_module;
static char program_path[PATH_MAX];

static int check_module(struct dl_phdr_info *object, size_t size, void *context)
{
    (void)size;
    struct module *wanted = context, module = {UINTPTR_MAX, 0, object->dlpi_addr, object->dlpi_name};
    for (const ElfW(Phdr) *segment = object->dlpi_phdr; segment < object->dlpi_phdr + object->dlpi_phnum;
         segment++) {
        uintptr_t start = object->dlpi_addr + segment->p_vaddr;
        if (segment->p_type != PT_LOAD)
            continue;
        module.start = start < module.start ? start : module.start;
        module.end = start + segment->p_memsz > module.end ? start + segment->p_memsz : module.end;
    }
    if (wanted->start < module.start || wanted->start >= module.end)
        return 0;
    *wanted = module;
    return 1;
}

/* Not dladdr, whose lock is held while a library's constructors run, and those may wait for CUDA. */
static struct module module_at(const void *address)
{
    struct module module = {.start = (uintptr_t)address};
    return dl_iterate_phdr(check_module, &module) ? module : (struct module){0};
}

static bool holds(const struct module *module, const void *address)
{
    return (uintptr_t)address >= module->start && (uintptr_t)address < module->end;
}

/* libunwind is some twenty times faster than glibc. It also exports the C++ unwinder's names, so it stays
 * local. */
void native_stack_start(void)
{
    void *warm_up[1], *library = dlopen("libunwind.so.8", RTLD_NOW | RTLD_LOCAL);
    void *fast = library ? dlsym(library, "unw_backtrace") : NULL;
    dlerror();
    unwind = fast ? (int (*)(void **, int))fast : backtrace;
    unwind(warm_up, 1); /* glibc loads its unwinder at the first call. */
    if (!realpath("/proc/self/exe", program_path))
        program_path[0] = '\0';
    our_modules[0] = module_at((const void *)native_stack_start);
    our_modules[1] = module_at((const void *)cupti.cuptiGetVersion);
    our_modules[2] = module_at((const void *)agent.driver.cuInit);
}

size_t native_stack_unwind(void **addresses, size_t capacity)
{
    return (size_t)max64(unwind(addresses, (int)capacity), 0);
}

static int64_t record_address(const char *return_address, int64_t parent)
{
    char absolute[PATH_MAX];
    const char *call = return_address - 1;
    struct module module = module_at(call);
    const char *path = module.path && !*module.path ? program_path : module.path;
    if (path && *path != '/' && realpath(path, absolute))
        path = absolute;
    return record_frame(&(struct frame_row){0, parent, FRAME_NATIVE, 0, 0, UNKNOWN,
                                            (int64_t)((uintptr_t)call - module.bias), record_string(path)});
}

int64_t native_stack_record(void *const *addresses, size_t count, int64_t parent)
{
    uint64_t keys[STACK_MAX_FRAMES + 1];
    count = (size_t)min64((int64_t)count, STACK_MAX_FRAMES);
    keys[count] = stack_key_mix(FRAME_NATIVE, (uint64_t)parent << 8);
    for (size_t i = count; i-- > 0;)
        keys[i] = stack_key_mix(keys[i + 1], (uintptr_t)addresses[i]);
    size_t known = 0;
    int64_t frame = 0;
    while (known < count && !(frame = record_recall(keys[known])))
        known++;
    frame = frame ? frame : parent;
    while (known-- > 0 && (frame = record_address(addresses[known], frame)))
        record_remember(keys[known], frame);
    return frame;
}

int64_t native_stack_here(int64_t parent, const void *outer_bound)
{
    void *addresses[STACK_MAX_FRAMES];
    size_t count = native_stack_unwind(addresses, COUNT_OF(addresses)), first = 0, kept = 0;
    if (outer_bound && !bound_module.end)
        bound_module = module_at(outer_bound);
    while (first < count &&
           (holds(&our_modules[0], addresses[first]) || holds(&our_modules[1], addresses[first]) ||
            holds(&our_modules[2], addresses[first])))
        first++;
    /* The agent's wrappers stand further out, between the program and a library. */
    for (size_t i = first; i < count && !(outer_bound && holds(&bound_module, addresses[i])); i++)
        if (!holds(&our_modules[0], addresses[i]))
            addresses[kept++] = addresses[i];
    return native_stack_record(addresses, kept, parent);
}
