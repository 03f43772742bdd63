/* engine/internal.h - what the files of this folder share. Only they may include it. */
#ifndef BROOD_ENGINE_INTERNAL_H
#define BROOD_ENGINE_INTERNAL_H

#include <duckdb_v2.h>

#include "engine/engine.h"

duckdb_v2_connection_handle connection_handle(struct connection *connection);
duckdb_v2_factory_handle connection_factory(struct connection *connection);

/* Turns the error of a failed DuckDB call into `err`, destroys it, and returns false. */
bool engine_fail(duckdb_v2_error_info_handle *info, struct error *err);

#endif
