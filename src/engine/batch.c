#include "engine/batch.h"

#include "base/error.h"
#include "base/memory.h"
#include "base/text.h"
#include "engine/parsed.h"
#include "engine/result.h"

/* A plan that reads the collection through a function can be kept for the next rows. */
#define FUNCTION_NAME "brood_batch_rows"

struct batch {
    duckdb_v2_factory_handle factory;
    char *insert_sql;
    uint64_t epoch; /* of the connection, when the types were read */
    struct statement *store;
    duckdb_v2_schema_handle columns;
    duckdb_v2_logical_type_handle *types; /* of `columns` */
    size_t width;

    duckdb_v2_column_data_collection_handle rows;
    duckdb_v2_column_data_collection_append_state_handle append;
    duckdb_v2_data_chunk_handle chunk; /* the rows that are not in the collection yet */
    size_t chunk_size;

    duckdb_v2_column_data_collection_shared_scan_state_handle scan;
    duckdb_v2_column_data_collection_worker_scan_state_handle worker;
};

/* The function */

/* DuckDB binds a statement on the thread that starts it. So no SQL can reach another's batch. */
static _Thread_local struct batch *storing;

static void bind_rows(duckdb_v2_function_bind_info_handle call,
                      duckdb_v2_table_function_bind_info_handle table,
                      UNUSED duckdb_v2_context_handle context, duckdb_v2_error_info_handle *info)
{
    if (!storing) {
        struct error err;
        error_set(&err, SQLSTATE_WRONG_STATE, FUNCTION_NAME "() can only be called by a batch");
        engine_raise(info, &err);
        return;
    }
    bool failed =
        duckdb_v2_function_bind_set_bind_data(call, &(duckdb_v2_opaque){.ptr = storing}, info);
    for (size_t i = 0; !failed && i < storing->width; i++) {
        char name[24];
        text_write(name, sizeof name, "c%zu", i);
        failed = duckdb_v2_table_function_bind_add_result_column(table, ENGINE_TEXT(name),
                                                                 storing->types[i], info);
    }
}

static void read_rows(duckdb_v2_table_function_exec_info_handle call,
                      UNUSED duckdb_v2_context_handle context, duckdb_v2_error_info_handle *info)
{
    struct batch *batch;
    duckdb_v2_data_chunk_handle chunk;
    bool found;
    if (!duckdb_v2_table_function_exec_get_bind_data(call, (void **)&batch, info) &&
        !duckdb_v2_table_function_exec_get_output_chunk(call, &chunk, info))
        duckdb_v2_column_data_collection_scan(batch->rows, batch->scan, batch->worker, chunk,
                                              &found, info);
}

bool batch_define_function(struct connection *connection, struct error *err)
{
    duckdb_v2_error_info_handle info = NULL;
    duckdb_v2_table_function_handle function = NULL;
    bool failed = duckdb_v2_table_function_create(connection->factory, &function, &info) ||
                  duckdb_v2_table_function_set_name(function, ENGINE_TEXT(FUNCTION_NAME), &info) ||
                  duckdb_v2_table_function_set_bind_callback(function, bind_rows, &info) ||
                  duckdb_v2_table_function_set_exec_callback(function, read_rows, &info) ||
                  duckdb_v2_connection_register_table_function(connection->handle, function, &info);
    duckdb_v2_table_function_destroy(&function);
    return !failed || engine_fail(&info, err);
}

/* Gathering */

/* From a fresh bind, since the table may have changed after the statement was prepared. */
static bool read_types(struct batch *batch, struct statement *insert,
                       duckdb_v2_error_info_handle *info)
{
    duckdb_v2_schema_handle count = NULL;
    if (duckdb_v2_statement_bind(insert->connection->handle, insert->parsed, &count,
                                 &batch->columns, info))
        return false;
    duckdb_v2_schema_destroy(&count);

    idx_t width = 0;
    duckdb_v2_schema_get_count(batch->columns, &width, NULL);
    batch->width = width;
    batch->types = memory_new(width, sizeof(duckdb_v2_logical_type_handle));
    for (size_t i = 0; i < width; i++) {
        duckdb_v2_str name;
        duckdb_v2_schema_get_field(batch->columns, i, &name, &batch->types[i], NULL);
    }
    return true;
}

static int length_before_values(const char *sql)
{
    struct lexer text = lexer_of(sql, strlen(sql));
    const char *last = sql;
    for (struct token token; (token = lexer_next(&text)).kind != TOKEN_END;) {
        if (token_is(token, "VALUES"))
            last = token.start;
    }
    return (int)(last - sql);
}

struct batch *batch_new(struct statement *insert, struct error *err)
{
    struct batch *batch = memory_new(1, sizeof *batch);
    batch->factory = insert->connection->factory;
    batch->insert_sql = text_copy(insert->sql);
    batch->epoch = insert->connection->epoch;
    char *sql = text_format("%.*s SELECT * FROM system.main." FUNCTION_NAME "()",
                            length_before_values(insert->sql), insert->sql);
    batch->store = statement_parse(insert->connection, sql, strlen(sql), err);
    free(sql);

    duckdb_v2_error_info_handle info = NULL;
    bool ok = batch->store != NULL;
    if (ok &&
        (!read_types(batch, insert, &info) ||
         duckdb_v2_column_data_collection_create(batch->factory, batch->types, batch->width,
                                                 &batch->rows, &info) ||
         duckdb_v2_column_data_collection_append_state_create(batch->rows, &batch->append, &info) ||
         duckdb_v2_data_chunk_create(batch->factory, batch->types, batch->width, &batch->chunk,
                                     &info)))
        ok = engine_fail(&info, err);
    if (ok)
        return batch;
    batch_free(batch);
    return NULL;
}

bool batch_suits(const struct batch *batch, const struct statement *insert)
{
    return batch->epoch == insert->connection->epoch && text_equal(batch->insert_sql, insert->sql);
}

void batch_free(struct batch *batch)
{
    if (!batch)
        return;
    statement_free(batch->store);
    duckdb_v2_data_chunk_destroy(&batch->chunk);
    duckdb_v2_column_data_collection_append_state_destroy(&batch->append);
    duckdb_v2_column_data_collection_destroy(&batch->rows);
    duckdb_v2_schema_destroy(&batch->columns);
    free(batch->types);
    free(batch->insert_sql);
    free(batch);
}

static void resize_chunk(struct batch *batch, size_t size)
{
    batch->chunk_size = size;
    for (size_t i = 0; i < batch->width; i++) {
        duckdb_v2_vector_handle vector = NULL;
        duckdb_v2_data_chunk_get_vector(batch->chunk, i, &vector, NULL);
        duckdb_v2_vector_set_size(vector, size, NULL);
    }
}

static bool empty_chunk(struct batch *batch, duckdb_v2_error_info_handle *info)
{
    if (duckdb_v2_column_data_collection_append(batch->rows, batch->append, batch->chunk, info) ||
        duckdb_v2_data_chunk_clear(batch->chunk, info))
        return false;
    batch->chunk_size = 0;
    return true;
}

bool batch_add(struct batch *batch, const struct arguments *row)
{
    idx_t capacity = 0;
    duckdb_v2_data_chunk_get_capacity(batch->chunk, &capacity, NULL);
    if (row->count != batch->width || (batch->chunk_size == capacity && !empty_chunk(batch, NULL)))
        return false;

    size_t index = batch->chunk_size;
    resize_chunk(batch, index + 1);
    bool failed = false;
    for (size_t i = 0; !failed && i < batch->width; i++) {
        duckdb_v2_vector_handle vector = NULL;
        duckdb_v2_value_handle value = NULL;
        failed =
            duckdb_v2_value_cast(batch->factory, row->values[i], batch->types[i], &value, NULL) ||
            duckdb_v2_data_chunk_get_vector(batch->chunk, i, &vector, NULL) ||
            duckdb_v2_vector_set_value(vector, index, value, NULL);
        duckdb_v2_value_destroy(&value);
    }
    if (failed)
        resize_chunk(batch, index);
    return !failed;
}

static bool insert_rows(struct batch *batch, struct error *err)
{
    storing = batch;
    struct result *result = result_open(batch->store, NULL, 0, err);
    storing = NULL;
    if (!result)
        err->position = 0;
    result_free(result);
    return result != NULL;
}

static bool forget_rows(struct batch *batch, duckdb_v2_error_info_handle *info)
{
    duckdb_v2_column_data_collection_append_state_destroy(&batch->append);
    return !duckdb_v2_column_data_collection_clear(batch->rows, info) &&
           !duckdb_v2_column_data_collection_append_state_create(batch->rows, &batch->append, info);
}

bool batch_store(struct batch *batch, struct error *err)
{
    duckdb_v2_error_info_handle info = NULL;
    bool is_ready = empty_chunk(batch, &info) &&
                    !duckdb_v2_column_data_collection_shared_scan_state_create(
                        batch->rows, &batch->scan, &info) &&
                    !duckdb_v2_column_data_collection_worker_scan_state_create(
                        batch->rows, &batch->worker, &info);
    bool ok = is_ready ? insert_rows(batch, err) : engine_fail(&info, err);
    duckdb_v2_column_data_collection_worker_scan_state_destroy(&batch->worker);
    duckdb_v2_column_data_collection_shared_scan_state_destroy(&batch->scan);
    return ok && (forget_rows(batch, &info) || engine_fail(&info, err));
}
