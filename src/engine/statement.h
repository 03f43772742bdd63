/* engine/statement.h - one parsed statement of a connection, and the values of its parameters.
 *
 *     statement_parse -> [statement_bind -> [statement_describe]] -> result_open, any number of
 * times
 *
 * Free all of them before the connection closes. An error's position counts bytes of the text. */
#ifndef BROOD_ENGINE_STATEMENT_H
#define BROOD_ENGINE_STATEMENT_H

#include "engine/engine.h"
#include "pg/layout.h"

struct arguments;
struct statement;

enum statement_kind {
    STATEMENT_UNSUPPORTED, /* ATTACH, EXPORT, LOAD and whatever else is not below */
    STATEMENT_QUERY,
    STATEMENT_CHANGE,     /* INSERT, UPDATE, DELETE, MERGE */
    STATEMENT_DEFINITION, /* CREATE, ALTER, DROP, COMMENT */
    STATEMENT_COPY,
    STATEMENT_EXPLAIN,
    STATEMENT_SET,
    STATEMENT_UTILITY, /* CALL, PRAGMA, CHECKPOINT, VACUUM */
    STATEMENT_SEVERAL, /* run in steps: it has a PIVOT, copies a database, or is some ALTER */
};

/* The columns of a result. */
struct shape {
    struct shape_column {
        char *name;
        struct pg_type type;
    } * columns;
    size_t count;

    /* Equal for shapes that a client decodes alike. Never 0. */
    uint64_t fingerprint;
};

/* Fails unless DuckDB finds exactly one statement in the text. */
MUST_USE struct statement *statement_parse(struct connection *connection, const char *sql,
                                           size_t length, struct error *err);

/* Accepts NULL. */
void statement_free(struct statement *statement);

/* Makes UINTEGER stand for Postgres's oid in its parameters and columns, as it does in queries on
 * the catalog. Call it before statement_bind(). */
void statement_use_oids(struct statement *statement);

/* Makes every run bind it again. */
void statement_keep_no_plan(struct statement *statement);

enum statement_kind statement_kind(const struct statement *statement);

/* Resolves names, and finds a type for each parameter that `declared` leaves out or gives as 0.
 * Runs nothing. */
MUST_USE bool statement_bind(struct statement *statement, const uint32_t *declared, size_t count,
                             struct error *err);

/* The highest $n, or as many as were declared. */
size_t statement_parameter_count(const struct statement *statement);

/* The OID of $(index + 1), once bound. */
uint32_t statement_parameter_type(const struct statement *statement, size_t index);

/* The columns of a bound statement that returns rows; they belong to it. Runs nothing, but for the
 * search for a PIVOT's column names. Fails with 42P18 if they depend on a parameter's value. */
MUST_USE const struct shape *statement_describe(struct statement *statement, struct error *err);

/* From one value for each parameter of a statement. */
MUST_USE struct arguments *arguments_decode(struct statement *statement,
                                            const struct pg_value *values, struct error *err);

/* From the one row of `query`, whose column names ("1", "2", ...) name the parameters.
 * Those that the statement does not use are left out. */
MUST_USE struct arguments *arguments_evaluate(struct statement *statement, struct statement *query,
                                              struct error *err);

/* Accepts NULL. */
void arguments_free(struct arguments *arguments);

#endif
