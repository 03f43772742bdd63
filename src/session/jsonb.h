/* session/jsonb.h - PostgreSQL's type jsonb, as a temporary alias of JSON that a session gets when
 * it first misses it. A column of that type is stored as plain JSON. */
#ifndef BROOD_SESSION_JSONB_H
#define BROOD_SESSION_JSONB_H

#include "session/query.h"

bool jsonb_is_missed(const struct error *err);

/* Inside a visit. It lasts no longer than other temporary objects. */
MUST_USE bool jsonb_define(struct session *session, struct error *err);

/* Fails for a definition that would store a cast to the alias, which an export or a filtered share
 * could not read. */
MUST_USE bool jsonb_check(const struct session *session, const struct query *query,
                          struct error *err);

#endif
