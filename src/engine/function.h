/* engine/function.h - SQL functions, written in C, that know which session calls them. Their
 * bodies run on any of DuckDB's threads, several at once, and must not use the connection. */
#ifndef BROOD_ENGINE_FUNCTION_H
#define BROOD_ENGINE_FUNCTION_H

#include "engine/engine.h"

/* The DuckDB option through which a function finds its caller. It must stay in `allowed_configs`,
 * and out of users' reach. */
#define FUNCTION_CALLER_OPTION "brood_connection"

#define FUNCTION_MAX_ARGUMENTS 3

struct scalar_function {
    const char *name; /* replaces DuckDB's function of that name and those arguments */
    const char *arguments[FUNCTION_MAX_ARGUMENTS]; /* the names of their types */
    const char *returns;
    bool has_effects; /* otherwise it is constant within a query */

    /* Arguments and result are text; a NULL argument makes the result NULL without a call.
     * `*result` starts as NULL, for SQL's NULL, and is freed by the engine. */
    bool (*body)(void *owner, char *const *arguments, char **result, struct error *err);
};

struct table_function {
    const char *name;           /* it takes no arguments */
    const char *const *columns; /* all VARCHAR; the list ends with NULL */

    /* Returns a new array of arrays of strings and nulls. */
    json_t *(*rows)(void *owner);
};

/* The definitions are borrowed for the life of the process. */
MUST_USE bool function_define_scalar(const struct scalar_function *function, struct error *err);
MUST_USE bool function_define_table(const struct table_function *function, struct error *err);

/* Gives `owner` to the functions that this connection calls, until it is disowned. Called from a
 * connection that has no owner, they fail. */
MUST_USE bool connection_own(struct connection *connection, void *owner, struct error *err);
void connection_disown(struct connection *connection);

#endif
