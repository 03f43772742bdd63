/* workspace/transcribe.h - a logical copy of one attached database into another, which is empty.
 * Only rows that a query would see are copied. Called without the workspace's lock. */
#ifndef BROOD_WORKSPACE_TRANSCRIBE_H
#define BROOD_WORKSPACE_TRANSCRIBE_H

#include "engine/engine.h"

MUST_USE bool transcribe(const char *from, const char *to, struct error *err);

/* Fails with 0A000, naming the object, if DuckDB 1.4 could not read a copy of the database. DuckDB
 * itself would write some of these, and lose others without a word. */
MUST_USE bool transcribe_check_portable(const char *database, struct error *err);

#endif
