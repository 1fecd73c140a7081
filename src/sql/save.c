#include "sql/sql.h"
#include "sql/views.h"

/* The file is new and is thrown away on failure, so it needs no journal. */
bool sql_save(const struct profile *profile, const char *path, struct error *err)
{
    struct connection connection;
    bool saved =
        connection_open(&connection, profile, 0, err) &&
        connection_run(&connection,
                       sqlite3_mprintf("COMMIT; ATTACH '%s%q' AS saved; PRAGMA saved.journal_mode = OFF;"
                                       "PRAGMA saved.synchronous = OFF; BEGIN",
                                       *path == '/' ? "" : "./", path),
                       err);
    for (enum row_kind kind = ROW_STRING + 1; saved && kind < ROW_KIND_COUNT; kind++)
        saved = !schema_is_shown(kind) ||
                connection_run(&connection,
                               sqlite3_mprintf("CREATE TABLE saved.\"%w\" AS SELECT * FROM main.\"%w\"",
                                               row_schemas[kind].name, row_schemas[kind].name),
                               err);
    saved = saved && views_load(&connection, &view_summary, "saved", NULL, err) &&
            views_load(&connection, &view_memory, "saved", NULL, err) &&
            connection_run(&connection, sqlite3_mprintf("COMMIT"), err);
    connection_close(&connection);
    return saved;
}
