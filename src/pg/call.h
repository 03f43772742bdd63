/* pg/call.h - Call, the one message that Brood adds to the protocol: an HTTP request for SQL, as
 * the gateway passes it to a session. No I/O.
 *
 * The answer is the last statement's result as a document in CopyData messages, CommandComplete,
 * PG_CALL_CLEAN if the session is as good as new, and ReadyForQuery; or an error at any point. */
#ifndef BROOD_PG_CALL_H
#define BROOD_PG_CALL_H

#include "base/buffer.h"
#include "base/reader.h"
#include "pg/layout.h"

#define PG_CALL       'h'
#define PG_CALL_CLEAN 'h'

struct error;

struct pg_call {
    enum row_format format; /* of a document */
    const char *sql;
    const char *parameters; /* a JSON array */
};

void pg_add_call(struct buffer *out, const struct pg_call *call);
MUST_USE bool pg_decode_call(struct reader body, struct pg_call *call, struct error *err);

#endif
