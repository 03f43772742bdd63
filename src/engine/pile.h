/* engine/pile.h - rows that DuckDB's buffer manager holds, and spills under pressure. A filled pile
 * may have several readers at once. Internal to this folder; both structs start out zeroed. */
#ifndef BROOD_ENGINE_PILE_H
#define BROOD_ENGINE_PILE_H

#include "engine/internal.h"

struct pile {
    duckdb_v2_logical_type_handle *types; /* of the schema that it was filled with */
    size_t width;
    duckdb_v2_column_data_collection_handle rows;
};

struct pile_reader {
    duckdb_v2_column_data_collection_shared_scan_state_handle scan;
    duckdb_v2_column_data_collection_worker_scan_state_handle worker;
};

/* Takes `chunk`, which may be NULL, and all that follow it in `source`. `schema` must outlive the
 * pile. Clear it whether or not this succeeds. */
MUST_USE bool pile_fill(struct pile *pile, duckdb_v2_factory_handle factory,
                        duckdb_v2_schema_handle schema, duckdb_v2_data_chunk_handle chunk,
                        duckdb_v2_result_handle source, duckdb_v2_error_info_handle *info);
void pile_clear(struct pile *pile);

/* Replaces `*chunk` with the next, or with NULL at the end. It is valid until the next call. */
DUCKDB_V2_ERROR pile_read(const struct pile *pile, struct pile_reader *reader,
                          duckdb_v2_factory_handle factory, duckdb_v2_data_chunk_handle *chunk,
                          duckdb_v2_error_info_handle *info);
void pile_reader_clear(struct pile_reader *reader);

#endif
