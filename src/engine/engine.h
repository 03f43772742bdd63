/* engine/engine.h - the process's one DuckDB instance. No DuckDB type leaves this folder.
 * Once open, it is safe from any thread. */
#ifndef BROOD_ENGINE_ENGINE_H
#define BROOD_ENGINE_ENGINE_H

#include <jansson.h>
#include <stdbool.h>

#include "base/macros.h"

struct connection;
struct error;

/* Opens DuckDB with no database and no thread, so that the process may still fork. */
MUST_USE bool engine_open(struct error *err);

/* Sets a DuckDB option for the whole instance. */
MUST_USE bool engine_configure(const char *name, const char *value, struct error *err);

/* Tries a value for an option without affecting any connection. Returns the value as DuckDB spells
 * it, which the caller frees. */
MUST_USE char *engine_try_option(const char *name, const char *value, struct error *err);

/* Whether all that DuckDB keeps in its buffers is blocks of databases, and at most that much. */
bool engine_holds_only_cache(int64_t most_bytes);

/* An option's value for connections that have not set it, which the caller frees. NULL if there is
 * no such option. */
MUST_USE char *engine_option(const char *name);

enum attach_mode {
    ATTACH_WRITABLE,
    ATTACH_READ_ONLY, /* replaces a read-only database of that name, if there is one */
    ATTACH_MAPPED,    /* the same, reading through mmap */
};

MUST_USE bool engine_attach(const char *name, const char *path, enum attach_mode mode,
                            struct error *err);

/* Never checkpoints. Open transactions keep the database until they end. */
MUST_USE bool engine_detach(const char *name, struct error *err);

/* Defines the SQL function `name`, of `arguments` (0 or 1) VARCHARs, which returns VARCHAR and
 * is constant within a query. `body` returns text for the engine to free, or NULL on failure. */
MUST_USE bool engine_define_function(const char *name, int arguments,
                                     char *(*body)(const char *argument, struct error *err),
                                     struct error *err);

/* Whether a fatal error has disabled the instance or a database. The process must then end. */
bool engine_has_failed(void);

/* Whether the commit is durable, and only the checkpoint that followed it has failed. */
bool engine_failed_after_commit(const struct error *err);

/* A DuckDB connection: one thread at a time, bar connection_interrupt(). */
MUST_USE struct connection *connection_open(struct error *err);

/* Rolls back what is open. Accepts NULL. */
void connection_close(struct connection *connection);

/* Stops the statement that is running now, with 57014. If none is, it may have no effect. */
void connection_interrupt(struct connection *connection);

/* Sets a DuckDB option for this connection alone. */
MUST_USE bool connection_configure(struct connection *connection, const char *name,
                                   const char *value, struct error *err);

/* Fails with 25P02 if an error has spoilt the open transaction. DuckDB's COMMIT would then roll it
 * back and report success. */
MUST_USE bool connection_check_transaction(struct connection *connection, struct error *err);

/* Makes `database` the current one. */
MUST_USE bool connection_use(struct connection *connection, const char *database,
                             struct error *err);

/* The search path as DuckDB spells it, such as `flights.main`. The caller frees it. */
MUST_USE char *connection_search_path(struct connection *connection);

/* Runs Brood's own SQL, one statement or several. Unless `rows` is NULL it gets the last
 * statement's result, an array of arrays of strings and nulls, which the caller then owns. */
MUST_USE bool connection_run(struct connection *connection, const char *sql, json_t **rows,
                             struct error *err);

#endif
