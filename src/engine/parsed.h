/* engine/parsed.h - the inside of statements and arguments. Internal to this folder. */
#ifndef BROOD_ENGINE_PARSED_H
#define BROOD_ENGINE_PARSED_H

#include "engine/column.h"
#include "engine/statement.h"
#include "sql/lexer.h"

struct parameter {
    bool used;
    uint32_t oid;         /* declared or guessed; 0 leaves it to `wanted` */
    struct column wanted; /* what DuckDB inferred; without a type if nothing */
};

struct statement {
    struct connection *connection;
    char *sql;
    duckdb_v2_sql_statement_handle parsed;
    enum statement_kind kind;
    bool uses_oids;
    bool plans_anew;

    struct parameter *parameters;
    size_t parameter_count;
    struct shape shape; /* zeroed until known */

    unsigned runs;                            /* since the connection's epoch last changed */
    uint64_t epoch;                           /* that epoch */
    duckdb_v2_prepared_statement_handle plan; /* only if DuckDB reuses it */
};

struct arguments {
    duckdb_v2_str *names; /* owned */
    duckdb_v2_value_handle *values;
    size_t count;
};

/* The n of $n, or of a ? that follows `*highest`, which it raises. 0 for any other token. */
size_t parameter_number(struct token token, size_t *highest);

/* Starts a run. `arguments` may be NULL. */
MUST_USE bool statement_submit(struct statement *statement, const struct arguments *arguments,
                               duckdb_v2_result_handle *result, struct error *err);

/* Runs a statement of several steps until the columns of the last one are known. */
MUST_USE bool source_reach_last_step(duckdb_v2_result_handle source, struct error *err);

void shape_read(struct shape *shape, duckdb_v2_schema_handle schema, bool oids);
void shape_clear(struct shape *shape);

#endif
