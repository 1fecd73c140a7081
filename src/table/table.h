/* The one table type. Analyses fill tables; the terminal, CSV, JSON, SQL and the page draw them. */
#pragma once

#include "base/pool.h"

#include <string.h>

enum unit {
    /* Integers. */
    UNIT_ID, /* Names something; shown as it is. */
    UNIT_COUNT,
    UNIT_NS,   /* A duration. */
    UNIT_TIME, /* Nanoseconds since the profile began. */
    UNIT_BYTES,
    UNIT_ADDRESS,
    UNIT_FLAG, /* 0 or 1. */
    /* Reals. */
    UNIT_REAL,
    UNIT_SHARE, /* 1.0 is the whole. */
    UNIT_BYTES_PER_S,
    UNIT_FLOPS_PER_S,
    /* Text, raw as the profile has it: each output format escapes it. */
    UNIT_TEXT,
};

enum cell_type { CELL_INT, CELL_REAL, CELL_TEXT };

enum column_flag {
    COLUMN_DATA_ONLY = 1,   /* In CSV, JSON and SQL, but not on the terminal. */
    COLUMN_SCREEN_ONLY = 2, /* The opposite. */
    COLUMN_OPTIONAL = 4,    /* A terminal leaves it out when it is narrow, or when no value is known. */
};

struct column {
    const char *key;   /* In JSON, CSV and SQL. Scripts rely on it. */
    const char *title; /* On the terminal and the page. */
    enum unit unit;
    unsigned flags;
    const char *group; /* If set, JSON nests the key in an object of this name. */
};

struct cell {
    bool known;
    union {
        int64_t integer;
        double real;
        const char *text;
    };
};

struct report;

struct table {
    const char *key, *title;
    struct column *columns;
    size_t column_count;
    VEC(struct cell) cells; /* Row by row. */
    size_t rows_drained;    /* Rows already handed to the report's drain and forgotten. */
    size_t screen_rows;     /* The terminal shows this many rows and counts the rest; 0 for all. */
    VEC(bool) minor;        /* By row, as far as the last such: see table_next_is_minor. */
    bool untitled;          /* The terminal leaves out the title, because the headings say it. */
    struct report *report;
    struct pool labels, texts; /* Own the text of the columns, and of the cells. */
};

enum note_level { NOTE_INFO, NOTE_WARNING };

struct note {
    enum note_level level;
    char *text;
};

/* What one view or query returns. Zero-initialise it. */
struct report {
    VEC(struct table *) tables;
    VEC(struct note) notes;
    VEC(char *) headlines; /* Owned lines that a screen shows above the tables, whose figures they repeat. */
    /* If set, a table that reaches TABLE_DRAIN_ROWS is handed over and emptied, so that any length streams
     * in flat memory. Fill tables one after another. Returning false sets `stopped`. */
    bool (*drain)(struct report *report, const struct table *table);
    void *drain_context;
    const char *only; /* If set, the rows of tables with another key are not shown, and need not be made. */
    bool has_several; /* More tables follow the first, which matters to CSV if that one is long. */
    bool stopped;     /* Nobody wants more rows: a long view should end early. */
};

#define TABLE_DRAIN_ROWS 4096

/* Copies all that it is given. The report owns the table. */
struct table *report_add_table(struct report *report, const char *key, const char *title,
                               const struct column *columns, size_t column_count);
/* NULL when there is none. */
struct table *report_find_table(const struct report *report, const char *key);
void report_note(struct report *report, enum note_level level, const char *format, ...) PRINTF_LIKE(3);
void report_free(struct report *report);

static inline bool report_wants(const struct report *report, const char *key)
{
    return !report->only || strcmp(report->only, key) == 0;
}

/* Each appends the next cell, left to right and row after row. UNKNOWN, NaN and NULL give an unknown cell. */
void table_int(struct table *table, int64_t value);
void table_real(struct table *table, double value);
void table_text(struct table *table, const char *text);
/* For an integer that may really be -1, such as a difference. */
void table_signed(struct table *table, int64_t value);
void table_unknown(struct table *table);

/* The terminal counts the next row among the rest, as it does those after `screen_rows`. */
void table_next_is_minor(struct table *table);

enum cell_type table_cell_type(enum unit unit);

static inline size_t table_rows(const struct table *table)
{
    return table->cells.count / table->column_count;
}

static inline bool table_is_empty(const struct table *table)
{
    return !table->cells.count && !table->rows_drained;
}

static inline const struct cell *table_cell(const struct table *table, size_t row, size_t column)
{
    return &table->cells.at[row * table->column_count + column];
}
