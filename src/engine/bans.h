/* engine/bans.h - DuckDB's functions that no session may call, however it comes to name them. */
#ifndef BROOD_ENGINE_BANS_H
#define BROOD_ENGINE_BANS_H

#include "engine/engine.h"

/* Once, before any session. A call of one then fails with 42501. */
MUST_USE bool bans_impose(struct connection *connection, struct error *err);

/* Whether DuckDB's message is its refusal of such a call. If so, sets `err`. */
bool bans_explain(const char *message, struct error *err);

#endif
