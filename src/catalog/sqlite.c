/* The catalog in one SQLite file. */
#include <pthread.h>
#include <sqlite3.h>
#include <sys/queue.h>
#include <uthash.h>

#include "base/buffer.h"
#include "base/error.h"
#include "base/field.h"
#include "base/memory.h"
#include "base/text.h"
#include "catalog/migrate.h"

#define IDLE_CONNECTIONS 16
#define BUSY_TIMEOUT_MS  10000 /* for another process, such as `brood backup` */

struct plan {
    const char *sql;
    sqlite3_stmt *statement;
    UT_hash_handle hh;
};

struct catalog {
    struct catalog_pool *pool;
    sqlite3 *db;
    struct plan *plans;
    json_t *results;
    bool in_transaction;
    bool failed;
    struct error failure;
    struct buffer pins;
    LIST_ENTRY(catalog) link; /* in `pinning`, while it has pins */
};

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

struct catalog_pool {
    char *path;
    const struct access *access;
    pthread_mutex_t writing; /* SQLite's own way to wait for a writer is to sleep and retry */
    pthread_mutex_t mutex;
    struct catalog *idle[IDLE_CONNECTIONS];
    size_t idle_count;
    LIST_HEAD(, catalog) pinning;
    struct buffer *seen_pins;
};

static void check(struct catalog *catalog, int status)
{
    if (status == SQLITE_OK || status == SQLITE_DONE || catalog->failed)
        return;
    const char *sqlstate = SQLSTATE_IO_ERROR;
    if (status == SQLITE_FULL)
        sqlstate = SQLSTATE_DISK_FULL;
    else if (status == SQLITE_CORRUPT || status == SQLITE_NOTADB)
        sqlstate = SQLSTATE_DATA_CORRUPTED;
    else if (status == SQLITE_ERROR || status == SQLITE_CONSTRAINT)
        sqlstate = SQLSTATE_INTERNAL_ERROR;
    catalog->failed = true;
    error_set(&catalog->failure, sqlstate, "could not use the catalog: %s",
              sqlite3_errmsg(catalog->db));
}

void catalog_run_script(struct catalog *catalog, const char *sql)
{
    if (!catalog->failed)
        check(catalog, sqlite3_exec(catalog->db, sql, NULL, NULL, NULL));
}

static struct catalog *open_connection(struct catalog_pool *pool)
{
    struct catalog *catalog = memory_new(1, sizeof *catalog);
    catalog->pool = pool;
    catalog->results = json_array();
    int flags = pool->access->flags | SQLITE_OPEN_NOMUTEX;
    check(catalog, sqlite3_open_v2(pool->path, &catalog->db, flags, NULL));
    sqlite3_busy_timeout(catalog->db, BUSY_TIMEOUT_MS);
    catalog_run_script(catalog, pool->access->setup);
    return catalog;
}

static void close_connection(struct catalog *catalog)
{
    struct plan *plan = catalog->plans;
    HASH_CLEAR(hh, catalog->plans);
    while (plan) {
        struct plan *next = plan->hh.next;
        sqlite3_finalize(plan->statement);
        free(plan);
        plan = next;
    }
    sqlite3_close(catalog->db);
    json_decref(catalog->results);
    buffer_free(&catalog->pins);
    free(catalog);
}

struct catalog *catalog_borrow(struct catalog_pool *pool)
{
    pthread_mutex_lock(&pool->mutex);
    struct catalog *catalog = pool->idle_count > 0 ? pool->idle[--pool->idle_count] : NULL;
    pthread_mutex_unlock(&pool->mutex);
    return catalog ? catalog : open_connection(pool);
}

void catalog_return(struct catalog *catalog)
{
    struct catalog_pool *pool = catalog->pool;
    catalog_rollback(catalog);
    json_array_clear(catalog->results);

    pthread_mutex_lock(&pool->mutex);
    if (catalog->pins.length > 0)
        LIST_REMOVE(catalog, link);
    catalog->pins.length = 0;
    bool kept = !catalog->failed && pool->idle_count < IDLE_CONNECTIONS;
    if (kept)
        pool->idle[pool->idle_count++] = catalog;
    pthread_mutex_unlock(&pool->mutex);
    if (!kept)
        close_connection(catalog);
}

static struct catalog_pool *open_pool(const char *path, const struct access *access,
                                      const char *const *migrations, struct error *err)
{
    struct catalog_pool *pool = memory_new(1, sizeof *pool);
    pool->path = text_copy(path);
    pool->access = access;
    pthread_mutex_init(&pool->writing, NULL);
    pthread_mutex_init(&pool->mutex, NULL);

    struct catalog *catalog = catalog_borrow(pool);
    int64_t version;
    bool ok = access->flags & SQLITE_OPEN_CREATE
                  ? catalog_migrate(catalog, migrations, err)
                  : !migrations || catalog_read_version(catalog, migrations, &version, err);
    catalog_return(catalog);
    if (ok)
        return pool;
    catalog_pool_close(pool);
    return NULL;
}

struct catalog_pool *catalog_pool_open(const char *path, struct error *err)
{
    return open_pool(path, &to_serve, catalog_migrations, err);
}

struct catalog_pool *catalog_pool_open_aside(const char *path, const char *const *migrations,
                                             struct error *err)
{
    return open_pool(path, &to_serve_aside, migrations, err);
}

struct catalog_pool *catalog_pool_inspect(const char *path, struct error *err)
{
    return open_pool(path, &to_inspect, catalog_migrations, err);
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
    return open_pool(path, &to_edit_copy, catalog_migrations, err);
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

void catalog_pool_close(struct catalog_pool *pool)
{
    if (!pool)
        return;
    while (pool->idle_count > 0)
        close_connection(pool->idle[--pool->idle_count]);
    free(pool->path);
    free(pool);
}

static sqlite3_stmt *prepare(struct catalog *catalog, const char *sql)
{
    struct plan *plan;
    HASH_FIND_PTR(catalog->plans, &sql, plan);
    if (plan)
        return plan->statement;

    sqlite3_stmt *statement = NULL;
    check(catalog, sqlite3_prepare_v2(catalog->db, sql, -1, &statement, NULL));
    if (statement) {
        plan = memory_new(1, sizeof *plan);
        *plan = (struct plan){.sql = sql, .statement = statement};
        HASH_ADD_PTR(catalog->plans, sql, plan);
    }
    return statement;
}

static int bind(sqlite3_stmt *statement, int at, char type, va_list *arguments)
{
    switch (type) {
    case 's':
        return sqlite3_bind_text(statement, at, va_arg(*arguments, const char *), -1, NULL);
    case 'i': {
        const struct id *id = va_arg(*arguments, const struct id *);
        return sqlite3_bind_text(statement, at, id_is_set(id) ? id->text : NULL, -1, NULL);
    }
    case 'b':
        return sqlite3_bind_int(statement, at, va_arg(*arguments, int));
    case 'B': {
        const struct buffer *bytes = va_arg(*arguments, const struct buffer *);
        return sqlite3_bind_blob64(statement, at, bytes->data, bytes->length, NULL);
    }
    case 'j': {
        char *text = json_dumps(va_arg(*arguments, const json_t *), JSON_COMPACT);
        return sqlite3_bind_text(statement, at, text, -1, free);
    }
    default: {
        int64_t number = va_arg(*arguments, int64_t);
        return type == 'N' && number == 0 ? sqlite3_bind_null(statement, at)
                                          : sqlite3_bind_int64(statement, at, number);
    }
    }
}

static json_t *read_column(sqlite3_stmt *statement, int column)
{
    switch (sqlite3_column_type(statement, column)) {
    case SQLITE_NULL:
        return json_null();
    case SQLITE_INTEGER:
        return json_integer(sqlite3_column_int64(statement, column));
    case SQLITE_FLOAT:
        return json_real(sqlite3_column_double(statement, column));
    default: {
        const char *bytes = sqlite3_column_blob(statement, column);
        size_t length = (size_t)sqlite3_column_bytes(statement, column);
        return json_stringn_nocheck(bytes ? bytes : "", length);
    }
    }
}

static json_t *execute(struct catalog *catalog, const char *sql, const char *types,
                       va_list *arguments)
{
    json_t *rows = json_array();
    json_array_append_new(catalog->results, rows);
    sqlite3_stmt *statement = catalog->failed ? NULL : prepare(catalog, sql);
    if (!statement)
        return rows;

    /* To SQLite, $2 is a name: its number is the order in which it first appears. */
    for (int i = 0; types[i]; i++) {
        char name[16];
        text_write(name, sizeof name, "$%d", i + 1);
        int at = sqlite3_bind_parameter_index(statement, name);
        check(catalog, bind(statement, at, types[i], arguments));
    }

    int status = SQLITE_OK;
    while (!catalog->failed && (status = sqlite3_step(statement)) == SQLITE_ROW) {
        json_t *row = json_object();
        for (int i = 0; i < sqlite3_column_count(statement); i++)
            json_object_set_new(row, sqlite3_column_name(statement, i), read_column(statement, i));
        json_array_append_new(rows, row);
    }
    check(catalog, status);
    sqlite3_reset(statement);
    if (catalog->failed)
        json_array_clear(rows);
    return rows;
}

json_t *catalog_rows(struct catalog *catalog, const char *sql, const char *types, ...)
{
    va_list arguments;
    va_start(arguments, types);
    json_t *rows = execute(catalog, sql, types, &arguments);
    va_end(arguments);
    return rows;
}

json_t *catalog_row(struct catalog *catalog, const char *sql, const char *types, ...)
{
    va_list arguments;
    va_start(arguments, types);
    json_t *rows = execute(catalog, sql, types, &arguments);
    va_end(arguments);
    return json_array_get(rows, 0);
}

size_t catalog_run(struct catalog *catalog, const char *sql, const char *types, ...)
{
    if (!catalog->in_transaction)
        pthread_mutex_lock(&catalog->pool->writing);
    va_list arguments;
    va_start(arguments, types);
    execute(catalog, sql, types, &arguments);
    va_end(arguments);
    if (!catalog->in_transaction)
        pthread_mutex_unlock(&catalog->pool->writing);
    return catalog->failed ? 0 : (size_t)sqlite3_changes(catalog->db);
}

void catalog_begin(struct catalog *catalog)
{
    pthread_mutex_lock(&catalog->pool->writing);
    catalog->in_transaction = true;
    catalog_run_script(catalog, "BEGIN IMMEDIATE");
}

bool catalog_commit(struct catalog *catalog, struct error *err)
{
    catalog_run_script(catalog, "COMMIT");
    catalog_rollback(catalog);
    return catalog_ok(catalog, err);
}

void catalog_rollback(struct catalog *catalog)
{
    if (!catalog->in_transaction)
        return;
    if (catalog->db && !sqlite3_get_autocommit(catalog->db))
        check(catalog, sqlite3_exec(catalog->db, "ROLLBACK", NULL, NULL, NULL));
    catalog->in_transaction = false;
    pthread_mutex_unlock(&catalog->pool->writing);
}

bool catalog_ok(const struct catalog *catalog, struct error *err)
{
    if (catalog->failed)
        *err = catalog->failure;
    return !catalog->failed;
}

void catalog_forgive(struct catalog *catalog)
{
    catalog->failed = false;
}

void catalog_pin(struct catalog *catalog, const void *bytes, size_t length)
{
    struct catalog_pool *pool = catalog->pool;
    pthread_mutex_lock(&pool->mutex);
    if (catalog->pins.length == 0)
        LIST_INSERT_HEAD(&pool->pinning, catalog, link);
    buffer_add(&catalog->pins, bytes, length);
    if (pool->seen_pins)
        buffer_add(pool->seen_pins, bytes, length);
    pthread_mutex_unlock(&pool->mutex);
}

void catalog_watch_pins(struct catalog_pool *pool, struct buffer *seen)
{
    pthread_mutex_lock(&pool->mutex);
    pool->seen_pins = seen;
    for (struct catalog *each = LIST_FIRST(&pool->pinning); seen && each;
         each = LIST_NEXT(each, link))
        buffer_add(seen, each->pins.data, each->pins.length);
    pthread_mutex_unlock(&pool->mutex);
}
