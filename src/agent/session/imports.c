#include "agent/session/imports.h"

#include "base/text.h"
#include "cuda/library.h"

#include <fcntl.h>
#include <link.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <unistd.h>

struct redirection {
    const struct import *imports;
    size_t count;
    bool unique;
    int memory; /* Import tables are often read-only. Writing through the kernel leaves that as it is. */
    const char *library; /* For a swap, which has no `memory`. */
    bool swapped;
    const uintptr_t *bias; /* If set, only the object there. */
};

/* NOLINTBEGIN(performance-no-int-to-ptr): the loader gives addresses as numbers. */
static const ElfW(Dyn) * dynamic_section(const struct dl_phdr_info *object)
{
    for (const ElfW(Phdr) *segment = object->dlpi_phdr; segment < object->dlpi_phdr + object->dlpi_phnum;
         segment++)
        if (segment->p_type == PT_DYNAMIC && (segment->p_flags & PF_W))
            return (const void *)(object->dlpi_addr + segment->p_vaddr);
    return NULL;
}

static uintptr_t value_of(const ElfW(Dyn) * entry, ElfW(Sxword) tag)
{
    while (entry->d_tag != DT_NULL && entry->d_tag != tag)
        entry++;
    return entry->d_tag == tag ? entry->d_un.d_val : 0;
}

/* In one store, which a write through the kernel need not be. */
static bool store(const struct dl_phdr_info *object, uintptr_t slot, void (*function)(void))
{
    uintptr_t size = (uintptr_t)getpagesize(), page = slot / size * size;
    bool read_only = library_holds(object, page + size - 1, PT_GNU_RELRO, 0);
    if (read_only && mprotect((void *)page, size, PROT_READ | PROT_WRITE) != 0)
        return false;
    atomic_store((void (*_Atomic *)(void))slot, function);
    if (read_only)
        mprotect((void *)page, size, PROT_READ);
    return true;
}

static void point(struct redirection *redirection, const struct dl_phdr_info *object, uintptr_t slot,
                  void (*function)(void))
{
    if (redirection->library)
        redirection->swapped |= store(object, slot, function);
    else
        (void)!pwrite(redirection->memory, &function, sizeof function, (off_t)slot);
}

/* A lazy import points into its own object. In one that is still loading it does not yet, and is left. */
static void redirect_table(struct redirection *redirection, const struct dl_phdr_info *object,
                           const ElfW(Dyn) * dynamic, bool lazy)
{
    const ElfW(Rela) *table = (const void *)value_of(dynamic, lazy ? DT_JMPREL : DT_RELA);
    const ElfW(Sym) *symbols = (const void *)value_of(dynamic, DT_SYMTAB);
    const char *names = (const char *)value_of(dynamic, DT_STRTAB);
    size_t count = table && symbols ? value_of(dynamic, lazy ? DT_PLTRELSZ : DT_RELASZ) / sizeof *table : 0;
    for (size_t i = lazy ? 0 : value_of(dynamic, DT_RELACOUNT); i < count; i++) {
        const ElfW(Sym) *symbol = &symbols[ELF64_R_SYM(table[i].r_info)];
        /* One with a value is the function's address for everyone, so a wrapper would call itself. */
        if (symbol->st_value || symbol->st_shndx != SHN_UNDEF || ELF64_ST_TYPE(symbol->st_info) != STT_FUNC)
            continue;
        uintptr_t slot = object->dlpi_addr + table[i].r_offset, target;
        memcpy(&target, (const void *)slot, sizeof target);
        bool unbound = lazy && redirection->unique && library_holds(object, target, PT_LOAD, 0);
        for (const struct import *import = redirection->imports;
             import < redirection->imports + redirection->count; import++)
            if (import->function && (unbound || target == (uintptr_t)import->function) &&
                text_equals(names + symbol->st_name, import->name))
                point(redirection, object, slot, import->wrapper);
    }
}
/* NOLINTEND(performance-no-int-to-ptr) */

static int redirect_object(struct dl_phdr_info *object, size_t size, void *context)
{
    (void)size;
    struct redirection *redirection = context;
    if (redirection->library && !text_starts(text_basename(object->dlpi_name), redirection->library))
        return 0;
    if (redirection->bias && *redirection->bias != object->dlpi_addr)
        return 0;
    const ElfW(Dyn) *dynamic = dynamic_section(object);
    if (!dynamic || value_of(dynamic, DT_STRTAB) < object->dlpi_addr ||
        library_holds(object, (uintptr_t)imports_redirect, PT_LOAD, 0))
        return 0;
    redirect_table(redirection, object, dynamic, true);
    redirect_table(redirection, object, dynamic, false);
    return 0;
}

void imports_redirect(const struct import *imports, size_t count, bool unique)
{
    struct redirection redirection = {imports, count, unique, open("/proc/self/mem", O_WRONLY | O_CLOEXEC)};
    if (redirection.memory < 0)
        return;
    dl_iterate_phdr(redirect_object, &redirection);
    close(redirection.memory);
}

bool imports_swap(const char *library, const struct import *import, bool back)
{
    struct import reverse = {import->name, import->wrapper, import->function};
    struct redirection redirection = {back ? &reverse : import, 1, !back, -1, library};
    dl_iterate_phdr(redirect_object, &redirection);
    return redirection.swapped;
}

struct user_search {
    const char *needed;
    struct import_users found; /* The earlier ones first. */
    char *names[COUNT_OF(((struct import_users *)0)->biases)];
};

static int note_user(struct dl_phdr_info *object, UNUSED size_t size, void *context)
{
    struct user_search *search = context;
    struct import_users *found = &search->found;
    const ElfW(Dyn) *entry = dynamic_section(object);
    uintptr_t names = entry ? value_of(entry, DT_STRTAB) : 0;
    bool needs = false;
    for (; names && names >= object->dlpi_addr && entry->d_tag != DT_NULL; entry++)
        needs |= entry->d_tag == DT_NEEDED && /* NOLINTNEXTLINE(performance-no-int-to-ptr) */
                 text_starts((const char *)(names + entry->d_un.d_val), search->needed);
    for (size_t i = 0; i < found->count; i++)
        needs &= found->biases[i] != object->dlpi_addr;
    if (needs && found->count < COUNT_OF(found->biases)) {
        search->names[found->count] = strdup(object->dlpi_name);
        found->biases[found->count++] = object->dlpi_addr;
    }
    return 0;
}

static void swap_at(uintptr_t bias, const struct import *imports, size_t count, bool unique)
{
    dl_iterate_phdr(redirect_object, &(struct redirection){imports, count, unique, -1, "", .bias = &bias});
}

void imports_take_from_users(struct import_users *users, const char *needed, const struct import *imports,
                             size_t count)
{
    struct user_search search = {needed, *users};
    dl_iterate_phdr(note_user, &search);
    for (size_t i = users->count; i < search.found.count; i++) {
        if (search.names[i] && library_hold_at(search.names[i], search.found.biases[i]))
            swap_at(users->biases[users->count++] = search.found.biases[i], imports, count, true);
        free(search.names[i]);
    }
}

void imports_give_back(struct import_users *users, const struct import *imports, size_t count)
{
    struct import *reverse = users->count ? calloc(count, sizeof *reverse) : NULL;
    for (size_t i = 0; reverse && i < count; i++)
        reverse[i] = (struct import){imports[i].name, imports[i].wrapper, imports[i].function};
    while (reverse && users->count)
        swap_at(users->biases[--users->count], reverse, count, false);
    free(reverse);
}
