#include "table/table.h"

#include "base/text.h"

#include <math.h>
#include <stdarg.h>
#include <stdio.h>

static const char *keep(struct pool *pool, const char *text)
{
    if (!text)
        return NULL;
    size_t number = pool_add(pool, text, strlen(text));
    return pool->items.at[number].bytes;
}

struct table *report_add_table(struct report *report, const char *key, const char *title,
                               const struct column *columns, size_t column_count)
{
    struct table *table = must_calloc(1, sizeof *table);
    table->report = report;
    table->key = keep(&table->labels, key);
    table->title = keep(&table->labels, title);
    table->column_count = column_count;
    table->columns = must_calloc(column_count, sizeof *columns);
    for (size_t i = 0; i < column_count; i++) {
        table->columns[i] = columns[i];
        table->columns[i].key = keep(&table->labels, columns[i].key);
        table->columns[i].title = keep(&table->labels, columns[i].title);
        table->columns[i].group = keep(&table->labels, columns[i].group);
    }
    vec_push(&report->tables, table);
    return table;
}

struct table *report_find_table(const struct report *report, const char *key)
{
    vec_each (table, &report->tables)
        if (text_equals((*table)->key, key))
            return *table;
    return NULL;
}

void report_note(struct report *report, enum note_level level, const char *format, ...)
{
    char *text;
    va_list args;
    va_start(args, format);
    int length = vasprintf(&text, format, args);
    va_end(args);
    if (length < 0)
        out_of_memory();
    vec_push(&report->notes, (struct note){level, text});
}

void report_free(struct report *report)
{
    vec_each (entry, &report->tables) {
        struct table *table = *entry;
        free(table->columns);
        vec_free(&table->cells);
        vec_free(&table->minor);
        pool_free(&table->labels);
        pool_free(&table->texts);
        free(table);
    }
    vec_each (note, &report->notes)
        free(note->text);
    vec_each (line, &report->headlines)
        free(*line);
    vec_free(&report->headlines);
    vec_free(&report->tables);
    vec_free(&report->notes);
}

static void append(struct table *table, struct cell cell)
{
    vec_push(&table->cells, cell);
    struct report *report = table->report;
    if (!report->drain || table->cells.count < TABLE_DRAIN_ROWS * table->column_count)
        return;
    if (!report->stopped && !report->drain(report, table))
        report->stopped = true;
    table->rows_drained += TABLE_DRAIN_ROWS;
    table->cells.count = table->minor.count = 0;
    pool_free(&table->texts);
}

void table_int(struct table *table, int64_t value)
{
    append(table, (struct cell){.known = value != UNKNOWN, .integer = value});
}

void table_signed(struct table *table, int64_t value)
{
    append(table, (struct cell){.known = true, .integer = value});
}

void table_real(struct table *table, double value)
{
    append(table, (struct cell){.known = isfinite(value), .real = value});
}

void table_text(struct table *table, const char *text)
{
    append(table, (struct cell){.known = text != NULL, .text = keep(&table->texts, text)});
}

void table_unknown(struct table *table)
{
    append(table, (struct cell){.known = false});
}

void table_next_is_minor(struct table *table)
{
    while (table->minor.count < table_rows(table))
        vec_push(&table->minor, false);
    vec_push(&table->minor, true);
}

enum cell_type table_cell_type(enum unit unit)
{
    return unit == UNIT_TEXT ? CELL_TEXT : unit >= UNIT_REAL ? CELL_REAL : CELL_INT;
}
