#include "cuda/library.h"

#include "base/text.h"

#include <dlfcn.h>
#include <link.h>
#include <stdio.h>

bool library_bind(void *handle, const struct library_symbol *symbols, size_t count, void *table,
                  struct error *err)
{
    for (size_t i = 0; i < count; i++) {
        void *function = dlsym(handle, symbols[i].name);
        memcpy((void **)table + i, &function, sizeof function);
        if (!function)
            dlerror(); /* The program must not find our error there. */
        if (!function && symbols[i].required)
            return error_set(err, "it lacks %s", symbols[i].name);
    }
    return true;
}

struct search {
    const char *prefix;
    char *path;
};

static int check_object(struct dl_phdr_info *object, size_t size, void *context)
{
    (void)size;
    struct search *search = context;
    if (!text_starts(text_basename(object->dlpi_name), search->prefix))
        return 0;
    snprintf(search->path, PATH_MAX, "%s", object->dlpi_name);
    return 1;
}

bool library_find_mapped(const char *prefix, char path[static PATH_MAX])
{
    return dl_iterate_phdr(check_object, &(struct search){prefix, path});
}

void *library_hold(const char *prefix)
{
    char path[PATH_MAX];
    if (!library_find_mapped(prefix, path))
        return NULL;
    void *handle = dlopen(path, RTLD_LAZY | RTLD_NOLOAD);
    if (!handle)
        dlerror();
    return handle;
}

bool library_hold_at(const char *name, uintptr_t bias)
{
    struct link_map *map;
    void *handle = dlopen(*name ? name : NULL, RTLD_LAZY | RTLD_NOLOAD);
    bool held = handle && dlinfo(handle, RTLD_DI_LINKMAP, &map) == 0 && map->l_addr == bias;
    dlerror();
    return held;
}

bool library_holds(const struct dl_phdr_info *object, uintptr_t address, uint32_t type, uint32_t flags)
{
    for (const ElfW(Phdr) *segment = object->dlpi_phdr; segment < object->dlpi_phdr + object->dlpi_phnum;
         segment++)
        if (segment->p_type == type && (segment->p_flags & flags) == flags &&
            address - object->dlpi_addr - segment->p_vaddr < segment->p_memsz)
            return true;
    return false;
}
