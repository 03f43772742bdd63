/* The catalog in one SQLite file. */
#include <sqlite3.h>

#include "base/field.h"
#include "base/text.h"
#include "catalog/migrate.h"
#include "catalog/pool.h"

#define BUSY_TIMEOUT_MS 10000 /* for another process, such as `brood backup` */

/* How the connections of a pool are opened. */
struct access {
    int flags;
    const char *setup;
};

static const struct access to_serve = {
    SQLITE_OPEN_READWRITE | SQLITE_OPEN_CREATE,
    "PRAGMA journal_mode = WAL; PRAGMA synchronous = FULL;"
    "PRAGMA foreign_keys = ON; PRAGMA wal_autocheckpoint = 250;"
    "PRAGMA journal_size_limit = 1048576",
};
static const struct access to_serve_aside = {
    SQLITE_OPEN_READWRITE | SQLITE_OPEN_CREATE,
    "PRAGMA journal_mode = WAL; PRAGMA synchronous = NORMAL; PRAGMA journal_size_limit = 4194304",
};
static const struct access to_inspect = {SQLITE_OPEN_READONLY, ""};
static const struct access to_edit_copy = {SQLITE_OPEN_READWRITE, "PRAGMA journal_mode = MEMORY"};

static bool check(sqlite3 *db, int status, struct error *err)
{
    if (status == SQLITE_OK || status == SQLITE_DONE)
        return true;
    const char *sqlstate = SQLSTATE_IO_ERROR;
    if (status == SQLITE_FULL)
        sqlstate = SQLSTATE_DISK_FULL;
    else if (status == SQLITE_CORRUPT || status == SQLITE_NOTADB)
        sqlstate = SQLSTATE_DATA_CORRUPTED;
    else if (status == SQLITE_ERROR || status == SQLITE_CONSTRAINT)
        sqlstate = SQLSTATE_INTERNAL_ERROR;
    return error_set(err, sqlstate, "%s", sqlite3_errmsg(db));
}

static bool run_script(void *db, const char *sql, struct error *err)
{
    return check(db, sqlite3_exec(db, sql, NULL, NULL, NULL), err);
}

static void close_connection(void *db)
{
    for (sqlite3_stmt *plan; db && (plan = sqlite3_next_stmt(db, NULL));)
        sqlite3_finalize(plan);
    sqlite3_close(db);
}

static void *open_connection(const struct origin *origin, struct error *err)
{
    const struct access *access = origin->access;
    sqlite3 *db = NULL;
    int status = sqlite3_open_v2(origin->address, &db, access->flags | SQLITE_OPEN_NOMUTEX, NULL);
    if (check(db, status, err) && check(db, sqlite3_busy_timeout(db, BUSY_TIMEOUT_MS), err) &&
        run_script(db, access->setup, err))
        return db;
    close_connection(db);
    return NULL;
}

static bool is_lost(void *db)
{
    (void)db;
    return false;
}

/* To SQLite, $2 is a name: its number is the order in which it first appears. */
static int bind(sqlite3_stmt *plan, int number, const struct parameter *parameter)
{
    char name[16];
    text_write(name, sizeof name, "$%d", number);
    int at = sqlite3_bind_parameter_index(plan, name);
    if (parameter->is_null)
        return sqlite3_bind_null(plan, at);
    if (parameter->type == PARAMETER_INTEGER)
        return sqlite3_bind_int64(plan, at, parameter->integer);
    if (parameter->type == PARAMETER_BYTES)
        return sqlite3_bind_blob64(plan, at, parameter->bytes, parameter->length, NULL);
    return sqlite3_bind_text64(plan, at, parameter->bytes, parameter->length, NULL, SQLITE_UTF8);
}

static json_t *read_column(sqlite3_stmt *plan, int column)
{
    switch (sqlite3_column_type(plan, column)) {
    case SQLITE_NULL:
        return json_null();
    case SQLITE_INTEGER:
        return json_integer(sqlite3_column_int64(plan, column));
    default: {
        const char *bytes = sqlite3_column_blob(plan, column);
        size_t length = (size_t)sqlite3_column_bytes(plan, column);
        return json_stringn_nocheck(bytes ? bytes : "", length);
    }
    }
}

static bool execute(void *db, void **prepared, struct statement *statement, struct error *err)
{
    sqlite3_stmt *plan = *prepared;
    int status = plan ? SQLITE_OK : sqlite3_prepare_v2(db, statement->sql, -1, &plan, NULL);
    *prepared = plan;
    for (int i = 0; status == SQLITE_OK && i < statement->count; i++)
        status = bind(plan, i + 1, &statement->parameters[i]);
    if (!check(db, status, err))
        return false;

    while ((status = sqlite3_step(plan)) == SQLITE_ROW) {
        json_t *row = json_object();
        for (int i = 0; i < sqlite3_column_count(plan); i++)
            json_object_set_new(row, sqlite3_column_name(plan, i), read_column(plan, i));
        json_array_append_new(statement->rows, row);
    }
    bool ok = check(db, status, err);
    sqlite3_reset(plan);
    statement->changes = (size_t)sqlite3_changes(db);
    return ok;
}

static const struct driver sqlite = {
    .open = open_connection,
    .close = close_connection,
    .is_lost = is_lost,
    .run_script = run_script,
    .execute = execute,
};

static struct catalog_pool *open_pool(const char *path, const struct access *access,
                                      const struct catalog_schema *schema, struct error *err)
{
    struct origin origin = {&sqlite, .access = access, .begin = "BEGIN IMMEDIATE",
                            .max_connections = SIZE_MAX};
    struct catalog_pool *pool = catalog_pool_new(origin, path);
    if (access->flags & SQLITE_OPEN_CREATE ? catalog_migrate(pool, schema, err)
                                           : !schema || catalog_check_version(pool, schema, err))
        return pool;
    catalog_pool_close(pool);
    return NULL;
}

struct catalog_pool *catalog_pool_open(const char *path, struct error *err)
{
    return open_pool(path, &to_serve, &catalog_schema, err);
}

struct catalog_pool *catalog_pool_open_aside(const char *path, const struct catalog_schema *schema,
                                             struct error *err)
{
    return open_pool(path, &to_serve_aside, schema, err);
}

struct catalog_pool *catalog_pool_inspect(const char *path, struct error *err)
{
    return open_pool(path, &to_inspect, &catalog_schema, err);
}

struct catalog_pool *catalog_pool_inspect_aside(const char *path, struct error *err)
{
    return open_pool(path, &to_inspect, NULL, err);
}

bool catalog_pool_copy(struct catalog_pool *pool, const char *path, struct error *err)
{
    struct catalog *catalog = catalog_borrow(pool);
    catalog_rows(catalog, "VACUUM INTO $1", "s", path);
    bool ok = catalog_ok(catalog, err);
    catalog_return(catalog);
    return ok;
}

struct catalog_pool *catalog_pool_edit_copy(const char *path, struct error *err)
{
    return open_pool(path, &to_edit_copy, &catalog_schema, err);
}

bool catalog_pool_verify(struct catalog_pool *pool, struct error *err)
{
    struct catalog *catalog = catalog_borrow(pool);
    const json_t *fault =
        catalog_row(catalog,
                    "SELECT integrity_check AS text FROM pragma_integrity_check WHERE text <> 'ok' "
                    "UNION ALL "
                    "SELECT format('a row of %s refers to a missing row of %s', \"table\", parent) "
                    "FROM pragma_foreign_key_check LIMIT 1",
                    "");
    bool ok = catalog_ok(catalog, err) &&
              (!fault || error_set(err, SQLSTATE_DATA_CORRUPTED, "the catalog is damaged: %s",
                                   field_text(fault, "text")));
    catalog_return(catalog);
    return ok;
}
