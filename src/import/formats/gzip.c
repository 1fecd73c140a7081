/* A gzipped file of a format that must be read from a plain one. */
#include "base/file.h"
#include "base/scratch.h"
#include "base/text.h"
#include "import/database.h"
#include "import/importer.h"
#include "import/source.h"

#include <fcntl.h>
#include <unistd.h>

#define BLOCK_BYTES (256 << 10)

static bool unpack(const char *path, const char *plain, struct error *err)
{
    struct source_file source;
    if (!source_file_open(&source, path, err))
        return false;
    char *block = must_calloc(BLOCK_BYTES, 1);
    int fd = open(plain, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0600);
    int64_t got = 1;
    while (fd >= 0 && (got = source_file_read(&source, block, BLOCK_BYTES, err)) > 0 &&
           file_write_all(fd, block, (size_t)got)) {
    }
    if (got > 0)
        error_errno(err, "cannot unpack it into the temporary folder, which TMPDIR can move");
    else if (!got && source.is_cut)
        error_set(err, "its gzip stream is damaged or cut short; copy it again");
    if (fd >= 0)
        close(fd);
    free(block);
    source_file_close(&source);
    return !got && !source.is_cut;
}

static const struct importer *importer_of(const char *path, struct error *err)
{
    char *start = must_calloc(IMPORTER_SNIFF_BYTES + 1, 1);
    size_t size = (size_t)max64(file_read_small(path, start, IMPORTER_SNIFF_BYTES + 1), 0);
    const struct importer *importer = NULL;
    sqlite3 *db = NULL;
    error_set(err, "what it unpacks to is not a profile");
    if (!database_recognises(start, size))
        importer = importers_by_start(all_importers, start, size);
    else if (database_open(path, &db) == SQLITE_OK)
        importer = importers_by_tables(all_importers, db);
    else
        database_failed(db, err);
    sqlite3_close(db);
    free(start);
    return importer;
}

/* The plain file keeps the name, after which some processes are called. */
static bool convert(const char *path, struct conversion *conversion, struct error *err)
{
    struct scratch scratch;
    if (!scratch_open(&scratch, "import", err))
        return false;
    char *plain = must_asprintf("%s/%s", scratch.path, text_basename(path));
    const struct importer *importer = unpack(path, plain, err) ? importer_of(plain, err) : NULL;
    bool sound = importer && importer->convert(plain, conversion, err);
    scratch_close(&scratch);
    free(plain);
    return sound;
}

const struct importer importer_gzip = {"a gzipped profile", .convert = convert, .unpacks = true};
