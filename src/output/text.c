/* Tables as aligned text. A streamed table takes its columns from its first rows. */
#include "output/lookalikes.h"
#include "output/printer.h"
#include "output/screen.h"
#include "table/units.h"

#include <string.h>

#define GAP 2
#define TEXT_WANTED 40 /* Optional columns give way before text is cut to less than this, */
#define TEXT_LEAST 12  /* and lines overflow before it is cut to less than this. */
#define PROSE_WIDTH 110

#define DIM "\033[2m"
#define YELLOW "\033[33m"

static void style(const struct output *output, const char *code)
{
    if (screen_has_styles(output->file))
        fputs_unlocked(code, output->file);
}

static void begin_block(struct output *output)
{
    if (output->blocks++)
        putc_unlocked('\n', output->file);
}

static void put_prose(const struct output *output, const char *text, size_t indent)
{
    size_t width = output->options.width;
    screen_put_wrapped(output->file, text, indent,
                       width > PROSE_WIDTH && width != SCREEN_UNLIMITED ? PROSE_WIDTH : width);
}

static void begin(struct output *output)
{
    if (!output->options.width)
        output->options.width = screen_width(output->file);
    vec_each (line, &output->report->headlines) {
        style(output, SCREEN_BOLD);
        put_prose(output, *line, 0);
        style(output, SCREEN_PLAIN);
        output->blocks = 1;
    }
}

static void choose_rows(struct output *output, const struct table *table)
{
    bool all = output->options.all_rows;
    size_t limit = table->screen_rows && !all ? table->screen_rows : SIZE_MAX;
    output->rows.count = 0;
    for (size_t row = 0; row < table_rows(table) && output->rows_shown + output->rows.count < limit; row++)
        if (all || row >= table->minor.count || !table->minor.at[row])
            vec_push(&output->rows, row);
}

static const char *heading(const struct column *column)
{
    return column->title ? column->title : column->key;
}

static const char *cell_text(const struct column *column, const struct cell *cell, struct shown *shown)
{
    if (cell->known && column->unit == UNIT_TEXT)
        return cell->text;
    *shown = units_show(column->unit, cell);
    return shown->text;
}

static size_t natural_width(const struct output *output, const struct table *table, size_t number)
{
    const struct column *column = &table->columns[number];
    if (column->flags & COLUMN_DATA_ONLY)
        return 0;
    int64_t width = max64((int64_t)screen_measure(heading(column)), 1);
    bool wanted = !(column->flags & COLUMN_OPTIONAL);
    vec_each (row, &output->rows) {
        const struct cell *cell = table_cell(table, *row, number);
        width = max64(width, (int64_t)screen_measure(cell_text(column, cell, &(struct shown){0})));
        wanted |= cell->known;
    }
    return wanted ? (size_t)width : 0;
}

/* The width of a line, were no text wider than `cap`. */
static size_t line_width(const struct output *output, const struct table *table, size_t cap)
{
    size_t total = 0;
    for (size_t i = 0; i < table->column_count; i++) {
        size_t width = output->widths.at[i];
        if (width)
            total += (total ? GAP : 0) + (table->columns[i].unit == UNIT_TEXT && width > cap ? cap : width);
    }
    return total;
}

static void fit_text(struct output *output, const struct table *table)
{
    size_t least = TEXT_LEAST, most = SCREEN_UNLIMITED;
    while (least < most) {
        size_t cap = (least + most + 1) / 2;
        if (line_width(output, table, cap) <= output->options.width)
            least = cap;
        else
            most = cap - 1;
    }
    output->text_cap = least;
}

static size_t column_width(const struct output *output, const struct table *table, size_t number)
{
    size_t width = output->widths.at[number];
    return table->columns[number].unit == UNIT_TEXT && width > output->text_cap ? output->text_cap : width;
}

/* The headings if `cells` is NULL. */
static void put_row(const struct output *output, const struct table *table, const struct cell *cells,
                    struct lookalikes *lookalikes)
{
    size_t owed = 0;
    for (size_t i = 0; i < table->column_count; i++) {
        const struct column *column = &table->columns[i];
        size_t width = column_width(output, table, i);
        struct shown shown;
        if (!width)
            continue;
        const char *text = cells ? cell_text(column, &cells[i], &shown) : heading(column);
        if (column->unit != UNIT_TEXT) {
            owed += width - screen_measure(text);
            width = screen_measure(text);
        } else if (cells) {
            text = lookalikes_cut(lookalikes, text, width);
        }
        if (*text) {
            screen_pad(output->file, owed);
            owed = 0;
        }
        owed += width - screen_put(output->file, text, width) + GAP;
    }
    putc_unlocked('\n', output->file);
}

static void begin_table(struct output *output, const struct table *table)
{
    output->rows_shown = output->widths.count = 0;
    choose_rows(output, table);
    for (size_t i = 0; i < table->column_count; i++)
        vec_push(&output->widths, output->rows.count ? natural_width(output, table, i) : 0);
    for (size_t i = table->column_count; i-- > 0;)
        if (table->columns[i].flags & COLUMN_OPTIONAL &&
            line_width(output, table, TEXT_WANTED) > output->options.width)
            output->widths.at[i] = 0;
    if (!line_width(output, table, TEXT_LEAST))
        return;
    fit_text(output, table);
    begin_block(output);
    if (!table->untitled && table->title && *table->title) {
        style(output, SCREEN_BOLD);
        put_prose(output, table->title, 0);
        style(output, SCREEN_PLAIN);
    }
    style(output, table->untitled ? SCREEN_BOLD : DIM);
    put_row(output, table, NULL, NULL);
    style(output, SCREEN_PLAIN);
}

static void put_rows(struct output *output, const struct table *table)
{
    if (!line_width(output, table, TEXT_LEAST))
        return;
    choose_rows(output, table);
    for (size_t i = 0; table->rows_drained && i < table->column_count; i++)
        if (output->widths.at[i])
            output->widths.at[i] =
                (size_t)max64((int64_t)output->widths.at[i], (int64_t)natural_width(output, table, i));
    fit_text(output, table);
    struct lookalikes lookalikes = {0};
    for (size_t i = 0; i < table->column_count; i++)
        if (column_width(output, table, i) < output->widths.at[i])
            vec_each (row, &output->rows)
                if (table_cell(table, *row, i)->known)
                    lookalikes_add(&lookalikes, table_cell(table, *row, i)->text, output->text_cap);
    vec_each (row, &output->rows)
        put_row(output, table, table_cell(table, *row, 0), &lookalikes);
    output->rows_shown += output->rows.count;
    lookalikes_free(&lookalikes);
}

static void end_table(struct output *output, const struct table *table)
{
    size_t rest = table->rows_drained + table_rows(table) - output->rows_shown;
    if (!rest || !line_width(output, table, TEXT_LEAST))
        return;
    style(output, DIM);
    fprintf(output->file, "... and %s more: %s shows them\n", units_count((int64_t)rest).text,
            output->options.follows_run ? "warpspy report --all" : "--all");
    style(output, SCREEN_PLAIN);
}

static void end(struct output *output)
{
    static const char warning[] = "Warning: ";
    if (output->report->notes.count)
        begin_block(output);
    vec_each (note, &output->report->notes) {
        if (note->level == NOTE_WARNING) {
            style(output, YELLOW);
            fputs_unlocked(warning, output->file);
            style(output, SCREEN_PLAIN);
        }
        put_prose(output, note->text, note->level == NOTE_WARNING ? strlen(warning) : 0);
    }
}

const struct printer text_printer = {begin, begin_table, put_rows, end_table, end};
