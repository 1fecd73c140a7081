#include "profile/code.h"

#include "base/text.h"
#include "profile/scan.h"

#include <gelf.h>

#define SECTION ".text."

struct loading {
    code_modules modules;
    struct idmap numbers;
};

static bool take(void *context, const struct batch *batch)
{
    struct loading *loading = context;
    const struct code_row *rows = batch->rows;
    for (const struct code_row *row = rows; row < rows + batch->count; row++) {
        size_t number = idmap_number(&loading->numbers, row->code);
        if (number == loading->modules.count)
            vec_push(&loading->modules, (struct code_module){row->code, row->size});
        struct code_module *module = &loading->modules.at[number];
        if (row->position != (int64_t)module->bytes.count || row->position >= module->size)
            continue;
        memcpy(vec_reserve(&module->bytes, module->bytes.count + CODE_ROW_BYTES) + module->bytes.count,
               (const char *)row + offsetof(struct code_row, word0), CODE_ROW_BYTES);
        module->bytes.count += CODE_ROW_BYTES;
    }
    return true;
}

code_modules code_load(const struct profile *profile)
{
    struct loading loading = {0};
    scan_profile(profile, &(struct scan){KIND_BIT(ROW_CODE), .unfiltered = true, .quiet = true, .visit = take,
                                         .context = &loading});
    idmap_free(&loading.numbers);
    return loading.modules;
}

void code_free(code_modules *modules)
{
    vec_each (module, modules)
        vec_free(&module->bytes);
    vec_free(modules);
}

const struct code_module *code_find(const code_modules *modules, int64_t checksum)
{
    vec_each (module, modules)
        if (module->checksum == checksum && module->size > 0 && (int64_t)module->bytes.count >= module->size)
            return module;
    return NULL;
}

static const char *kernel_in(Elf *elf, size_t section)
{
    GElf_Shdr head;
    size_t names;
    const char *name = elf_getshdrstrndx(elf, &names) == 0 && gelf_getshdr(elf_getscn(elf, section), &head)
                           ? elf_strptr(elf, names, head.sh_name)
                           : NULL;
    return name && text_starts(name, SECTION) ? name + strlen(SECTION) : NULL;
}

struct code_function code_locate(const struct code_module *module, const char *function)
{
    struct code_function found = {0};
    elf_version(EV_CURRENT);
    Elf *elf = elf_memory(module->bytes.at, (size_t)module->size);
    GElf_Shdr head;
    GElf_Sym symbol;
    for (Elf_Scn *section = NULL; !found.kernel && (section = elf_nextscn(elf, section));) {
        Elf_Data *table =
            gelf_getshdr(section, &head) && head.sh_type == SHT_SYMTAB ? elf_getdata(section, NULL) : NULL;
        for (int i = 0; !found.kernel && gelf_getsym(table, i, &symbol); i++) {
            const char *name = elf_strptr(elf, head.sh_link, symbol.st_name),
                       *kernel = name && text_equals(name, function) ? kernel_in(elf, symbol.st_shndx) : NULL;
            if (kernel)
                found = (struct code_function){must_strdup(kernel), (int64_t)symbol.st_value, (size_t)i};
        }
    }
    elf_end(elf);
    return found;
}
