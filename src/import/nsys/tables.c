#include "import/nsys/tables.h"

#include "import/database.h"
#include "profile/meter.h"

#define CHECK_EVERY 1024
#define PROCESS_SHIFT 24

enum column_use { AS_NUMBER, AS_TIME, AS_NOTHING };

static void fail(struct nsys *nsys)
{
    if (!nsys->assembly.failed)
        nsys->assembly.failed = !database_failed(nsys->db, nsys->assembly.err);
}

static sqlite3_stmt *prepare(struct nsys *nsys, sqlite3_str *text)
{
    sqlite3_stmt *statement = NULL;
    if (sqlite3_prepare_v2(nsys->db, sqlite3_str_value(text), -1, &statement, NULL) != SQLITE_OK)
        fail(nsys);
    sqlite3_free(sqlite3_str_finish(text));
    return statement;
}

static bool has_column(sqlite3 *db, const char *table, const char *column)
{
    return sqlite3_table_column_metadata(db, NULL, table, column, NULL, NULL, NULL, NULL, NULL) == SQLITE_OK;
}

static sqlite3_stmt *select_columns(struct nsys *nsys, const char *table, const char *columns,
                                    enum column_use *uses)
{
    sqlite3_str *text = sqlite3_str_new(nsys->db);
    char *list = must_strdup(columns), *rest = list;
    sqlite3_str_appendall(text, "SELECT ");
    for (const char *name; (name = strsep(&rest, " ")); uses++) {
        *uses = *name == '@' ? AS_TIME : *name == '$' ? AS_NOTHING : AS_NUMBER;
        name += *uses != AS_NUMBER;
        bool present = has_column(nsys->db, table, name);
        *uses = present ? *uses : AS_NOTHING;
        sqlite3_str_appendf(text, present ? "\"%w\"" : "NULL", name);
        sqlite3_str_appendall(text, rest ? ", " : " FROM ");
    }
    sqlite3_str_appendall(text, table);
    free(list);
    return prepare(nsys, text);
}

int64_t nsys_count(struct nsys *nsys, const char *table)
{
    if (nsys->assembly.failed || !database_has_table(nsys->db, table))
        return 0;
    sqlite3_str *text = sqlite3_str_new(nsys->db);
    sqlite3_str_appendf(text, "SELECT count(*) FROM %s", table);
    sqlite3_stmt *statement = prepare(nsys, text);
    int64_t count =
        statement && sqlite3_step(statement) == SQLITE_ROW ? sqlite3_column_int64(statement, 0) : 0;
    sqlite3_finalize(statement);
    return count;
}

/* Pages that had to be read, of those that there are. */
static void tell_progress(const struct nsys *nsys)
{
    int read, most;
    sqlite3_db_status(nsys->db, SQLITE_DBSTATUS_CACHE_MISS, &read, &most, false);
    meter_tell((size_t)min64(read, nsys->pages), (size_t)nsys->pages + 1);
}

void nsys_read(struct nsys *nsys, const char *table, const char *columns, nsys_visit_fn *visit,
               const void *context)
{
    enum column_use uses[NSYS_MOST_COLUMNS] = {0};
    if (nsys->assembly.failed || !database_has_table(nsys->db, table))
        return;
    struct nsys_row row = {select_columns(nsys, table, columns, uses), context};
    int count = sqlite3_column_count(row.statement), code = SQLITE_DONE;
    row_clear(&row.at);
    for (size_t seen = 1; !nsys->assembly.failed && (code = sqlite3_step(row.statement)) == SQLITE_ROW;
         seen++) {
        for (int i = 0; i < count; i++) {
            if (uses[i] == AS_NOTHING)
                continue;
            sqlite3_value *value = sqlite3_column_value(row.statement, i);
            row.at[i] = sqlite3_value_type(value) == SQLITE_NULL
                            ? UNKNOWN
                            : sqlite3_value_int64(value) + (uses[i] == AS_TIME ? ASSEMBLY_BIAS_NS : 0);
        }
        visit(nsys, &row);
        if (seen % CHECK_EVERY == 0 && assembly_is_sound(&nsys->assembly))
            tell_progress(nsys);
    }
    if (code != SQLITE_DONE)
        fail(nsys);
    sqlite3_finalize(row.statement);
}

const char *nsys_text(const struct nsys_row *row, int column)
{
    return (const char *)sqlite3_column_text(row->statement, column);
}

const char *nsys_string(struct nsys *nsys, int64_t id)
{
    if (id == UNKNOWN)
        return NULL;
    sqlite3_reset(nsys->string);
    sqlite3_bind_int64(nsys->string, 1, id);
    int code = sqlite3_step(nsys->string);
    if (code != SQLITE_ROW && code != SQLITE_DONE)
        fail(nsys);
    return code == SQLITE_ROW ? (const char *)sqlite3_column_text(nsys->string, 0) : NULL;
}

int64_t nsys_name(struct nsys *nsys, struct part *part, int64_t id)
{
    struct idmap *names = &nsys->names.at[part->number];
    int64_t name = idmap_get(names, id);
    if (name == UNKNOWN)
        idmap_put(names, id, name = builder_string(part->builder, nsys_string(nsys, id)));
    return name;
}

struct part *nsys_known_part(const struct nsys *nsys, int64_t global)
{
    int64_t number = idmap_get(&nsys->parts, global >> PROCESS_SHIFT);
    return number == UNKNOWN ? NULL : nsys->assembly.parts.at[number];
}

struct part *nsys_part(struct nsys *nsys, int64_t global)
{
    struct part *part = nsys_known_part(nsys, global);
    if (!part && (part = assembly_add_part(&nsys->assembly, nsys_thread(global >> PROCESS_SHIFT)))) {
        idmap_put(&nsys->parts, global >> PROCESS_SHIFT, (int64_t)part->number);
        vec_push(&nsys->names, (struct idmap){0});
    }
    return part;
}
