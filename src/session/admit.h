/* session/admit.h - which statements may reach DuckDB, and what the protocol must know of them.
 * Sessions share one DuckDB instance, so what is not listed as harmless to the others is refused.
 */
#ifndef BROOD_SESSION_ADMIT_H
#define BROOD_SESSION_ADMIT_H

#include "compat/compat.h"
#include "engine/statement.h"
#include "sql/lexer.h"

struct traits {
    const char *tag; /* for CommandComplete; NULL for an empty statement */
    bool counted;    /* the tag ends in a number of rows */
    bool returns_rows;
    bool writes;       /* or may */
    bool changes_rows; /* and no definition */
    bool lists_only;   /* reads no table: at most the catalog */
    bool temporary;    /* may leave a temporary object or a variable */
    bool stands_alone; /* cannot share an implicit transaction */
    bool rewritten;    /* by compat_rewrite(), so positions in errors are not the client's */

    listing_set listings; /* that it reads; see shelf.h */
};

/* Parses one statement. Fails with 42501 if it is not admitted. */
MUST_USE struct statement *admit(struct connection *connection, struct lexer text,
                                 struct traits *traits, struct error *err);

#endif
