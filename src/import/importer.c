#include "import/importer.h"

#include "import/converted.h"
#include "import/database.h"
#include "profile/load.h"
#include "profile/meter.h"

#include <unistd.h>

const struct importer *const all_importers[] = {
#define REGISTERED(name) &importer_##name,
#include "registry/importers.h"
#undef REGISTERED
    NULL};

struct conversion {
    converted_files files;
    VEC(struct builder *) builders;
};

static bool has_all(sqlite3 *db, const char *const *tables)
{
    while (*tables && database_has_table(db, *tables))
        tables++;
    return !*tables;
}

const struct importer *importers_by_tables(const struct importer *const *importers, sqlite3 *db)
{
    for (; *importers; importers++)
        if ((*importers)->tables && has_all(db, (*importers)->tables))
            break;
    return *importers;
}

const struct importer *importers_by_start(const struct importer *const *importers, const char *start,
                                          size_t size)
{
    for (; *importers; importers++)
        if ((*importers)->recognises &&
            (*importers)->recognises(start, (size_t)min64((int64_t)size, IMPORTER_SNIFF_BYTES)))
            break;
    return *importers;
}

struct builder *conversion_add_process(struct conversion *conversion, struct error *err)
{
    int fd = converted_add(&conversion->files);
    if (fd < 0) {
        error_errno(err, "cannot import it, since each process takes an open file (see `ulimit -n`)");
        return NULL;
    }
    struct builder *builder = builder_new(fd);
    vec_push(&conversion->builders, builder);
    return builder;
}

bool conversion_run(const struct importer *importer, const char *path, struct profile *profile,
                    struct error *err)
{
    struct conversion conversion = {0};
    struct error later;
    char *cached = converted_cache_path(path);
    bool found = cached && converted_load(cached, &conversion.files);
    bool sound = found || importer->convert(path, &conversion, err);
    meter_tell(1, 1);
    vec_each (builder, &conversion.builders)
        sound &= builder_finish(*builder, sound ? err : &later);
    if (!sound)
        error_set(err, "%s: %s", path, err->text);
    else if (cached && !found)
        converted_save(cached, &conversion.files);
    vec_each (fd, &conversion.files) {
        if (sound)
            sound = profile_add(profile, path, *fd, false, err);
        else
            close(*fd);
    }
    vec_free(&conversion.builders);
    vec_free(&conversion.files);
    free(cached);
    return sound;
}
