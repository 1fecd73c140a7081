#include "export/exporter.h"

#include "base/draft.h"
#include "base/scratch.h"
#include "base/text.h"
#include "input/kinds.h"
#include "input/open.h"

#include <strings.h>

const struct exporter *const all_exporters[] = {
#define REGISTERED(name) &exporter_##name,
#include "registry/exporters.h"
#undef REGISTERED
    NULL};

static bool implies(const char *path, const char *extensions)
{
    size_t length = strlen(path);
    while (*extensions) {
        size_t tail = strcspn(extensions, " ");
        if (tail <= length && strncasecmp(path + length - tail, extensions, tail) == 0)
            return true;
        extensions += tail + strspn(extensions + tail, " ");
    }
    return false;
}

const struct exporter *exporter_find(const char *name, const char *path, struct error *err)
{
    struct suggestion near = {.typed = name};
    for (const struct exporter *const *exporter = all_exporters; *exporter; exporter++) {
        if (name ? strcasecmp((*exporter)->name, name) == 0 : implies(path, (*exporter)->extensions))
            return *exporter;
        if (name)
            text_suggest(&near, (*exporter)->name);
    }
    if (near.best) {
        error_set(err, "there is no format '%s'; did you mean '%s'?", name, near.best);
        return NULL;
    }
    if (name)
        error_set(err, "there is no format '%s'; choose from", name);
    else
        error_set(err, "the name '%s' does not tell the format; add --format with one of", path);
    for (const struct exporter *const *exporter = all_exporters; *exporter; exporter++)
        error_set(err, "%s %s%s", err->text, (*exporter)->name, exporter[1] ? "," : "");
    return NULL;
}

static bool send_file(const char *path, FILE *out, struct error *err)
{
    FILE *in = fopen(path, "re");
    if (!in)
        return error_errno(err, "cannot open %s", path);
    char block[1 << 16];
    for (size_t size; !ferror(out) && (size = fread(block, 1, sizeof block, in));)
        fwrite(block, 1, size, out);
    bool sent = !ferror(in) || error_errno(err, "cannot read %s", path);
    fclose(in);
    return sent;
}

/* A database cannot be written into a pipe, only copied there. */
static bool write_through_scratch(const struct exporter *exporter, const struct profile *profile, FILE *out,
                                  struct error *err)
{
    struct scratch scratch;
    if (!scratch_open(&scratch, "export", err))
        return false;
    char *path = must_asprintf("%s/file", scratch.path);
    bool written = exporter->write_file(profile, path, err) && send_file(path, out, err);
    scratch_close(&scratch);
    free(path);
    return written;
}

static bool write_draft(const struct exporter *exporter, const struct profile *profile,
                        const struct draft *draft, struct error *err)
{
    return exporter->write ? exporter->write(profile, draft->file, err)
           : draft->path   ? exporter->write_file(profile, draft->path, err)
                           : write_through_scratch(exporter, profile, draft->file, err);
}

bool export_to(const struct exporter *exporter, const struct profile *profile, const char *path,
               struct error *err)
{
    struct stat info;
    struct draft draft;
    const char *output = text_equals(path, "-") ? "/dev/stdout" : path;
    if (stat(output, &info) == 0 && S_ISDIR(info.st_mode))
        return error_set(err, "%s is a folder; name a file", path);
    if (open_reads_from(profile, output))
        return error_set(err, "%s is the profile being read; name another file", path);
    return (draft_open(&draft, output, 0666, err) &&
            draft_close(&draft, write_draft(exporter, profile, &draft, err), err)) ||
           error_set(err, "cannot export to %s: %s", path, err->text);
}

bool exporter_may_replace(const struct exporter *exporter, const char *path, struct error *err)
{
    if (text_ends(path, FORMAT_EXTENSION))
        return error_set(err, "%s would pass for a recording; give the export another name", path);
    if (text_equals(path, "-") || !draft_would_replace(path))
        return true;
    struct file_kind kind = kinds_identify(path, NULL);
    if (kind.name ? kind.is_export : implies(path, exporter->extensions))
        return true;
    return error_set(err, "%s is %s; name another file, or remove it first", path,
                     kind.name ? kind.name : "in the way, and is not an export of warpspy's");
}
