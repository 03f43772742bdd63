/* sync/side.h - one of the two servers of a run, over the Postgres protocol. */
#ifndef BROOD_SYNC_SIDE_H
#define BROOD_SYNC_SIDE_H

#include <libpq-fe.h>

#include "base/buffer.h"
#include "sync/job.h"

enum dialect {
    DIALECT_BROOD,
    DIALECT_MOTHERDUCK, /* DuckDB's SQL too, but without COPY or settings */
    DIALECT_POSTGRES,
};

/* Starts out zeroed. Call side_close() even after a failure; it rolls back what is open. */
struct side {
    PGconn *connection;
    enum dialect dialect;
    bool is_remote;
    json_t *database; /* its name */
};

MUST_USE bool side_open_local(struct side *side, const struct job *job, const char *database,
                              struct error *err);
MUST_USE bool side_open_remote(struct side *side, const struct job *job, struct error *err);
void side_close(struct side *side);

/* SQL is written with a format. %N is a name and %L a literal, both quoted; %s is SQL. */
void sql_write(struct buffer *sql, const char *format, ...);

/* Runs one statement. Returns an array of rows, which the caller owns; each is an array of strings
 * and nulls. For small results. */
MUST_USE json_t *side_query(struct side *side, struct error *err, const char *format, ...);
MUST_USE bool side_run(struct side *side, struct error *err, const char *format, ...);

/* `from` is SQL. */
MUST_USE bool side_count(struct side *side, const char *from, int64_t *count, struct error *err);

/* NULL for a null, and for what is not there. */
const char *cell(const json_t *rows, size_t row, size_t column);

/* Fills `err` from a result, which may be NULL, and says which side it came from. Returns false. */
bool side_fail(const struct side *side, const PGresult *result, struct error *err);

/* The qualified SQL name of {schema, table_name}. The caller frees it. */
MUST_USE char *side_name_table(const struct side *side, const json_t *place);

#endif
