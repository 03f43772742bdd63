/* session/hollow.h - a guard against a fault in DuckDB 2.0.0.
 *
 * A statement that inserts no rows can leave an empty row group in its transaction. If a bulk
 * insert then puts whole row groups behind it, scans stop at the empty one, and the rows are hidden
 * until a checkpoint. So for the rest of the transaction such a "hollow" table gets its rows in
 * sequence, which fills the empty group. DuckDB does that for a statement with RETURNING. */
#ifndef BROOD_SESSION_HOLLOW_H
#define BROOD_SESSION_HOLLOW_H

#include "session/portal.h"

/* Before a portal opens. May give it a `target` to run in its query's place. */
MUST_USE bool hollow_prepare(struct session *session, struct portal *portal, struct error *err);

/* After it has opened. Fails if it may have hidden rows all the same. */
MUST_USE bool hollow_settle(struct session *session, struct portal *portal, struct error *err);

#endif
