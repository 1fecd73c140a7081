#include "profile/lifetime.h"
#include "sql/sql.h"
#include "sql/views.h"

static void add_column(struct table *list, const char *table, const char *name, enum cell_type type,
                       const char *meaning)
{
    table_text(list, table);
    table_text(list, name);
    table_text(list, sql_type_name(type));
    table_text(list, meaning);
}

/* An enum's meaning is followed by its values. */
static void describe_rows(struct table *list, enum row_kind kind)
{
    struct sql_columns columns;
    sql_columns_list(&columns, kind);
    for (const struct sql_column *column = columns.at; column < columns.at + columns.count; column++) {
        const struct field *field = &row_schemas[kind].fields[column->index];
        struct error meaning;
        error_set(&meaning, "%s", column->meaning);
        for (size_t i = 0; field->name == column->name && i < field->label_count; i++)
            error_set(&meaning, "%s%s %s", meaning.text, i ? "," : ":", field->labels[i]);
        add_column(list, row_schemas[kind].name, column->name, column->type, meaning.text);
    }
}

static bool want_no_rows(struct report *report, const struct table *table)
{
    (void)report, (void)table;
    return false;
}

static void describe_view(struct table *list, const struct profile *profile, const struct view *view)
{
    struct report report = {.drain = want_no_rows};
    struct error ignored;
    view->build(profile, &report, &ignored);
    vec_each (entry, &report.tables) {
        const struct table *table = *entry;
        char *name = views_table_name(view, table);
        for (const struct column *column = table->columns; column < table->columns + table->column_count;
             column++)
            if (!(column->flags & COLUMN_SCREEN_ONLY))
                add_column(list, name, column->key, table_cell_type(column->unit), column->title);
        free(name);
    }
    report_free(&report);
}

void sql_describe(const struct profile *profile, struct report *report)
{
    static const struct column columns[] = {{"table", "Table", UNIT_TEXT},
                                            {"column", "Column", UNIT_TEXT},
                                            {"type", "Type", UNIT_TEXT},
                                            {"meaning", "Meaning", UNIT_TEXT}};
    struct table *list = report_add_table(report, "columns", NULL, columns, COUNT_OF(columns));
    const struct profile *empty = profile ? NULL : profile_new();
    for (enum row_kind kind = ROW_STRING + 1; kind < ROW_KIND_COUNT; kind++)
        if (schema_is_shown(kind))
            describe_rows(list, kind);
    for (const struct view *const *view = all_views; *view; view++)
        describe_view(list, profile ? profile : empty, *view);
    profile_free(empty);
}
