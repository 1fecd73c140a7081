#include "page/excerpt.h"

#include "base/text.h"
#include "output/json.h"

#include <inttypes.h>
#include <math.h>

#define COUNTED_ROWS 200000 /* Past the stretch, so that most tables can state their length. */
#define NO_COLUMN SIZE_MAX

struct kept_row {
    int64_t number;
    struct cell *cells;
};

struct kept {
    const struct table *table;
    const struct excerpt_options *options;
    size_t sort;
    VEC(struct kept_row) rows;
    bool full; /* The first rows are sorted and fill the stretch: a newcomer must beat the last of them. */
    int64_t seen;
    struct pool texts;
};

struct excerpt {
    struct report *report;
    struct excerpt_options options;
    VEC(struct kept) tables;
    const struct table *cut; /* The one that the view was stopped in. */
};

static int compare_cells(const struct kept *kept, const struct cell *a, const struct cell *b)
{
    if (!a->known || !b->known)
        return b->known - a->known;
    enum cell_type type = table_cell_type(kept->table->columns[kept->sort].unit);
    int order = type == CELL_TEXT   ? strcmp(a->text, b->text)
                : type == CELL_REAL ? (a->real > b->real) - (a->real < b->real)
                                    : compare64(a->integer, b->integer);
    return kept->options->descending ? -order : order;
}

static int compare_rows(const void *a, const void *b, void *context)
{
    const struct kept_row *first = a, *second = b;
    const struct kept *kept = context;
    int order = kept->sort == NO_COLUMN
                    ? 0
                    : compare_cells(kept, &first->cells[kept->sort], &second->cells[kept->sort]);
    return order ? order : compare64(first->number, second->number);
}

static size_t stretch_end(const struct kept *kept)
{
    return (size_t)(kept->options->offset + kept->options->limit);
}

static void thin_out(struct kept *kept, size_t count)
{
    if (kept->rows.count)
        qsort_r(kept->rows.at, kept->rows.count, sizeof *kept->rows.at, compare_rows, kept);
    while (kept->rows.count > count)
        free(kept->rows.at[--kept->rows.count].cells);
    kept->full = kept->rows.count == count;
}

static void offer(struct kept *kept, const struct cell *cells)
{
    struct kept_row row = {kept->seen++, (struct cell *)cells};
    size_t end = stretch_end(kept), columns = kept->table->column_count;
    if (kept->sort == NO_COLUMN ? row.number < kept->options->offset || (size_t)row.number >= end
                                : kept->full && compare_rows(&row, &kept->rows.at[end - 1], kept) > 0)
        return;
    row.cells = memcpy(must_realloc(NULL, columns, sizeof *cells), cells, columns * sizeof *cells);
    for (size_t i = 0; i < columns; i++) {
        if (cells[i].known && kept->table->columns[i].unit == UNIT_TEXT) {
            size_t text = pool_add(&kept->texts, cells[i].text, strlen(cells[i].text));
            row.cells[i].text = kept->texts.items.at[text].bytes;
        }
    }
    vec_push(&kept->rows, row);
    if (kept->rows.count == 2 * end)
        thin_out(kept, end);
}

/* NULL for a table that is not wanted. */
static struct kept *take_rows(struct excerpt *excerpt, const struct table *table)
{
    const struct excerpt_options *options = &excerpt->options;
    if (options->table && !text_equals(options->table, table->key))
        return NULL;
    size_t rows = table == excerpt->cut ? 0 : table_rows(table);
    struct kept *kept = NULL;
    vec_each (known, &excerpt->tables)
        kept = known->table == table ? known : kept;
    if (!kept) {
        kept = vec_add(&excerpt->tables);
        *kept = (struct kept){table, options, NO_COLUMN};
        for (size_t i = 0; options->sort && i < table->column_count; i++)
            kept->sort = text_equals(table->columns[i].key, options->sort) ? i : kept->sort;
    }
    for (size_t row = 0; row < rows; row++)
        offer(kept, table_cell(table, row, 0));
    return kept;
}

static bool drain(struct report *report, const struct table *table)
{
    struct excerpt *excerpt = report->drain_context;
    const struct kept *kept = take_rows(excerpt, table);
    if (kept && kept->sort == NO_COLUMN && (size_t)kept->seen > stretch_end(kept) + COUNTED_ROWS)
        excerpt->cut = table;
    return !excerpt->cut;
}

struct excerpt *excerpt_begin(struct report *report, struct excerpt_options options)
{
    struct excerpt *excerpt = must_calloc(1, sizeof *excerpt);
    *excerpt = (struct excerpt){report, options};
    report->drain = drain;
    report->drain_context = excerpt;
    return excerpt;
}

static void put_cell(FILE *file, enum unit unit, const struct cell *cell)
{
    enum cell_type type = table_cell_type(unit);
    if (!cell->known || (type == CELL_REAL && !isfinite(cell->real)))
        fputs("null", file);
    else if (type == CELL_TEXT)
        json_put_text(file, cell->text);
    else if (type == CELL_REAL)
        fprintf(file, "%.15g", cell->real);
    else if (unit == UNIT_ADDRESS)
        fprintf(file, "\"0x%" PRIx64 "\"", (uint64_t)cell->integer);
    else /* JavaScript would round a larger number. */
        fprintf(file, imaxabs(cell->integer) >> 53 ? "\"%" PRId64 "\"" : "%" PRId64, cell->integer);
}

static void put_column(FILE *file, const struct column *column)
{
    static const char *const units[] = {[UNIT_ID] = "id",
                                        [UNIT_COUNT] = "count",
                                        [UNIT_NS] = "ns",
                                        [UNIT_TIME] = "time",
                                        [UNIT_BYTES] = "bytes",
                                        [UNIT_ADDRESS] = "address",
                                        [UNIT_FLAG] = "flag",
                                        [UNIT_REAL] = "real",
                                        [UNIT_SHARE] = "share",
                                        [UNIT_TEXT] = "text",
                                        [UNIT_BYTES_PER_S] = "bytes_per_s",
                                        [UNIT_FLOPS_PER_S] = "flops_per_s"};
    const char *unit = (size_t)column->unit < COUNT_OF(units) ? units[column->unit] : NULL;
    fprintf(file, "{\"unit\":\"%s\",\"extra\":%s", unit ? unit : "real",
            column->flags & COLUMN_DATA_ONLY ? "true" : "false");
    json_put_member(file, "key", column->key);
    json_put_member(file, "title", column->title);
    json_put_member(file, "group", column->group);
    fputc('}', file);
}

static void put_table(FILE *file, struct kept *kept, bool cut)
{
    const struct table *table = kept->table;
    fprintf(file, "{\"offset\":%" PRId64 ",\"screen_rows\":%zu,\"total\":", kept->options->offset,
            table->screen_rows);
    put_cell(file, UNIT_COUNT, &(struct cell){!cut, .integer = kept->seen});
    json_put_member(file, "key", table->key);
    json_put_member(file, "title", table->title);
    fputs(",\"columns\":[", file);
    for (size_t i = 0; i < table->column_count; i++) {
        fputs(i ? "," : "", file);
        put_column(file, &table->columns[i]);
    }
    fputs("],\"rows\":[", file);
    thin_out(kept, stretch_end(kept));
    size_t first = kept->sort == NO_COLUMN ? 0 : (size_t)kept->options->offset;
    for (size_t row = first; row < kept->rows.count; row++) {
        for (size_t i = 0; i < table->column_count; i++) {
            fputs(i ? "," : row > first ? ",[" : "[", file);
            put_cell(file, table->columns[i].unit, &kept->rows.at[row].cells[i]);
        }
        fputc(']', file);
    }
    fputs("]}", file);
}

static void put_report(FILE *file, struct excerpt *excerpt)
{
    const struct report *report = excerpt->report;
    int written = 0;
    fputs("{\"tables\":[", file);
    vec_each (table, &report->tables) {
        struct kept *kept = take_rows(excerpt, *table);
        if (kept) {
            fputs(written++ ? "," : "", file);
            put_table(file, kept, *table == excerpt->cut);
        }
    }
    fputs("],\"notes\":[", file);
    vec_each (note, &report->notes) {
        fprintf(file, "%s{\"level\":\"%s\"", note == report->notes.at ? "" : ",",
                note->level == NOTE_WARNING ? "warning" : "info");
        json_put_member(file, "text", note->text);
        fputc('}', file);
    }
    fputs("],\"headlines\":[", file);
    vec_each (headline, &report->headlines) {
        fputs(headline == report->headlines.at ? "" : ",", file);
        json_put_text(file, *headline);
    }
    fputs("]}", file);
}

void excerpt_end(struct excerpt *excerpt, FILE *file)
{
    if (file)
        put_report(file, excerpt);
    vec_each (kept, &excerpt->tables) {
        thin_out(kept, 0);
        vec_free(&kept->rows);
        pool_free(&kept->texts);
    }
    vec_free(&excerpt->tables);
    report_free(excerpt->report);
    free(excerpt);
}
