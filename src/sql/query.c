#include "base/text.h"
#include "sql/result.h"
#include "sql/sql.h"
#include "sql/views.h"

#define NO_TABLE "no such table: "
#define NO_COLUMN "no such column: "
#define MOST_QUERY_BYTES (1 << 20)
/* SQLite cannot stop inside a function, so under a time limit no value may be large enough to take long. */
#define MOST_VALUE_BYTES_WHEN_TIMED (1 << 19)

struct query {
    struct connection connection;
    const char *text;
    struct report *report;
    struct idmap views_loaded;
    sqlite3_stmt *statement;
};

static int authorise(void *context, int action, const char *a, const char *b, const char *c, const char *d)
{
    (void)context, (void)a, (void)b, (void)c, (void)d;
    return action == SQLITE_PRAGMA || action == SQLITE_ATTACH || action == SQLITE_DETACH ? SQLITE_DENY
                                                                                         : SQLITE_OK;
}

static int prepare(struct query *query, const char *text, sqlite3_stmt **statement, const char **rest)
{
    sqlite3_set_authorizer(query->connection.db, authorise, NULL);
    return sqlite3_prepare_v2(query->connection.db, text, -1, statement, rest);
}

static bool only_reads(struct query *query, const char *rest, struct error *err)
{
    sqlite3_stmt *next = NULL;
    if (!query->statement)
        return error_set(err, "the query is empty; try SELECT short_name, count(*) FROM kernel GROUP BY 1");
    if (!sqlite3_stmt_readonly(query->statement) || !sqlite3_column_count(query->statement))
        return error_set(err, "a profile is read-only: only SELECT can be run");
    bool alone = prepare(query, rest, &next, NULL) == SQLITE_OK && !next;
    sqlite3_finalize(next);
    return alone || error_set(err, "only one statement can be run at a time");
}

/* Adds the nearest of the names that `listing` selects. */
static bool suggest(struct query *query, const char *typed, const char *listing, struct error *err)
{
    sqlite3_stmt *names;
    struct suggestion near = {.typed = typed};
    char *best = NULL;
    sqlite3_set_authorizer(query->connection.db, NULL, NULL);
    sqlite3_prepare_v2(query->connection.db, listing, -1, &names, NULL);
    while (sqlite3_step(names) == SQLITE_ROW) {
        const char *name = (const char *)sqlite3_column_text(names, 0);
        text_suggest(&near, name);
        if (near.best == name) {
            free(best);
            near.best = best = must_strdup(name);
        }
    }
    sqlite3_finalize(names);
    if (best && near.distance)
        error_set(err, "%s; did you mean %s?", err->text, best);
    else
        error_set(err, "%s; `warpspy sql --tables` lists them", err->text);
    free(best);
    return false;
}

#define TABLE_NAMES "SELECT name FROM sqlite_master UNION ALL SELECT name FROM sqlite_temp_master"

/* True if a view has been loaded that may have the table which `err` says is missing. */
static bool make_good(struct query *query, struct error *err)
{
    struct error original = *err;
    if (text_starts(original.text, NO_COLUMN)) {
        const char *dot = strrchr(original.text, '.');
        return suggest(query, dot ? dot + 1 : original.text + strlen(NO_COLUMN),
                       "SELECT c.name FROM (" TABLE_NAMES ") t, pragma_table_info(t.name) c", err);
    }
    if (!text_starts(original.text, NO_TABLE))
        return false;
    const char *name = original.text + strlen(NO_TABLE);
    for (int64_t i = 0; all_views[i]; i++) {
        if (views_may_have(all_views[i], name) && idmap_get(&query->views_loaded, i) == UNKNOWN) {
            idmap_put(&query->views_loaded, i, true);
            return views_load(&query->connection, all_views[i], "temp", query->report, err);
        }
    }
    return suggest(query, name, TABLE_NAMES, err);
}

static bool compile(struct query *query, struct error *err)
{
    const char *rest;
    for (int status; (status = prepare(query, query->text, &query->statement, &rest)) != SQLITE_OK;) {
        if (status == SQLITE_AUTH || strstr(sqlite3_errmsg(query->connection.db), "may not be modified"))
            return error_set(err, "a profile is read-only: only SELECT can be run");
        connection_failed(&query->connection, err);
        if (!make_good(query, err))
            return false;
    }
    return only_reads(query, rest, err);
}

static bool has_several_loops(struct query *query)
{
    char *text = must_asprintf("EXPLAIN QUERY PLAN %s", query->text);
    sqlite3_stmt *plan;
    int loops = 0;
    for (prepare(query, text, &plan, NULL); sqlite3_step(plan) == SQLITE_ROW;) {
        const char *step = (const char *)sqlite3_column_text(plan, 3);
        loops += text_starts(step, "SCAN") || text_starts(step, "SEARCH");
    }
    sqlite3_finalize(plan);
    free(text);
    return loops > 1;
}

/* An index on a column with one bound saves little, and lures SQLite from better plans. */
static uint64_t worth_an_index(struct table_use use)
{
    return use.equated | (use.bounded_below & use.bounded_above);
}

/* A temporary table hides the virtual one of its name. */
static bool copy_table(struct connection *connection, enum row_kind kind, struct table_use use,
                       struct error *err)
{
    const char *name = row_schemas[kind].name;
    struct sql_columns columns;
    sql_columns_list(&columns, kind);
    sqlite3_str *text = sqlite3_str_new(NULL);
    sqlite3_str_appendf(text, "CREATE TABLE temp.\"%w\" AS SELECT ", name);
    for (size_t i = 0; i < columns.count; i++)
        sqlite3_str_appendf(text, use.read >> i & 1 ? "%s\"%w\"" : "%sNULL AS \"%w\"", i ? ", " : "",
                            columns.at[i].name);
    sqlite3_str_appendf(text, " FROM main.\"%w\";", name);
    for (size_t i = 0; i < columns.count; i++)
        if (worth_an_index(use) >> i & 1)
            sqlite3_str_appendf(text, "CREATE INDEX temp.\"by %w %d\" ON \"%w\"(\"%w\");", name, (int)i, name,
                                columns.at[i].name);
    sqlite3_str_appendf(text, "ANALYZE temp.\"%w\"", name);
    return connection_run(connection, sqlite3_str_finish(text), err);
}

/* A virtual table can only be read from start to end, which in a join would happen once for every row. */
static bool speed_up_joins(struct query *query, struct error *err)
{
    if (!has_several_loops(query))
        return true;
    sqlite3_finalize(query->statement);
    query->statement = NULL;
    for (enum row_kind kind = ROW_STRING + 1; kind < ROW_KIND_COUNT; kind++)
        if (worth_an_index(query->connection.uses[kind]) &&
            !copy_table(&query->connection, kind, query->connection.uses[kind], err))
            return false;
    return compile(query, err);
}

/* A sum of the times that rows have would pass for the whole. */
static void warn_of_samples(const struct connection *connection, struct report *report)
{
    bool reads_times = false;
    for (enum row_kind kind = 0; connection->profile->sampled && kind < ROW_KIND_COUNT; kind++) {
        struct sql_columns columns = {0};
        if (KIND_BIT(kind) & WORK_KINDS)
            sql_columns_list(&columns, kind);
        for (size_t i = 0; i < columns.count; i++)
            reads_times |=
                connection->uses[kind].read >> i & 1 &&
                (text_equals(columns.at[i].name, "end") || text_equals(columns.at[i].name, "duration_ns") ||
                 text_equals(columns.at[i].name, "gpu_ns"));
    }
    if (reads_times)
        report_note(
            report, NOTE_WARNING,
            "Only a sample of this profile's GPU work has times. For totals, sum estimate_ns, or read "
            "summary_kernels, which has their errors.");
}

bool sql_query(const struct profile *profile, const char *text, struct sql_limits limits,
               struct report *report, struct error *err)
{
    if (strlen(text) > MOST_QUERY_BYTES)
        return error_set(err, "the query is longer than %d bytes", MOST_QUERY_BYTES);
    struct query query = {.text = text, .report = report};
    bool done = connection_open(&query.connection, profile, limits.time_ns, err) && compile(&query, err) &&
                speed_up_joins(&query, err);
    if (done && limits.time_ns)
        sqlite3_limit(query.connection.db, SQLITE_LIMIT_LENGTH, MOST_VALUE_BYTES_WHEN_TIMED);
    done = done && result_add(&query.connection, query.statement, limits.rows, report, err);
    if (done)
        warn_of_samples(&query.connection, report);
    sqlite3_finalize(query.statement);
    connection_close(&query.connection);
    idmap_free(&query.views_loaded);
    return done;
}
