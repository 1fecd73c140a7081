/* The virtual tables. A cursor holds one chunk's rows at a time, and decodes only the columns in use. */
#include "profile/filter.h"
#include "profile/scan.h"
#include "sql/connection.h"

struct row_table {
    sqlite3_vtab base;
    struct connection *connection;
    enum row_kind kind;
    struct sql_columns columns;
};

struct row_cursor {
    sqlite3_vtab_cursor base;
    const struct row_table *table;
    uint64_t reads;
    size_t next_process, next_chunk;
    VEC(int64_t) values;
    struct sql_row row; /* `values` is NULL at the end. */
    int64_t number;
};

static int on_connect(sqlite3 *db, void *connection, int argc, const char *const *argv, sqlite3_vtab **made,
                      char **why)
{
    (void)argc, (void)why;
    struct row_table *table = must_calloc(1, sizeof *table);
    table->connection = connection;
    table->kind = (enum row_kind)strtol(argv[3], NULL, 10);
    sql_columns_list(&table->columns, table->kind);
    sqlite3_str *text = sqlite3_str_new(db);
    for (size_t i = 0; i < table->columns.count; i++)
        sqlite3_str_appendf(text, "%s\"%w\" %s", i ? ", " : "CREATE TABLE x(", table->columns.at[i].name,
                            sql_type_name(table->columns.at[i].type));
    sqlite3_str_appendall(text, ")");
    int status = sqlite3_declare_vtab(db, sqlite3_str_value(text));
    sqlite3_free(sqlite3_str_finish(text));
    if (status == SQLITE_OK)
        *made = &table->base;
    else
        free(table);
    return status;
}

static int on_disconnect(sqlite3_vtab *table)
{
    free(table);
    return SQLITE_OK;
}

static int on_plan(sqlite3_vtab *base, sqlite3_index_info *plan)
{
    const struct row_table *table = (const void *)base;
    struct table_use *use = &table->connection->uses[table->kind];
    uint64_t reads = 1; /* A scan takes 0 to mean all. */
    for (size_t i = 0; i < table->columns.count; i++)
        reads |= plan->colUsed >> i & 1 ? table->columns.at[i].reads : 0;
    use->read |= plan->colUsed;
    for (const struct sqlite3_index_constraint *test = plan->aConstraint;
         test < plan->aConstraint + plan->nConstraint; test++) {
        uint64_t bit = test->iColumn < 0 ? 0 : UINT64_C(1) << test->iColumn;
        if (test->op == SQLITE_INDEX_CONSTRAINT_EQ || test->op == SQLITE_INDEX_CONSTRAINT_IS)
            use->equated |= bit;
        else if (test->op == SQLITE_INDEX_CONSTRAINT_GT || test->op == SQLITE_INDEX_CONSTRAINT_GE)
            use->bounded_below |= bit;
        else if (test->op == SQLITE_INDEX_CONSTRAINT_LT || test->op == SQLITE_INDEX_CONSTRAINT_LE)
            use->bounded_above |= bit;
    }
    plan->estimatedRows = 1;
    vec_each (process, &table->connection->profile->processes)
        plan->estimatedRows += (*process)->rows[table->kind];
    plan->estimatedCost = (double)plan->estimatedRows;
    plan->idxStr = sqlite3_mprintf("%llx", (unsigned long long)reads);
    plan->needToFreeIdxStr = true;
    return plan->idxStr ? SQLITE_OK : SQLITE_NOMEM;
}

static int on_open(sqlite3_vtab *table, sqlite3_vtab_cursor **made)
{
    struct row_cursor *cursor = must_calloc(1, sizeof *cursor);
    cursor->table = (const void *)table;
    cursor->row.names = &cursor->table->connection->names;
    *made = &cursor->base;
    return SQLITE_OK;
}

static int on_close(sqlite3_vtab_cursor *base)
{
    struct row_cursor *cursor = (void *)base;
    vec_free(&cursor->values);
    free(cursor);
    return SQLITE_OK;
}

static bool keep_rows(void *context, const struct batch *batch)
{
    struct row_cursor *cursor = context;
    size_t words = batch->count * row_schemas[batch->kind].field_count;
    vec_reserve(&cursor->values, cursor->values.count + words);
    memcpy(cursor->values.at + cursor->values.count, batch->rows, words * sizeof(int64_t));
    cursor->values.count += words;
    return true;
}

/* False when the process has no more. Filters narrow events; what describes the process stays whole. */
static bool read_chunk(struct row_cursor *cursor, const struct profile *profile,
                       const struct process *process)
{
    enum row_kind kind = cursor->table->kind;
    size_t count = process_chunk_count(process), chunk = cursor->next_chunk;
    if (kind == ROW_PROCESS || kind == ROW_ENDING) {
        const void *merged = kind == ROW_PROCESS ? (const void *)&process->info : &process->ending;
        keep_rows(cursor, &(struct batch){process, kind, merged, 1});
        return false;
    }
    /* The last chunk is always scanned: unfinished kernels come with it. */
    while (chunk + 1 < count && process_chunk(process, chunk)->kind != kind)
        chunk++;
    struct scan scan = {.kinds = KIND_BIT(kind),
                        .first_chunk = chunk,
                        .end_chunk = chunk + 1,
                        .unfiltered = kind < ROW_API,
                        .visit = keep_rows,
                        .context = cursor};
    scan.columns[kind] = cursor->reads;
    scan_process(profile, process, &scan);
    cursor->next_chunk = chunk + 1;
    return cursor->next_chunk < count;
}

static void refill(struct row_cursor *cursor)
{
    const struct profile *profile = cursor->table->connection->profile;
    cursor->values.count = 0;
    if (cursor->table->kind == ROW_FRAME && !cursor->next_chunk++)
        keep_rows(cursor,
                  &(struct batch){NULL, ROW_FRAME, profile->frames.at + 1, profile->frames.count - 1});
    while (cursor->table->kind != ROW_FRAME && !cursor->values.count &&
           cursor->next_process < profile->processes.count) {
        const struct process *process = cursor->row.process = profile->processes.at[cursor->next_process];
        if (!filter_keeps_process(filter_of(profile), process) || !read_chunk(cursor, profile, process)) {
            cursor->next_process++;
            cursor->next_chunk = 0;
        }
    }
    cursor->row.values = cursor->values.count ? cursor->values.at : NULL;
}

static int on_start(sqlite3_vtab_cursor *base, int plan_number, const char *plan, int argc,
                    sqlite3_value **argv)
{
    (void)plan_number, (void)argc, (void)argv;
    struct row_cursor *cursor = (void *)base;
    cursor->reads = strtoull(plan, NULL, 16);
    cursor->next_process = cursor->next_chunk = 0;
    cursor->number = 1;
    refill(cursor);
    return SQLITE_OK;
}

static int on_next(sqlite3_vtab_cursor *base)
{
    struct row_cursor *cursor = (void *)base;
    cursor->number++;
    cursor->row.values += row_schemas[cursor->table->kind].field_count;
    if (cursor->row.values == cursor->values.at + cursor->values.count)
        refill(cursor);
    return SQLITE_OK;
}

static int on_end_test(sqlite3_vtab_cursor *base)
{
    return !((const struct row_cursor *)(void *)base)->row.values;
}

static int on_column(sqlite3_vtab_cursor *base, sqlite3_context *result, int index)
{
    const struct row_cursor *cursor = (void *)base;
    const struct sql_column *column = &cursor->table->columns.at[index];
    column->give(result, column, &cursor->row);
    return SQLITE_OK;
}

static int on_rowid(sqlite3_vtab_cursor *base, sqlite3_int64 *rowid)
{
    *rowid = ((const struct row_cursor *)(void *)base)->number;
    return SQLITE_OK;
}

bool connection_add_row_tables(struct connection *connection, struct error *err)
{
    static const sqlite3_module module = {.xCreate = on_connect,
                                          .xConnect = on_connect,
                                          .xBestIndex = on_plan,
                                          .xDisconnect = on_disconnect,
                                          .xDestroy = on_disconnect,
                                          .xOpen = on_open,
                                          .xClose = on_close,
                                          .xFilter = on_start,
                                          .xNext = on_next,
                                          .xEof = on_end_test,
                                          .xColumn = on_column,
                                          .xRowid = on_rowid};
    bool added = sqlite3_create_module(connection->db, "recorded", &module, connection) == SQLITE_OK ||
                 connection_failed(connection, err);
    for (enum row_kind kind = ROW_STRING + 1; added && kind < ROW_KIND_COUNT; kind++)
        added = !schema_is_shown(kind) ||
                connection_run(connection,
                               sqlite3_mprintf("CREATE VIRTUAL TABLE \"%w\" USING recorded(%d)",
                                               row_schemas[kind].name, kind),
                               err);
    return added;
}
