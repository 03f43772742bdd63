/* session/definitions.h - the tables, views and macros of an edition, as the result cache must know
 * them. Listing macros takes DuckDB tens of milliseconds, so that is done once for each change
 * of them, by one replica, and kept in the result cache itself. */
#ifndef BROOD_SESSION_DEFINITIONS_H
#define BROOD_SESSION_DEFINITIONS_H

#include "workspace/edition.h"

/* The key of the macros that replace a built-in function. Syntax can call those without a name. */
#define DEFINITIONS_UNNAMED ""

/* Returns an object that the caller owns but must not change, or NULL if it cannot be had. Under
 * each name, in lowercase and whatever its schema, is {table?, macro?, sql: [text that it runs]}.
 */
MUST_USE json_t *definitions_of(struct guest *guest, const struct edition *edition);

#endif
