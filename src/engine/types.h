/* engine/types.h - the mapping from DuckDB's types to Postgres's, for SQL to use. */
#ifndef BROOD_ENGINE_TYPES_H
#define BROOD_ENGINE_TYPES_H

#include <stdbool.h>

#include "base/macros.h"

struct error;

/* Defines brood_type_oid(type) and brood_type_modifier(type), which return as a BIGINT what
 * RowDescription would state for a type spelled as in duckdb_columns().data_type. A name that
 * cannot be resolved counts as text. */
MUST_USE bool engine_define_type_functions(struct error *err);

#endif
