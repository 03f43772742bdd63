#include "engine/batch.h"

#include "base/error.h"
#include "base/memory.h"
#include "base/text.h"
#include "engine/parsed.h"
#include "engine/result.h"

#define ROWS_NAME "brood_batch"

struct batch {
    duckdb_v2_factory_handle factory;
    struct statement *store;
    duckdb_v2_schema_handle columns;
    duckdb_v2_logical_type_handle *types; /* of `columns` */
    size_t width;

    duckdb_v2_column_data_collection_handle rows;
    duckdb_v2_column_data_collection_append_state_handle append;
    duckdb_v2_data_chunk_handle chunk; /* the rows that are not in the collection yet */
    size_t chunk_size;
};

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
    char *sql = text_format("%.*s SELECT * FROM " ROWS_NAME, length_before_values(insert->sql),
                            insert->sql);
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
                                     &info) ||
         duckdb_v2_statement_add_collection(batch->store->parsed, ENGINE_TEXT(ROWS_NAME),
                                            batch->rows, NULL, 0, &info)))
        ok = engine_fail(&info, err);
    if (ok)
        return batch;
    batch_free(batch);
    return NULL;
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

bool batch_store(struct batch *batch, struct error *err)
{
    duckdb_v2_error_info_handle info = NULL;
    if (!empty_chunk(batch, &info))
        return engine_fail(&info, err);
    struct result *result = result_open(batch->store, NULL, 0, err);
    if (!result)
        err->position = 0;
    result_free(result);
    return result != NULL;
}
