/* session/cache.h - a portal's use of the result cache.
 *
 * A value is the bytes that a run sent. Its key has all that decides them: the SQL, the parameters,
 * the formats, the settings, and the snapshots in reach. When anything is in doubt, the query is
 * simply run. */
#ifndef BROOD_SESSION_CACHE_H
#define BROOD_SESSION_CACHE_H

#include "session/portal.h"

/* Whether the text is a query that might be cached. Cheap. */
bool cache_may_apply(struct session *session, struct lexer sql);

/* Notes the parameters as they came. */
void cache_note_parameters(struct portal *portal, const struct pg_value *values, size_t count);

/* Before a portal first runs. Sets `portal->cache_hit` if the rows have been added to the output.
 * Otherwise the caller runs the portal, and then calls cache_end(). */
MUST_USE bool cache_begin(struct session *session, struct portal *portal, uint64_t row_limit,
                          struct error *err);

/* `failure` is NULL after a success. */
void cache_end(struct session *session, const struct portal *portal, const struct error *failure);

/* How much output to gather before sending it. A result that is being recorded stays whole, so that
 * those who wait for it do not wait for this session's client. */
size_t cache_batch_size(const struct session *session);

/* Before output is sent: a result that is being recorded has proved too large. */
void cache_give_up(struct session *session);

/* Before a statement of DuckDB's runs, and after each visit. */
void cache_note_statement(struct session *session, const struct traits *traits);
void cache_note_visit_end(struct session *session);

#endif
