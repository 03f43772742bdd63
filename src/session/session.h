/* session/session.h - the Postgres protocol after login, for one client, on one thread. */
#ifndef BROOD_SESSION_SESSION_H
#define BROOD_SESSION_SESSION_H

#include <jansson.h>
#include <stdbool.h>

#include "base/macros.h"

struct error;
struct guest;

/* Defines the SQL functions through which sessions see their settings. Call it once, after
 * engine_open() and before the engine's configuration is locked. */
MUST_USE bool session_define_functions(struct error *err);

/* The DuckDB options that sessions and their turns set, as a list literal for `allowed_configs`. */
const char *session_engine_settings(void);

/* Serves the blocking socket `fd` (borrowed) until the client leaves or a FATAL error is sent.
 * The gateway has sent AuthenticationOk and BackendKeyData; this goes on with ParameterStatus
 * and ReadyForQuery. Returns early if engine_has_failed(). `options` (borrowed) holds:
 *
 *     process_id   what pg_backend_pid() reports
 *     settings     an object of strings: the start-up packet's settings, with `options` unfolded
 *     limits       {message_bytes, sql_bytes, statement_timeout_ms?, max_rows?}; SET lifts none */
void session_serve(int fd, struct guest *guest, const json_t *options);

#endif
