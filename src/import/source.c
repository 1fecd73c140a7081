#include "import/source.h"

#include "import/bounds.h"
#include "profile/meter.h"

#include <sys/stat.h>

#define PACKED_BLOCK_BYTES (64 << 10)

static bool too_large(struct error *err)
{
    return error_set(err,
                     "it holds more than the %d GiB that are imported; profile a shorter part of the job",
                     IMPORT_MOST_GIB);
}

bool source_file_fits(const char *path, struct error *err)
{
    struct stat info;
    return stat(path, &info) != 0 || info.st_size >> 30 < IMPORT_MOST_GIB || too_large(err);
}

bool source_file_open(struct source_file *source, const char *path, struct error *err)
{
    struct stat info;
    *source = (struct source_file){0};
    if (!source_file_fits(path, err))
        return false;
    if (stat(path, &info) != 0 || !(source->file = gzopen(path, "re")))
        return error_errno(err, "cannot read it");
    gzbuffer(source->file, PACKED_BLOCK_BYTES);
    source->size = info.st_size;
    return true;
}

static bool is_within_limits(const struct source_file *source, int64_t packed, struct error *err)
{
    if (source->unpacked >> 30 >= IMPORT_MOST_GIB)
        return too_large(err);
    return source->unpacked <= ((int64_t)IMPORT_FREE_EXPANSION_MIB << 20) + IMPORT_MOST_EXPANSION * packed ||
           error_set(err, "it unpacks to more than %d times its size; if you trust it, unpack it first",
                     IMPORT_MOST_EXPANSION);
}

int64_t source_file_read(struct source_file *source, void *bytes, size_t size, struct error *err)
{
    int64_t got = source->is_cut ? 0 : (int64_t)gzfread(bytes, 1, size, source->file);
    int code;
    gzerror(source->file, &code);
    if (code == Z_ERRNO) {
        error_errno(err, "cannot read it");
        return -1;
    }
    source->is_cut |= code != Z_OK;
    source->unpacked += got;
    int64_t packed = gzoffset(source->file);
    meter_tell((size_t)min64(packed, source->size), (size_t)source->size + 1);
    return is_within_limits(source, packed, err) ? got : -1;
}

void source_file_close(struct source_file *source)
{
    if (source->file)
        gzclose(source->file);
    source->file = NULL;
}
