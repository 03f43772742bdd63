#include <duckdb.h>

#include "backend.h"
#include "base/error.h"

static duckdb_database database;
static _Thread_local bool owns_database; /* other threads only connect to it */
static _Thread_local duckdb_connection connection;
static _Thread_local duckdb_prepared_statement prepared;

static bool fail(const char *message, struct error *err)
{
    return error_set(err, SQLSTATE_INTERNAL_ERROR, "%s", message);
}

static bool bare_open(const char *path, struct error *err)
{
    char *message = NULL;
    owns_database = !database;
    bool ok = !owns_database || duckdb_open_ext(path, &database, NULL, &message) == DuckDBSuccess;
    if (!ok)
        fail(message, err);
    duckdb_free(message);
    return ok && (duckdb_connect(database, &connection) == DuckDBSuccess ||
                  fail("could not connect", err));
}

static bool bare_prepare(const char *sql, UNUSED bool binary, struct error *err)
{
    duckdb_destroy_prepare(&prepared);
    return duckdb_prepare(connection, sql, &prepared) == DuckDBSuccess ||
           fail(duckdb_prepare_error(prepared), err);
}

static bool bare_run(const char *sql, int64_t *rows, struct error *err)
{
    duckdb_result result;
    duckdb_state state =
        sql ? duckdb_query(connection, sql, &result) : duckdb_execute_prepared(prepared, &result);
    if (state != DuckDBSuccess) {
        fail(duckdb_result_error(&result), err);
    } else if (duckdb_result_return_type(result) == DUCKDB_RESULT_TYPE_QUERY_RESULT) {
        duckdb_data_chunk chunk;
        while ((chunk = duckdb_fetch_chunk(result))) {
            *rows += (int64_t)duckdb_data_chunk_get_size(chunk);
            duckdb_destroy_data_chunk(&chunk);
        }
    }
    duckdb_destroy_result(&result);
    return state == DuckDBSuccess;
}

static void bare_close(void)
{
    duckdb_destroy_prepare(&prepared);
    duckdb_disconnect(&connection);
    if (owns_database)
        duckdb_close(&database);
}

const struct backend bare_backend = {bare_open, bare_prepare, bare_run, bare_close};
