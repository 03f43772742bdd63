/* session/visit.h - work in DuckDB, bracketed as workspace/guest.h asks. */
#ifndef BROOD_SESSION_VISIT_H
#define BROOD_SESSION_VISIT_H

#include "session/state.h"
#include "sql/lexer.h"

/* Starts a visit, unless one is under way. `sql` is empty to go on with what is open. */
MUST_USE bool visit_begin(struct session *session, struct lexer sql, bool writes,
                          struct error *err);

/* Inside a visit: brings the engine's settings up to date and calls `attempt`, again for as long as
 * the workspace can mend the cause of its failure. */
MUST_USE bool visit_attempt(struct session *session,
                            bool (*attempt)(struct session *session, void *argument,
                                            struct error *err),
                            void *argument, struct error *err);

/* Makes precise the failure of work that cannot be tried again. Returns false. */
bool visit_explain(struct session *session, struct error *err);

/* Ends the visit if there is one, and tells the workspace what stays open. The message loop calls
 * it after every statement. */
void visit_end(struct session *session);

#endif
