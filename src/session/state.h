/* session/state.h - one session, as the files of this folder share it.
 *
 * Every statement, from either protocol, takes one path:
 *
 *     query_new        sorts it: Brood's, the session's own (a verb), or DuckDB's (admitted)
 *     portal_new       pairs it with arguments and formats
 *     portal_execute   runs it, inside a visit to the workspace, and sends its rows
 *     portal_complete  sends its tag
 *
 * A function that fails only fills `err`. The message loop reports it and fails the transaction. */
#ifndef BROOD_SESSION_STATE_H
#define BROOD_SESSION_STATE_H

#include "base/error.h"
#include "session/transaction.h"
#include "session/wire.h"

struct session {
    struct wire wire;
    struct guest *guest;
    struct meter *meter;
    struct connection *connection;
    struct settings *settings;
    struct transaction transaction;

    struct prepared *prepared; /* by name */
    struct portal *portals;    /* by name; cursors too */
    struct portal *running;    /* which must outlive a COMMIT or CLOSE ALL that it runs */
    uint64_t portals_made;
    struct pipeline *pipeline; /* rows that are answered for, and not stored yet */

    struct recording *recording; /* of the running portal, for the result cache */
    bool defining;               /* the open transaction may have changed a definition */
    struct shelf *shelf;         /* of listings that other sessions must not see, or NULL */

    size_t sql_limit;
    uint64_t row_limit;
    char *first_path;     /* the engine's search path at the start, for DISCARD ALL */
    bool has_temporaries; /* objects or variables, possibly */
    bool has_jsonb;       /* see habits.h */

    bool is_last;  /* nothing follows the running statement before an implicit commit */
    bool skipping; /* to the next Sync, after an error */
    bool closing;  /* the error at hand is fatal, or the client has left */

    int64_t bytes_out_before; /* the running statement */

    bool visiting;
    unsigned holds; /* as the workspace was last told */
};

/* Adds a message that has no body. */
void session_send(struct session *session, char type);

PRINTF_LIKE(3, 4)
void session_warn(struct session *session, const char *sqlstate, const char *format, ...);

/* These wait for the client. Inside a visit they also fail when that is cancelled. If the client
 * has left or stalls, they set `closing`. */
MUST_USE bool session_flush(struct session *session, struct error *err);
MUST_USE bool session_read(struct session *session, struct message *message, struct error *err);

/* The messages of the extended protocol. */
MUST_USE bool extended_parse(struct session *session, struct reader body, struct error *err);
MUST_USE bool extended_bind(struct session *session, struct reader body, struct error *err);
MUST_USE bool extended_describe(struct session *session, struct reader body, struct error *err);
MUST_USE bool extended_execute(struct session *session, struct reader body, struct error *err);
MUST_USE bool extended_close(struct session *session, struct reader body, struct error *err);

#endif
