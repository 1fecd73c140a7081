#include "input/kinds.h"

#include "base/text.h"
#include "format/reader.h"
#include "import/database.h"
#include "import/importer.h"

#include <fts.h>
#include <sys/stat.h>
#include <zlib.h>

#define MOST_ENTRIES 2000
#define NOT_READ "warpspy does not read those, so open it "
#define FROM_SOURCE "name the profile that it was exported from"
#define UNPACK "unpack it first"
#define STARTS(bytes) bytes, sizeof(bytes) - 1

struct signature {
    const char *start;
    size_t start_size;
    const char *holds; /* Somewhere in the first bytes, or NULL. */
    struct file_kind kind;
};

/* The first that fits counts. They are tried on what gzip has packed, too. */
/* clang-format off */
static const struct signature signatures[] = {
    {STARTS("{\"schemaVersion\": 1, \"displayTimeUnit\": \"ns\", \"baseTimeNanoseconds\": "), NULL,
     {"a Chrome trace that warpspy exported", NULL, true, &importer_trace}},
    {STARTS("\x0a\x04\x50\x01\x68\x01"), NULL, {"a Perfetto trace that warpspy exported", FROM_SOURCE, true}},
    {STARTS("\x32\x00\x32\x03gpu"), NULL, {"a pprof profile that warpspy exported", FROM_SOURCE, true}},
    {STARTS("<!doctype html>"), "<title>warpspy</title>", {"a page that warpspy exported", "open it in a browser", true}},
    {STARTS("\0\4\0\0\5\0\0\0\1\4\0\0"), NULL,
     {"an nvprof profile in the binary format from before CUDA 7.5", NOT_READ "with the nvprof that wrote it"}},
    {STARTS("\x28\xb5\x2f\xfd"), NULL, {"packed with Zstandard", UNPACK}},
    {STARTS("\xfd" "7zXZ"), NULL, {"packed with xz", UNPACK}},
    {STARTS("BZh"), "1AY&SY", {"packed with bzip2", UNPACK}},
    {STARTS("PK\3\4"), NULL, {"a zip archive", UNPACK}},
    {STARTS("\xff\xfe{\0"), NULL, {"JSON in UTF-16", "save it as UTF-8, as `iconv -f utf-16 -t utf-8` does"}},
    {STARTS("\x7f" "ELF"), NULL, {"a program or a library", "record a program with `warpspy run`"}},
    {STARTS("#!/"), NULL, {"a script", "record it with `warpspy run`"}},
    {STARTS("# Run this with `warpspy run"), NULL, {"a warpspy project", "run it with `warpspy run --project`"}},
    {STARTS("version https://git-lfs"), NULL, {"a Git LFS pointer", "fetch the file itself with `git lfs pull`"}},
    {STARTS("<"), "<session version=",
     {"a Visual Profiler session", "name the profile that nvprof wrote, or record the program again"}},
    {STARTS("\"ID\",\"Process ID\",\"Process Name\""), NULL,
     {"a table of Nsight Compute's", "name the .ncu-rep that it was made from, which `ncu -o` writes"}},
    {STARTS("Time"), ",Total Time (ns),", {"a table of `nsys stats`", "name the .nsys-rep or .sqlite that it sums up"}},
};

/* Databases that no importer reads, by a table that gives them away. */
static const struct {
    const char *table;
    struct file_kind kind;
} databases[] = {
    {"summary_processes", {"a database that warpspy exported", FROM_SOURCE, true}},
};
/* clang-format on */

static struct file_kind identify_tables(sqlite3 *db)
{
    for (size_t i = 0; i < COUNT_OF(databases); i++)
        if (database_has_table(db, databases[i].table))
            return databases[i].kind;
    const struct importer *importer = importers_by_tables(all_importers, db);
    if (!importer)
        return (struct file_kind){
            "a SQLite database",
            "it is not an nvprof profile or an Nsight Systems export, having no StringTable or StringIds"};
    return (struct file_kind){importer->description, NULL, database_has_table(db, NVPROF_EXTRA_COUNTERS),
                              importer};
}

static struct file_kind identify_database(const char *path, struct error *trouble)
{
    sqlite3 *db;
    struct file_kind kind = {"a SQLite database"};
    if (database_open(path, &db) == SQLITE_OK)
        kind = identify_tables(db);
    else if (trouble)
        database_failed(db, trouble);
    sqlite3_close(db);
    return kind;
}

/* JSON and XML may follow blanks and a byte order mark. */
static bool fits(const struct signature *signature, const char *start, size_t size)
{
    size_t skip = strspn(signature->start, "{[<") ? strspn(start, " \t\r\n\xef\xbb\xbf") : 0;
    return size >= skip + signature->start_size &&
           memcmp(start + skip, signature->start, signature->start_size) == 0 &&
           (!signature->holds || memmem(start, size, signature->holds, strlen(signature->holds)));
}

static struct file_kind identify(const char *path, const char *start, size_t size, bool packed,
                                 struct error *trouble)
{
    if (!packed && reader_recognises(start, size))
        return (struct file_kind){"a warpspy recording"};
    if (!packed && database_recognises(start, size))
        return identify_database(path, trouble);
    if (database_recognises(start, size))
        return (struct file_kind){"a gzipped SQLite database", .importer = &importer_gzip};
    const struct signature *known = signatures;
    while (known < signatures + COUNT_OF(signatures) && !fits(known, start, size))
        known++;
    bool is_known = known < signatures + COUNT_OF(signatures);
    const struct importer *importer = importers_by_start(all_importers, start, size);
    if (importer && !(is_known && known->kind.is_export))
        return (struct file_kind){importer->description,
                                  .importer = packed && !importer->unpacks ? &importer_gzip : importer};
    return is_known ? known->kind
           : packed ? (struct file_kind){"packed with gzip", UNPACK}
                    : (struct file_kind){0};
}

struct file_kind kinds_identify(const char *path, struct error *trouble)
{
    gzFile file = gzopen(path, "re");
    if (!file)
        return (struct file_kind){0};
    char *start = must_calloc(IMPORTER_SNIFF_BYTES + 1, 1);
    int size = gzread(file, start, IMPORTER_SNIFF_BYTES);
    bool packed = !gzdirect(file);
    gzclose(file);
    struct file_kind kind = identify(path, start, (size_t)max64(size, 0), packed, trouble);
    free(start);
    return kind;
}

/* Files come before folders, so that the nearest is named. */
static int files_first(const FTSENT **a, const FTSENT **b)
{
    int order = ((*a)->fts_info == FTS_D) - ((*b)->fts_info == FTS_D);
    return order ? order : strverscmp((*a)->fts_name, (*b)->fts_name);
}

static bool refuse_folder(const char *folder, const char *path, struct file_kind kind, struct error *err)
{
    if (kind.advice)
        return error_set(err, "%s holds no profile: %s is %s; %s", folder, path, kind.name, kind.advice);
    bool recording = text_ends(path, FORMAT_EXTENSION);
    return error_set(err, "%s holds no profile of its own; name one inside it, such as %.*s", folder,
                     (int)(recording ? text_basename(path) - path - 1 : (ptrdiff_t)strlen(path)), path);
}

/* Hidden and empty files are all that a run has made before its program uses CUDA. */
bool kinds_check_folder(const char *folder, struct error *err)
{
    FTS *walk = fts_open((char *[]){(char *)folder, NULL}, FTS_LOGICAL | FTS_NOCHDIR, files_first);
    struct file_kind kind = {0};
    bool empty = true;
    FTSENT *entry;
    for (int seen = 0; walk && !kind.name && seen < MOST_ENTRIES && (entry = fts_read(walk)); seen++) {
        if (entry->fts_level && entry->fts_name[0] == '.') {
            fts_set(walk, entry, FTS_SKIP);
        } else if (entry->fts_info == FTS_F && entry->fts_statp->st_size) {
            kind = kinds_identify(entry->fts_path, NULL);
            empty = kind.name ? refuse_folder(folder, entry->fts_path, kind, err)
                              : error_set(err, "%s holds no profile, only other files", folder);
        }
    }
    if (walk)
        fts_close(walk);
    return empty;
}
