/* session/session.h - the Postgres protocol after login, for one client, on one thread. */
#ifndef BROOD_SESSION_SESSION_H
#define BROOD_SESSION_SESSION_H

#include <jansson.h>

struct guest;

/* Serves the blocking socket `fd` (borrowed) until the client leaves or a FATAL error is sent.
 * The gateway has sent AuthenticationOk and BackendKeyData; this goes on with ParameterStatus
 * and ReadyForQuery. Returns early if engine_has_failed(). `options` (borrowed) holds:
 *
 *     process_id   what pg_backend_pid() reports
 *     settings     an object of strings: the start-up packet's settings, with `options` unfolded
 *     limits       {message_bytes, sql_bytes, statement_timeout_ms?, max_rows?}; SET lifts none */
void session_serve(int fd, struct guest *guest, const json_t *options);

#endif
