/* session/habits.h - PostgreSQL's types that DuckDB lacks or reads otherwise, met without changing
 * the statement. */
#ifndef BROOD_SESSION_HABITS_H
#define BROOD_SESSION_HABITS_H

#include "session/query.h"

/* Inside a visit: if `err` is about the type jsonb, makes that a temporary alias of JSON, and
 * returns whether the statement can be tried again. A column of it is stored as plain JSON. */
MUST_USE bool habits_supply_jsonb(struct session *session, struct error *err);

/* Fails for a definition that would store a cast to that alias, which an export or a filtered share
 * could not read. */
MUST_USE bool habits_check(const struct session *session, const struct query *query,
                           struct error *err);

/* After a statement has run: warns of a new column that will round what PostgreSQL's would keep. */
void habits_warn(struct session *session, const struct query *query);

#endif
