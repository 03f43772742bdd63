/* engine/encoder.h - writes rows as finished Postgres messages, straight from DuckDB's vectors.
 * Internal to this folder. */
#ifndef BROOD_ENGINE_ENCODER_H
#define BROOD_ENGINE_ENCODER_H

#include "engine/internal.h"
#include "pg/layout.h"

struct buffer;
struct encoder;

/* The Postgres type that values of a DuckDB type are sent as. For `oids`, see
 * statement_use_oids(). */
struct pg_type encoder_type_of(duckdb_v2_logical_type_handle type, bool oids);

/* `layout` is copied. Time zones follow the connection's setting. */
MUST_USE struct encoder *encoder_new(struct connection *connection, duckdb_v2_schema_handle schema,
                                     const struct row_layout *layout, bool oids, struct error *err);

/* Appends one message for each row from `*row` up to `end`, and raises `*row`. Stops early once
 * `out` holds `enough` bytes; the next call must then be for the same chunk. After a failure `out`
 * ends on a whole message. May be called while the connection has a result open. */
MUST_USE bool encoder_write(struct encoder *encoder, duckdb_v2_data_chunk_handle chunk, size_t *row,
                            size_t end, struct buffer *out, size_t enough, struct error *err);

/* Accepts NULL. */
void encoder_free(struct encoder *encoder);

#endif
