/* What output.c asks of each format. For this folder's own use. */
#pragma once

#include "output/options.h"
#include "table/table.h"

#include <stdio.h>

struct member {
    size_t column;
    char *prefix; /* All that stands between the previous value and this one. */
};

struct output {
    struct report *report;
    FILE *file;
    struct output_options options;
    const struct printer *printer;
    bool begun;
    size_t next_table;          /* The first of report->tables that is not finished. */
    size_t blocks;              /* Tables, and the like, that the printer has written so far. */
    bool names_table;           /* CSV: the current table has a first column with its key. */
    VEC(size_t) widths;         /* Text: of the current table's columns; 0 for one left out. */
    VEC(size_t) rows;           /* Text: which of the rows that the table holds now are shown. */
    size_t rows_shown;          /* Text: of the current table, so far. */
    size_t text_cap;            /* Text: wider text is cut. */
    VEC(struct member) members; /* JSON: the current table's columns, with those of a group together. */
};

/* Only `begin_table` and `rows` must be set. A table begins with its first rows in it, and ends with its
 * last. */
struct printer {
    void (*begin)(struct output *output);
    void (*begin_table)(struct output *output, const struct table *table);
    void (*rows)(struct output *output, const struct table *table);
    void (*end_table)(struct output *output, const struct table *table);
    void (*end)(struct output *output);
};

extern const struct printer text_printer, csv_printer, json_printer;

/* A known cell that is not text, in full, as CSV and JSON have it. */
void printer_number(FILE *file, enum unit unit, const struct cell *cell);
/* Whether the text is printable ASCII with none of the `special` characters, and so needs no escaping. */
bool printer_is_plain(const char *text, const char *special);
