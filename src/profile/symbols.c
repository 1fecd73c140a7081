#include "profile/symbols.h"

#include "base/text.h"
#include "profile/amend.h"
#include "profile/names.h"
#include "profile/stacks.h"
#include "profile/store.h"

#include <dwarf.h>
#include <elfutils/libdwfl.h>
#include <limits.h>
#include <sys/stat.h>
#include <unistd.h>

struct place {
    const char *function, *file;
    int line;
};

struct resolver {
    struct profile *profile;
    int64_t newest; /* A module changed after this time is not the one that ran. */
    struct idmap module_numbers, by_address;
    struct idmap callees; /* By frame: the name of a function that it calls. */
    VEC(Dwfl *) sessions;
    VEC(Dwfl_Module *) modules;
    VEC(struct symbol_row) found;
};

/* Only debug information inside the module is used: libdw's own search may ask servers, for minutes. */
static int find_no_debug_file(Dwfl_Module *module, void **user, const char *name, Dwarf_Addr base,
                              const char *file, const char *link, GElf_Word checksum, char **found)
{
    (void)module, (void)user, (void)name, (void)base, (void)file, (void)link, (void)checksum, (void)found;
    return -1;
}

static const Dwfl_Callbacks file_finders = {.find_debuginfo = find_no_debug_file};

static Dwfl_Module *open_module(struct resolver *resolver, int64_t path_id)
{
    size_t number = idmap_number(&resolver->module_numbers, path_id);
    if (number < resolver->modules.count)
        return resolver->modules.at[number];
    const char *path = profile_string(resolver->profile, path_id);
    struct stat info;
    bool unchanged =
        stat(path, &info) == 0 && S_ISREG(info.st_mode) && info.st_mtime <= resolver->newest / NS_PER_S;
    Dwfl *session = unchanged ? dwfl_begin(&file_finders) : NULL;
    vec_push(&resolver->sessions, session);
    vec_push(&resolver->modules, session ? dwfl_report_elf(session, path, path, -1, 0, true) : NULL);
    if (session)
        dwfl_report_end(session, NULL, NULL);
    return resolver->modules.at[number];
}

static Dwarf_Word number_of(Dwarf_Die *die, unsigned name)
{
    Dwarf_Attribute attribute;
    Dwarf_Word value = 0;
    dwarf_formudata(dwarf_attr(die, name, &attribute), &value);
    return value;
}

/* Steps out of inlined library code and kernel stubs, to the first place that is the user's, if any is. */
static struct place leave_inlined(Dwarf_Die *unit, Dwarf_Addr address, struct place innermost,
                                  const char *callee)
{
    Dwarf_Die *around = NULL, *scopes = NULL;
    Dwarf_Files *files;
    int count = dwarf_getscopes(unit, address, &around) > 0 && dwarf_getsrcfiles(unit, &files, NULL) == 0
                    ? dwarf_getscopes_die(around, &scopes)
                    : 0;
    struct place place = innermost;
    for (int i = 0; i < count; i++) {
        int tag = dwarf_tag(&scopes[i]);
        const char *name = dwarf_diename(&scopes[i]);
        if (tag == DW_TAG_subprogram && name && stacks_is_kernel_stub(name, callee))
            place = innermost; /* The launch is in this frame's caller. */
        if (tag != DW_TAG_inlined_subroutine)
            continue;
        if (place.file && name && !stacks_is_library_file(place.file) &&
            !stacks_is_kernel_stub(name, callee)) {
            place.function = name;
            break;
        }
        callee = name ? name : "";
        place.file = dwarf_filesrc(files, number_of(&scopes[i], DW_AT_call_file), NULL, NULL);
        place.line = (int)number_of(&scopes[i], DW_AT_call_line);
    }
    free(around);
    free(scopes);
    return place;
}

static struct symbol_row look_up(struct profile *profile, Dwfl_Module *module, Dwarf_Addr address,
                                 const char *callee)
{
    GElf_Off offset;
    GElf_Sym symbol;
    Dwarf_Addr bias;
    struct place place = {dwfl_module_addrinfo(module, address, &offset, &symbol, NULL, NULL, NULL), NULL, 0};
    if (place.function && offset >= symbol.st_size)
        place.function = NULL; /* In a stripped library, the nearest symbol is some other function. */
    Dwfl_Line *line = dwfl_module_getsrc(module, address);
    Dwarf_Die *unit = line ? dwfl_module_addrdie(module, address, &bias) : NULL;
    if (unit) {
        place.file = dwfl_lineinfo(line, NULL, &place.line, NULL, NULL, NULL);
        place = leave_inlined(unit, address - bias, place, callee);
    }
    const char *folder = place.file && *place.file != '/' ? dwfl_line_comp_dir(line) : NULL;
    char *file =
        must_asprintf("%s%s%s", folder ? folder : "", folder ? "/" : "", place.file ? place.file : "");
    char *function = names_demangle(place.function ? place.function : "");
    struct symbol_row row = {0, profile_intern(profile, function), profile_intern(profile, file),
                             place.line > 0 ? place.line : UNKNOWN};
    free(function);
    free(file);
    return row;
}

static void resolve_frame(struct resolver *resolver, int64_t id)
{
    struct frame_row frame = resolver->profile->frames.at[id];
    Dwfl_Module *module =
        frame.kind == FRAME_NATIVE && !frame.name ? open_module(resolver, frame.module) : NULL;
    if (!module)
        return;
    size_t number = idmap_number(&resolver->by_address, frame.module << 40 ^ frame.address);
    const char *callee = profile_string(resolver->profile, max64(idmap_get(&resolver->callees, id), 0));
    if (number == resolver->found.count)
        vec_push(&resolver->found, look_up(resolver->profile, module, (Dwarf_Addr)frame.address, callee));
    idmap_put(&resolver->callees, frame.parent, resolver->found.at[number].name);
    resolver->found.at[number].frame = id;
    profile_name_frame(resolver->profile, &resolver->found.at[number]);
}

void symbols_resolve(struct profile *profile)
{
    struct resolver resolver = {.profile = profile, .newest = profile->last_time};
    char host[HOST_NAME_MAX + 1] = "";
    gethostname(host, sizeof host - 1);
    vec_each (entry, &profile->processes) {
        const struct process *process = *entry;
        if (!process->rows[ROW_SYMBOL] && text_equals(profile_string(profile, process->info.host), host))
            for (size_t i = ids_count(&process->store->frame_ids); i-- > 0;) /* A callee before its caller. */
                resolve_frame(&resolver,
                              ids_get(&process->store->frame_ids, ids_at(&process->store->frame_ids, i)));
    }
    vec_each (session, &resolver.sessions)
        dwfl_end(*session);
    vec_free(&resolver.sessions);
    vec_free(&resolver.modules);
    vec_free(&resolver.found);
    idmap_free(&resolver.module_numbers);
    idmap_free(&resolver.by_address);
    idmap_free(&resolver.callees);
}

static void append_symbols(struct amendment *amendment)
{
    const struct profile *profile = amendment->profile;
    const struct ids *ids = &profile->processes.at[0]->store->frame_ids;
    for (size_t place = 0; place < ids_count(ids); place++) {
        int64_t id = ids_at(ids, place);
        const struct frame_row *frame = &profile->frames.at[ids_get(ids, id)];
        if (frame->kind == FRAME_NATIVE && (frame->name || frame->source))
            amend_copy(amendment, profile, ROW_SYMBOL,
                       &(struct symbol_row){id, frame->name, frame->source, frame->line});
    }
}

void symbols_store(const char *recording)
{
    struct error err;
    struct amendment amendment;
    if (!amend_open(&amendment, recording, &err))
        return;
    if (!amendment.profile->processes.at[0]->rows[ROW_SYMBOL]) {
        symbols_resolve(amendment.profile);
        append_symbols(&amendment);
    }
    amend_close(&amendment, &err);
}
