#include "capture/attach/image.h"

#include "base/file.h"
#include "base/text.h"
#include "capture/cuda_use.h"
#include "capture/install.h"

#include <errno.h>
#include <fcntl.h>
#include <fnmatch.h>
#include <limits.h>
#include <stdio.h>
#include <unistd.h>

#define HEADER_BYTES 1024 /* An ELF header, its program headers and its build id. */

static enum code_kind kind_by_name(const char *path)
{
    static const struct {
        const char *pattern;
        enum code_kind kind;
    } kinds[] = {
        {DRIVER_LIBRARY_PREFIX "*", CODE_CUDA},
        {CUPTI_LIBRARY_PREFIX "*", CODE_CUDA},
        {AGENT_LIBRARY_PREFIX "*", CODE_CUDA},
        {"libcudart[-.]*", CODE_CUDA},
        {"libnvperf_*", CODE_CUDA},
        {"libc[-.][s2]*", CODE_LIBC},
        {"libpthread[-.]*", CODE_LIBC},
        {"libdl[-.][s2]*", CODE_LIBC},
        {"\\[vdso*", CODE_LIBC},
        {"ld-*.so*", CODE_LOADER},
        {"lib*malloc*.so*", CODE_ALLOCATOR},
        {"lib[alt]san.so*", CODE_ALLOCATOR},
    };
    for (size_t i = 0; i < COUNT_OF(kinds); i++)
        if (fnmatch(kinds[i].pattern, text_basename(path), 0) == 0)
            return kinds[i].kind;
    return CODE_PROGRAM;
}

bool image_read(const struct image *image, uint64_t address, void *bytes, size_t size)
{
    return file_read_at(image->memory, bytes, size, (int64_t)address) == (int64_t)size;
}

bool image_write(const struct image *image, uint64_t address, const void *bytes, size_t size)
{
    return pwrite(image->memory, bytes, size, (off_t)address) == (ssize_t)size;
}

static int open_if_mapped_at(const struct image *image, const char *path, uint64_t base)
{
    char mapped[HEADER_BYTES], stored[HEADER_BYTES];
    int fd = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK | O_NOCTTY);
    if (fd < 0 || (image_read(image, base, mapped, sizeof mapped) &&
                   file_read_at(fd, stored, sizeof stored, 0) == sizeof stored &&
                   memcmp(mapped, stored, sizeof mapped) == 0))
        return fd;
    close(fd);
    return -1;
}

/* A path in maps is the process's own in another mount namespace, and ours in a chroot. A file that has been
 * replaced since is read from memory, which libdw does for a module named like the vDSO. */
static int find_elf(Dwfl_Module *module, void **owner, const char *name, Dwarf_Addr base, char **path,
                    Elf **elf)
{
    const struct image *image = *owner;
    char *inside = must_asprintf("/proc/%d/root%s", image->pid, name), in_memory[32];
    int fd = open_if_mapped_at(image, inside, base);
    free(inside);
    if (fd < 0 && name[0] == '/')
        fd = open_if_mapped_at(image, name, base);
    snprintf(in_memory, sizeof in_memory, "[vdso: %d]", image->pid);
    return fd >= 0 ? fd : dwfl_linux_proc_find_elf(module, owner, in_memory, base, path, elf);
}

static int no_debug_file(Dwfl_Module *module, void **owner, const char *name, Dwarf_Addr base,
                         const char *path, const char *link, GElf_Word checksum, char **found)
{
    (void)module, (void)owner, (void)name, (void)base, (void)path, (void)link, (void)checksum, (void)found;
    return -1;
}

/* A module is a run of mappings of one file, from its start, that has code. */
static void report_modules(struct image *image)
{
    const struct mapping *end = image->mappings.at + image->mappings.count;
    for (const struct mapping *first = image->mappings.at, *next; first < end; first = next) {
        bool has_code = first->executable;
        for (next = first + 1; next < end && text_equals(next->path, first->path); next++)
            has_code |= next->executable;
        if (!has_code || first->offset || (first->path[0] != '/' && !text_equals(first->path, "[vdso]")))
            continue;
        void **owner;
        Dwfl_Module *module = dwfl_report_module(image->dwfl, first->path, first->start, next[-1].end);
        if (module && dwfl_module_info(module, &owner, NULL, NULL, NULL, NULL, NULL, NULL))
            *owner = image;
    }
    dwfl_report_end(image->dwfl, NULL, NULL);
}

typedef void function_visitor(void *context, const char *name, uint64_t start, uint64_t size);

static void each_function(Dwfl_Module *module, function_visitor *visit, void *context)
{
    int count = module ? dwfl_module_getsymtab(module) : 0;
    for (int i = count > 0 ? dwfl_module_getsymtab_first_global(module) : 0; i < count; i++) {
        GElf_Sym symbol;
        GElf_Addr address;
        const char *name = dwfl_module_getsym_info(module, i, &symbol, &address, NULL, NULL, NULL);
        if (name && GELF_ST_TYPE(symbol.st_info) == STT_FUNC && symbol.st_shndx != SHN_UNDEF)
            visit(context, name, address, symbol.st_size);
    }
}

static void each_libc_function(const struct image *image, function_visitor *visit, void *context)
{
    vec_each (mapping, &image->mappings)
        if (mapping->executable && mapping->path[0] == '/' && kind_by_name(mapping->path) == CODE_LIBC)
            each_function(dwfl_addrmodule(image->dwfl, mapping->start), visit, context);
}

/* In a full symbol table a name may have its version after an @. */
static bool is_named(const char *symbol, const char *name)
{
    return text_starts(symbol, name) && (symbol[strlen(name)] == '\0' || symbol[strlen(name)] == '@');
}

static void note_landmark(void *context, const char *name, uint64_t start, uint64_t size)
{
    /* The first three call the program back with locks held. */
    static const char *const names[] = {"fork",          "exit",   "dl_iterate_phdr", "pthread_mutex_lock",
                                        "clock_gettime", "syscall"};
    struct image *image = context;
    for (size_t i = 0; i < COUNT_OF(names); i++)
        if (is_named(name, names[i]))
            vec_push(&image->landmarks, (struct landmark){start, start + size, i < 3});
}

struct search {
    const char *name;
    uint64_t found;
};

static void note_if_sought(void *context, const char *name, uint64_t start, uint64_t size)
{
    struct search *search = context;
    if (size && is_named(name, search->name))
        search->found = start;
}

/* A program can have an allocator linked in, and then any of its code may be that allocator's. */
static uint64_t find_allocating_program(const struct image *image)
{
    char link[64], path[PATH_MAX] = "";
    snprintf(link, sizeof link, "/proc/%d/exe", image->pid);
    const struct mapping *program = readlink(link, path, sizeof path - 1) > 0
                                        ? proc_mapping_named(&image->mappings, text_basename(path))
                                        : NULL;
    struct search search = {"malloc"};
    if (program)
        each_function(dwfl_addrmodule(image->dwfl, program->start), note_if_sought, &search);
    return search.found;
}

struct image *image_open(pid_t pid)
{
    static const Dwfl_Callbacks callbacks = {.find_elf = find_elf, .find_debuginfo = no_debug_file};
    struct image *image = must_calloc(1, sizeof *image);
    char path[64];
    snprintf(path, sizeof path, "/proc/%d/mem", pid);
    image->pid = pid;
    image->memory = open(path, O_RDWR | O_CLOEXEC);
    if (image->memory < 0 || !proc_mappings(pid, &image->mappings) ||
        !(image->dwfl = dwfl_begin(&callbacks))) {
        int cause = errno;
        image_close(image);
        errno = cause;
        return NULL;
    }
    report_modules(image);
    each_libc_function(image, note_landmark, image);
    image->allocating_program = find_allocating_program(image);
    return image;
}

void image_close(struct image *image)
{
    if (!image)
        return;
    if (image->memory >= 0)
        close(image->memory);
    dwfl_end(image->dwfl);
    proc_mappings_free(&image->mappings);
    vec_free(&image->landmarks);
    idmap_free(&image->has_rules);
    free(image);
}

enum code_kind image_code_kind(const struct image *image, uint64_t pc)
{
    const struct mapping *mapping = proc_mapping_at(&image->mappings, pc);
    if (!mapping || !mapping->executable)
        return CODE_PROGRAM;
    bool allocates = image->allocating_program >= mapping->start && image->allocating_program < mapping->end;
    return allocates ? CODE_ALLOCATOR : kind_by_name(mapping->path);
}

const struct landmark *image_landmark(const struct image *image, uint64_t pc)
{
    vec_each (landmark, &image->landmarks)
        if (pc >= landmark->start && pc < landmark->end)
            return landmark;
    return NULL;
}

bool image_has_unwind_rules(struct image *image, uint64_t pc)
{
    int64_t known = idmap_get(&image->has_rules, (int64_t)pc);
    if (known != UNKNOWN)
        return known;
    Dwarf_Addr bias;
    Dwarf_Frame *rules = NULL;
    Dwfl_Module *module = proc_mapping_at(&image->mappings, pc) ? dwfl_addrmodule(image->dwfl, pc) : NULL;
    Dwarf_CFI *table = module ? dwfl_module_eh_cfi(module, &bias) : NULL;
    bool found = table && dwarf_cfi_addrframe(table, pc - bias, &rules) == 0;
    free(rules);
    idmap_put(&image->has_rules, (int64_t)pc, found);
    return found;
}

uint64_t image_libc_function(const struct image *image, const char *name)
{
    struct search search = {name};
    each_libc_function(image, note_if_sought, &search);
    return search.found;
}

uint64_t image_libc_code(const struct image *image, struct machine_code code)
{
    uint64_t found = 0;
    vec_each (mapping, &image->mappings) {
        if (found || !mapping->executable || mapping->path[0] != '/' ||
            kind_by_name(mapping->path) != CODE_LIBC)
            continue;
        size_t size = mapping->end - mapping->start;
        char *text = must_calloc(size, 1);
        const char *at =
            image_read(image, mapping->start, text, size) ? memmem(text, size, code.bytes, code.size) : NULL;
        found = at ? mapping->start + (uint64_t)(at - text) : 0;
        free(text);
    }
    return found;
}
