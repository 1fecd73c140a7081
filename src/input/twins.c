#include "input/twins.h"

#include "base/alloc.h"
#include "base/text.h"
#include "input/kinds.h"

static bool is_read(const char *path, size_t stem, const char *ending)
{
    char *other = must_asprintf("%.*s%s", (int)stem, path, ending);
    bool read = kinds_identify(other, NULL).importer;
    free(other);
    return read;
}

/* JAX can add this one, which has no host's name. */
static bool is_copy_for_perfetto(const char *path)
{
    return text_equals(text_basename(path), "perfetto_trace.json.gz");
}

bool twins_has_better(const char *path)
{
    static const struct {
        const char *ending, *better;
    } twins[] = {{".gz", ""},
                 {".trace.json.gz", ".xplane.pb"},
                 {".trace.json.gz", ".xplane.pb.gz"},
                 {".trace.json", ".xplane.pb"},
                 {".nsys-rep", ".sqlite"},
                 {".nsys-rep", ".sqlite.gz"},
                 {".qdrep", ".sqlite"}};
    for (size_t i = 0; i < COUNT_OF(twins); i++)
        if (text_ends(path, twins[i].ending) &&
            is_read(path, strlen(path) - strlen(twins[i].ending), twins[i].better))
            return true;
    return is_copy_for_perfetto(path);
}
