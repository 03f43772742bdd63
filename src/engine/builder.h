/* engine/builder.h - makes DuckDB values of a given type from Postgres input, for parameters and
 * for COPY. Internal to this folder. */
#ifndef BROOD_ENGINE_BUILDER_H
#define BROOD_ENGINE_BUILDER_H

#include "base/buffer.h"
#include "base/reader.h"
#include "engine/column.h"

struct builder {
    duckdb_v2_factory_handle factory;
    bool may_round; /* a decimal to its column's scale, as storing it does in Postgres */
    struct buffer text;
    struct buffer literal;
};

void builder_clear(struct builder *builder);

/* The value, which is not NULL, as valid UTF-8 in Postgres's text form. A binary value has the type
 * that its `oid` says. `*text` lasts until the next call. */
MUST_USE bool builder_text(struct builder *builder, const struct pg_value *value,
                           struct reader *text, struct error *err);

/* For a column without children: changes `*text` into what DuckDB casts to the right value, or
 * for a BLOB into its bytes. That lasts until the next call. */
MUST_USE bool builder_adapt(struct builder *builder, const struct column *column,
                            struct reader *text, struct error *err);

/* For any column. `text` is NULL for SQL's NULL. The caller destroys `*out`. */
MUST_USE bool builder_build(struct builder *builder, const struct column *column,
                            const struct reader *text, duckdb_v2_value_handle *out,
                            struct error *err);

#endif
