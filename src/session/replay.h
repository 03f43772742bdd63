/* session/replay.h - a guard against a fault in DuckDB 2.0.0.
 *
 * For ALTER TABLE ... TYPE, and for some forms of ADD COLUMN ... DEFAULT, the WAL holds the
 * expression and not its values. Every replica, share and recovery computes them again, without the
 * session's settings and search path. They would get other values, or fail to open the database. */
#ifndef BROOD_SESSION_REPLAY_H
#define BROOD_SESSION_REPLAY_H

#include "session/query.h"

/* Just before the query runs, in its transaction: fails with 0A000 if it may replay otherwise. */
MUST_USE bool replay_check(struct session *session, const struct query *query, struct error *err);

#endif
