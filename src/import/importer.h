/* Another tool's file format. Each file formats/NAME.c, or compat/TOOL/importer_NAME.c, defines
 * `const struct importer importer_NAME`. */
#pragma once

#include "format/builder.h"
#include "profile/profile.h"

#include <sqlite3.h>

#define IMPORTER_SNIFF_BYTES (64 << 10)

struct conversion;

/* It sets either `tables` or `recognises`. Only importer_gzip, which passes files on to others, has neither.
 */
struct importer {
    const char *description; /* Such as "an nvprof profile". */
    /* A SQLite file is its own if it has all of these. Ends with NULL. */
    const char *const *tables;
    /* For any other file: sees its first IMPORTER_SNIFF_BYTES, or all of a shorter one. */
    bool (*recognises)(const char *start, size_t size);
    /* Writes a recording for each process in the file. The error need not repeat the path. */
    bool (*convert)(const char *path, struct conversion *conversion, struct error *err);
    bool unpacks; /* It reads through source.h, and so takes a gzipped file as it is. */
};

#define REGISTERED(name) extern const struct importer importer_##name;
#include "registry/importers.h"
#undef REGISTERED

/* Ends with NULL. */
extern const struct importer *const all_importers[];

/* The first of `importers` that takes the file; NULL if none does. */
const struct importer *importers_by_tables(const struct importer *const *importers, sqlite3 *db);
const struct importer *importers_by_start(const struct importer *const *importers, const char *start,
                                          size_t size);

/* Adds the file's processes to the profile, as recordings in memory that it knows by `path`. Those of a large
 * file are cached. */
bool conversion_run(const struct importer *importer, const char *path, struct profile *profile,
                    struct error *err);
/* For `convert`: begins another process. The builder, whose ids are its own, lasts until `convert` returns,
 * so rows may go to the processes in any order. NULL if the system allows no more. */
struct builder *conversion_add_process(struct conversion *conversion, struct error *err);
