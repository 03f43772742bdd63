/* engine/filler.h - converts blocks of COPY data into DuckDB's vectors, on one thread.
 * Internal to this folder. */
#ifndef BROOD_ENGINE_FILLER_H
#define BROOD_ENGINE_FILLER_H

#include "engine/column.h"
#include "pg/copy.h"

/* What the data means. It does not change, so all threads share it. */
struct filler_plan {
    const char *table;
    struct pg_copy_splitter splitter;
    size_t count;
    struct column *columns; /* with their names */
    bool *never_null;
    bool *quoted_nulls;
};

struct filler;

MUST_USE struct filler *filler_new(const struct filler_plan *plan);

/* Accepts NULL. The plan may already be gone. */
void filler_free(struct filler *filler);

/* Fills an empty chunk with the rows of `block` from `*row` on, as many as fit, and raises `*row`.
 * An error says where the first bad row is. */
MUST_USE bool filler_fill(struct filler *filler, duckdb_v2_factory_handle factory,
                          struct pg_copy_block *block, size_t *row,
                          duckdb_v2_data_chunk_handle chunk, struct error *err);

/* Says where in the data `err` arose, and returns false. `column` may be NULL. */
bool filler_locate(const struct filler_plan *plan, uint64_t line, const char *column,
                   struct error *err);

#endif
