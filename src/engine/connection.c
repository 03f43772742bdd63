#include "base/buffer.h"
#include "base/error.h"
#include "base/memory.h"
#include "base/text.h"
#include "engine/internal.h"
#include "engine/result.h"
#include "sql/quote.h"

struct connection *connection_open(struct error *err)
{
    struct connection *connection = memory_new(1, sizeof *connection);
    duckdb_v2_error_info_handle info = NULL;
    if (duckdb_v2_connection_create(engine_instance(), &connection->handle, &info) ||
        duckdb_v2_connection_get_factory(connection->handle, &connection->factory, &info) ||
        duckdb_v2_connection_get_config(connection->handle, &connection->config, &info)) {
        engine_fail(&info, err);
        connection_close(connection);
        return NULL;
    }
    return connection;
}

void connection_close(struct connection *connection)
{
    if (!connection)
        return;
    duckdb_v2_connection_destroy(&connection->handle);
    free(connection->search_path);
    free(connection);
}

duckdb_v2_factory_handle connection_factory(struct connection *connection)
{
    return connection->factory;
}

void connection_interrupt(struct connection *connection)
{
    duckdb_v2_connection_interrupt(connection->handle, NULL);
}

void connection_begin_epoch(struct connection *connection)
{
    connection->epoch++;
    free(connection->search_path);
    connection->search_path = NULL;
}

bool connection_make_way(struct connection *connection, struct error *err)
{
    return !connection->running || result_set_aside(connection->running, err);
}

bool connection_configure(struct connection *connection, const char *name, const char *value,
                          struct error *err)
{
    duckdb_v2_error_info_handle info = NULL;
    if (!connection_make_way(connection, err)) /* its workers read the options */
        return false;
    connection_begin_epoch(connection);
    if (duckdb_v2_config_set_option_text(connection->config, ENGINE_TEXT(name), ENGINE_TEXT(value),
                                         DUCKDB_V2_SETTING_SCOPE_SESSION, &info))
        return engine_fail(&info, err);
    return true;
}

/* Looking up a type needs a sound transaction, and costs far less than a query. */
bool connection_check_transaction(struct connection *connection, struct error *err)
{
    duckdb_v2_error_info_handle info = NULL;
    duckdb_v2_logical_type_handle type = NULL;
    if (duckdb_v2_factory_create_type_from_text(connection->factory, ENGINE_TEXT("JSON"), &type,
                                                &info))
        return engine_fail(&info, err);
    duckdb_v2_logical_type_destroy(&type);
    return true;
}

bool connection_use(struct connection *connection, const char *database, struct error *err)
{
    struct buffer sql = {0};
    buffer_add_text(&sql, "USE ");
    sql_add_name(&sql, database);
    buffer_add_text(&sql, ".main");
    bool ok = connection_run(connection, buffer_text(&sql), NULL, err);
    buffer_free(&sql);
    if (!ok && error_is(err, SQLSTATE_UNDEFINED_SCHEMA))
        error_set(err, SQLSTATE_UNDEFINED_DATABASE, "database \"%s\" does not exist", database);
    return ok;
}

/* Every statement asks, and DuckDB finds an option by comparing its name with all the others. */
char *connection_search_path(struct connection *connection)
{
    if (!connection->search_path)
        connection->search_path = engine_option_text(connection->config, "search_path");
    return text_copy(connection->search_path ? connection->search_path : "");
}

static void add_rows(json_t *rows, duckdb_v2_data_chunk_handle chunk)
{
    idx_t row_count = 0;
    idx_t column_count = 0;
    duckdb_v2_data_chunk_get_size(chunk, &row_count, NULL);
    duckdb_v2_data_chunk_get_vector_count(chunk, &column_count, NULL);
    for (idx_t row = 0; row < row_count; row++) {
        json_t *cells = json_array();
        for (idx_t column = 0; column < column_count; column++) {
            duckdb_v2_vector_handle vector = NULL;
            duckdb_v2_data_chunk_get_vector(chunk, column, &vector, NULL);
            char *text = engine_vector_text(vector, row);
            json_array_append_new(cells, text ? json_string_nocheck(text) : json_null());
            free(text);
        }
        json_array_append_new(rows, cells);
    }
}

/* `rows` may be NULL. */
static DUCKDB_V2_ERROR run_parsed(struct connection *connection,
                                  duckdb_v2_sql_statement_handle statement, json_t *rows,
                                  duckdb_v2_error_info_handle *info)
{
    DUCKDB_V2_STATEMENT_TYPE type = DUCKDB_V2_STATEMENT_TYPE_INVALID;
    duckdb_v2_sql_statement_get_type(statement, &type, NULL);
    if (type != DUCKDB_V2_STATEMENT_TYPE_SELECT && type != DUCKDB_V2_STATEMENT_TYPE_TRANSACTION)
        connection_begin_epoch(connection);

    duckdb_v2_result_handle result = NULL;
    duckdb_v2_data_chunk_handle chunk = NULL;
    DUCKDB_V2_ERROR code =
        duckdb_v2_statement_execute(connection->handle, statement, NULL, NULL, 0, &result, info);
    while (!code && !(code = duckdb_v2_result_fetch_chunk(result, &chunk, info)) && chunk) {
        if (rows)
            add_rows(rows, chunk);
        duckdb_v2_data_chunk_destroy(&chunk);
    }
    duckdb_v2_result_destroy(&result);
    return code;
}

bool connection_run(struct connection *connection, const char *sql, json_t **rows,
                    struct error *err)
{
    if (!connection_make_way(connection, err))
        return false;

    duckdb_v2_error_info_handle info = NULL;
    duckdb_v2_statement_iterator_handle iterator = NULL;
    duckdb_v2_sql_statement_handle statement = NULL;
    json_t *found = rows ? json_array() : NULL;

    DUCKDB_V2_ERROR code = duckdb_v2_parse_sql(connection->handle, sql, &iterator, &info);
    while (!code && !(code = duckdb_v2_statement_iterator_next(iterator, &statement, &info)) &&
           statement) {
        json_array_clear(found);
        code = run_parsed(connection, statement, found, &info);
        duckdb_v2_sql_statement_destroy(&statement);
    }
    duckdb_v2_statement_iterator_destroy(&iterator);

    if (code) {
        json_decref(found);
        engine_fail(&info, err);
        err->position = 0; /* it is not in any text of the user's */
        return false;
    }
    if (rows)
        *rows = found;
    return true;
}
