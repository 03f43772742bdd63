/* session/shelf.h - the listings that a statement reads in place of DuckDB's catalog, which DuckDB
 * can only scan whole. See "Listings" in compat/README.md. */
#ifndef BROOD_SESSION_SHELF_H
#define BROOD_SESSION_SHELF_H

#include "session/query.h"

/* In the zygote, before the catalog's macros are defined. */
MUST_USE bool shelf_prepare(struct error *err);

/* Inside a visit, these bracket the engine's work on the query. A statement that is bound without
 * them is slower, and has the same rows. Nothing is lent after a failure. */
MUST_USE bool shelf_lend(struct session *session, const struct query *query, bool to_run,
                         struct error *err);
void shelf_take_back(void);

/* Drops the listings that are this session's alone: it has defined something, or its transaction
 * has ended. */
void shelf_forget(struct session *session);

#endif
