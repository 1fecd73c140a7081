/* Logs of the command-line profiler (CUDA_PROFILE=1), versions 1.x and 2.0, as key=value or CSV. */
#include "base/lines.h"
#include "base/text.h"
#include "compat/log/import/fields.h"
#include "import/importer.h"

#include <strings.h>

/* What a spreadsheet may put around a line that it holds in one cell. */
#define PADDING " \t\",;|"
#define BYTE_ORDER_MARKS "\xef\xbb\xbf\xff\xfe"

struct log_import {
    struct builder *builder;
    struct log_fields fields;
    struct log_timeline timeline;
    struct cells cells;
    struct idmap devices, contexts; /* Those already described. */
    int64_t device_name;
    bool described;
};

/* What follows `word` and any blanks, or NULL if the text starts otherwise. */
static const char *after(const char *text, const char *word)
{
    size_t length = strlen(word);
    return text && strncasecmp(text, word, length) == 0 ? text + length + strspn(text + length, PADDING)
                                                        : NULL;
}

/* The rest of a line such as "# CUDA_DEVICE 0 Tesla C2050". */
static const char *header_value(const char *line, const char *key)
{
    const char *name = after(line, "#"), *cuda = after(name, "CUDA_");
    return after(cuda ? cuda : after(name, "OPENCL_"), key);
}

/* Such as #REF!, which must not pass for a comment and hide its row. */
static bool is_spreadsheet_error(const char *text)
{
    const char *end = text + 1 + strspn(text + 1, "ABCDEFGHIJKLMNOPQRSTUVWXYZ/0");
    return text_starts(text, "#N/A") || (end > text + 1 && (*end == '!' || *end == '?'));
}

static bool is_pairs(const char *line)
{
    return strcasestr(line, "method=[");
}

static bool is_sign_of_log(const char *line)
{
    line += strspn(line, BYTE_ORDER_MARKS);
    const char *text = line + strspn(line, PADDING);
    return header_value(text, "PROFILE_LOG_VERSION") || after(text, LOG_WARNING_PREFIX) ||
           after(text, "method=[") || cells_heading_separator(line);
}

/* Zero bytes are passed over, so that a log saved as UTF-16 is refused for what it is. */
static bool recognises(const char *start, size_t size)
{
    char text[8192 + 1], *end = text;
    for (size_t i = 0; i < size && i < sizeof text - 1; i++)
        if (start[i])
            *end++ = start[i];
    *end = '\0';
    for (char *rest = text, *line; (line = strsep(&rest, "\r\n"));)
        if (is_sign_of_log(line))
            return true;
    return false;
}

static bool read_header(struct log_import *import, const char *line, struct error *err)
{
    const char *value;
    char *rest;
    if ((value = header_value(line, "PROFILE_LOG_VERSION"))) {
        long major = strtol(value, NULL, 10);
        if (major != 1 && major != 2)
            return error_set(err, "the log's version is '%.20s'; versions 1.x and 2.x can be read", value);
        import->timeline.early_directions = major == 1;
        builder_fact(import->builder, "log_version", value);
    } else if ((value = header_value(line, "DEVICE_NAME")) || (value = header_value(line, "DEVICE"))) {
        import->timeline.device = max64(strtol(value, &rest, 10), 0);
        import->device_name = builder_string(import->builder, rest + strspn(rest, PADDING));
    } else if ((value = header_value(line, "CONTEXT"))) {
        import->timeline.context = max64(strtol(value, NULL, 10), 0);
    }
    import->described = false;
    return true;
}

static bool is_new(struct idmap *seen, int64_t id)
{
    size_t known = seen->count;
    return idmap_number(seen, id) == known;
}

/* Logs that were joined with cat have several headers. */
static void describe_context(struct log_import *import)
{
    const struct log_timeline *timeline = &import->timeline;
    if (import->described)
        return;
    import->described = true;
    struct device_row device;
    row_clear(&device);
    device.id = timeline->device;
    device.name = import->device_name;
    if (is_new(&import->devices, device.id))
        builder_row(import->builder, ROW_DEVICE, &device);
    if (is_new(&import->contexts, timeline->context))
        builder_row(import->builder, ROW_CONTEXT,
                    &(struct context_row){UNKNOWN, timeline->context, timeline->device, UNKNOWN, UNKNOWN});
}

static bool read_row(struct log_import *import, const struct line *line, bool pairs, struct error *err)
{
    if (pairs ? fields_read_pairs(&import->fields, cells_join(&import->cells), err)
              : fields_read_cells(&import->fields, &import->cells, err)) {
        describe_context(import);
        log_add_row(&import->timeline, &import->fields.row);
        return true;
    }
    if (line->unended) {
        builder_notice(import->builder, SEVERITY_WARNING,
                       "the log stops in the middle of a row, which is left out");
        builder_row(import->builder, ROW_LOSS, &(struct loss_row){UNKNOWN, UNKNOWN, UNKNOWN, 1});
    }
    return line->unended;
}

static bool read_line(void *context, struct line *line, struct error *err)
{
    struct log_import *import = context;
    struct log_fields *fields = &import->fields;
    const char *text = line->text + strspn(line->text, PADDING), *warning = after(text, LOG_WARNING_PREFIX);
    if (*text == '#' && !is_spreadsheet_error(text))
        return read_header(import, lines_trim(line->text, PADDING), err);
    if (warning) {
        builder_notice(import->builder, SEVERITY_WARNING,
                       after(lines_trim(line->text, PADDING), LOG_WARNING_PREFIX));
        return true;
    }
    bool pairs = is_pairs(text);
    char separator = pairs ? 0 : cells_heading_separator(line->text);
    if (separator)
        fields->style.separator = separator;
    cells_split(&import->cells, line->text, fields->style.separator);
    if (separator)
        return fields_read_heading(fields, &import->cells, err);
    bool title = !pairs && !fields->heading.count && !import->timeline.rows;
    return !*text || title || read_row(import, line, pairs, err);
}

static void add_process(struct builder *builder, const char *path)
{
    struct process_row process;
    row_clear(&process);
    process.command = builder_string(builder, text_basename(path));
    process.origin = ORIGIN_LOG;
    builder_row(builder, ROW_PROCESS, &process);
}

static bool convert(const char *path, struct conversion *conversion, struct error *err)
{
    struct builder *builder = conversion_add_process(conversion, err);
    if (!builder)
        return false;
    struct log_import import = {.builder = builder,
                                .fields = {.builder = builder, .style.separator = ','},
                                .timeline = {.builder = builder, .context = 1}};
    add_process(builder, path);
    bool read =
        lines_read(path, read_line, &import, err) &&
        (import.fields.heading.count || import.timeline.rows ||
         error_set(err,
                   "the log has no column line with 'method' and 'gputime'; it is cut short or damaged"));
    describe_context(&import);
    log_finish(&import.timeline);
    fields_free(&import.fields);
    cells_free(&import.cells);
    idmap_free(&import.devices);
    idmap_free(&import.contexts);
    return read;
}

const struct importer importer_log = {"a CUDA_PROFILE log", .recognises = recognises, .convert = convert};
