/* engine/decoder.h - turns a Postgres value into a DuckDB one. Internal to this folder. */
#ifndef BROOD_ENGINE_DECODER_H
#define BROOD_ENGINE_DECODER_H

#include "engine/column.h"
#include "pg/layout.h"

/* `wanted` is the type that the statement expects, zeroed if DuckDB could not tell. It gives the
 * meaning of a value whose OID is 0. The caller destroys `*out`. */
MUST_USE bool decoder_read(struct connection *connection, const struct pg_value *value,
                           const struct column *wanted, duckdb_v2_value_handle *out,
                           struct error *err);

#endif
