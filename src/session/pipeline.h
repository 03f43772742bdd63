/* session/pipeline.h - a pipeline of one-row INSERTs, run as one.
 *
 * Drivers send a batch as Bind and Execute for every row, and DuckDB spends as long on a statement
 * as on thousands of rows. So while such messages keep coming, their rows are gathered and their
 * answers written ahead. The rows are stored before anything else happens and before the client
 * hears anything. If that fails, the answers are taken back and the first Execute gets the error.
 */
#ifndef BROOD_SESSION_PIPELINE_H
#define BROOD_SESSION_PIPELINE_H

#include "session/portal.h"

/* In place of portal_execute(). Sets `*gathered` to false if the portal must run by itself. */
MUST_USE bool pipeline_gather(struct session *session, struct portal *portal, bool *gathered,
                              struct error *err);

/* Call before each message. Stores what was gathered, unless the message may add to it. */
MUST_USE bool pipeline_expect(struct session *session, const struct message *message,
                              struct error *err);

/* Stores what was gathered, if anything. */
MUST_USE bool pipeline_store(struct session *session, struct error *err);

/* For a transaction that is lost anyway. */
void pipeline_drop(struct session *session);

#endif
