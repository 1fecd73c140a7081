/* The columns that SQL shows for a kind of row: the stored ones, made readable, and a few derived ones. */
#pragma once

#include "profile/utf8_names.h"
#include "table/table.h"

#include <sqlite3.h>

struct sql_column;

struct sql_row {
    struct utf8_names *names;
    const struct process *process; /* NULL for a frame. */
    const int64_t *values;
};

struct sql_column {
    const char *name, *meaning;
    enum cell_type type;
    void (*give)(sqlite3_context *result, const struct sql_column *column, const struct sql_row *row);
    uint64_t reads; /* COLUMN_BITs. */
    size_t index;   /* Of the stored column that it shows. */
    enum row_kind kind;
    enum name_form form;
};

struct sql_columns {
    struct sql_column at[ROW_MAX_COLUMNS + 16];
    size_t count;
};

void sql_columns_list(struct sql_columns *columns, enum row_kind kind);
const char *sql_type_name(enum cell_type type);
