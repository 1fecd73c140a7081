#include "monitor/sheet.h"

#include "base/safe_text.h"

#include <inttypes.h>

/* An empty value is the same as none. */
static void put_label(FILE *file, char *separator, const char *name, const char *value)
{
    if (!*value)
        return;
    char *text = safe_text_utf8(value);
    fprintf(file, "%c%s=\"", *separator, name);
    for (const char *at = text; *at; at++)
        if (*at == '\n')
            fputs("\\n", file);
        else
            fprintf(file, *at == '"' || *at == '\\' ? "\\%c" : "%c", *at);
    fputc('"', file);
    *separator = ',';
    free(text);
}

static void put_number_label(FILE *file, char *separator, const char *name, int64_t value)
{
    if (value == UNKNOWN)
        return;
    fprintf(file, "%c%s=\"%" PRId64 "\"", *separator, name, value);
    *separator = ',';
}

static void put_labels(const struct sheet *sheet, const char *const *more)
{
    char separator = '{';
    const struct member *member = sheet->member;
    if (member) {
        put_label(sheet->file, &separator, "job_name", member->identity.program);
        put_label(sheet->file, &separator, "job_id", member->identity.job_id);
        put_number_label(sheet->file, &separator, "rank", member->rank);
        put_label(sheet->file, &separator, "container", member->identity.container);
        put_number_label(sheet->file, &separator, "pid", member->identity.pid);
        put_number_label(sheet->file, &separator, "since", member->since / NS_PER_S);
    }
    if (sheet->gpu) {
        put_number_label(sheet->file, &separator, "gpu", sheet->gpu->device);
        put_label(sheet->file, &separator, "uuid", sheet->gpu->uuid);
    }
    for (; more && *more; more += 2)
        put_label(sheet->file, &separator, more[0], more[1]);
    if (separator != '{')
        fputc('}', sheet->file);
}

void sheet_put_part(struct sheet *sheet, const char *suffix, const char *const *more, int64_t value,
                    bool in_billionths)
{
    const struct family *family = sheet->family;
    if (value < 0)
        return;
    if (!sheet->titled)
        fprintf(sheet->file, "# HELP warpspy_%s %s\n# TYPE warpspy_%s %s\n", family->name, family->help,
                family->name, family->type);
    sheet->titled = true;
    fprintf(sheet->file, "warpspy_%s%s", family->name, suffix);
    put_labels(sheet, more);
    if (in_billionths)
        fprintf(sheet->file, " %" PRId64 ".%09" PRId64 "\n", value / NS_PER_S, value % NS_PER_S);
    else
        fprintf(sheet->file, " %" PRId64 "\n", value);
}

void sheet_put(struct sheet *sheet, const char *const *more, int64_t value)
{
    sheet_put_part(sheet, "", more, value, sheet->family->measure >= SECONDS);
}
