#include "engine/pile.h"

#include "base/memory.h"

bool pile_fill(struct pile *pile, duckdb_v2_factory_handle factory, duckdb_v2_schema_handle schema,
               duckdb_v2_data_chunk_handle chunk, duckdb_v2_result_handle source,
               duckdb_v2_error_info_handle *info)
{
    idx_t width = 0;
    duckdb_v2_schema_get_count(schema, &width, NULL);
    pile->width = width;
    pile->types = memory_new(width, sizeof(duckdb_v2_logical_type_handle));
    for (size_t i = 0; i < width; i++) {
        duckdb_v2_str name;
        duckdb_v2_schema_get_field(schema, i, &name, &pile->types[i], NULL);
    }

    duckdb_v2_column_data_collection_append_state_handle append = NULL;
    bool failed =
        duckdb_v2_column_data_collection_create(factory, pile->types, width, &pile->rows, info) ||
        duckdb_v2_column_data_collection_append_state_create(pile->rows, &append, info);
    while (!failed && chunk) {
        failed = duckdb_v2_column_data_collection_append(pile->rows, append, chunk, info);
        duckdb_v2_data_chunk_destroy(&chunk);
        failed = failed || duckdb_v2_result_fetch_chunk(source, &chunk, info);
    }
    duckdb_v2_data_chunk_destroy(&chunk);
    duckdb_v2_column_data_collection_append_state_destroy(&append);
    return !failed;
}

void pile_clear(struct pile *pile)
{
    duckdb_v2_column_data_collection_destroy(&pile->rows);
    free(pile->types);
    pile->types = NULL;
}

static DUCKDB_V2_ERROR start_reading(const struct pile *pile, struct pile_reader *reader,
                                     duckdb_v2_error_info_handle *info)
{
    DUCKDB_V2_ERROR code =
        duckdb_v2_column_data_collection_shared_scan_state_create(pile->rows, &reader->scan, info);
    return code ? code
                : duckdb_v2_column_data_collection_worker_scan_state_create(pile->rows,
                                                                            &reader->worker, info);
}

DUCKDB_V2_ERROR pile_read(const struct pile *pile, struct pile_reader *reader,
                          duckdb_v2_factory_handle factory, duckdb_v2_data_chunk_handle *chunk,
                          duckdb_v2_error_info_handle *info)
{
    bool found = false;
    duckdb_v2_data_chunk_destroy(chunk);
    DUCKDB_V2_ERROR code = reader->scan ? DUCKDB_V2_ERROR_NONE : start_reading(pile, reader, info);
    if (!code)
        code = duckdb_v2_data_chunk_create(factory, pile->types, pile->width, chunk, info);
    if (!code)
        code = duckdb_v2_column_data_collection_scan(pile->rows, reader->scan, reader->worker,
                                                     *chunk, &found, info);
    if (!found)
        duckdb_v2_data_chunk_destroy(chunk);
    return code;
}

void pile_reader_clear(struct pile_reader *reader)
{
    duckdb_v2_column_data_collection_worker_scan_state_destroy(&reader->worker);
    duckdb_v2_column_data_collection_shared_scan_state_destroy(&reader->scan);
}
