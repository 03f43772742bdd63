/* catalog/catalog.h - accounts, databases, snapshots and shares, in SQL. It blocks, so it is never
 * used on the gateway's loop. Write SQL that both SQLite and PostgreSQL accept. On both, text
 * sorts by its bytes and lower() changes only ASCII.
 *
 * A connection remembers its first failure. From then on queries find nothing and change nothing,
 * so a caller checks once, with catalog_ok() or catalog_commit(), before it acts on the outcome. */
#ifndef BROOD_CATALOG_CATALOG_H
#define BROOD_CATALOG_CATALOG_H

#include <jansson.h>
#include <stdbool.h>
#include <stdint.h>

#include "base/macros.h"

/* In the data folder. */
#define CATALOG_FILE "catalog.sqlite"
#define USAGE_FILE   "usage.sqlite"

struct buffer;
struct catalog; /* one connection, for one thread at a time */
struct catalog_pool;
struct error;
struct id;

struct catalog_schema {
    const char *name;
    const char *const *migrations; /* scripts, ending with NULL */
};

/* Opens or creates the file, and migrates it to this version's schema. A newer one is refused. */
MUST_USE struct catalog_pool *catalog_pool_open(const char *path, struct error *err);

/* Opens the file only to read it, beside a server if one is running. A newer schema is refused. */
MUST_USE struct catalog_pool *catalog_pool_inspect(const char *path, struct error *err);

/* The same for a file with another schema, of any version. */
MUST_USE struct catalog_pool *catalog_pool_inspect_aside(const char *path, struct error *err);

/* Writes the database, as it is at one instant, to the empty file at `path`. The copy is not
 * synced. It is a single file, which can be read on a read-only disk, and stays so when it is
 * edited. */
MUST_USE bool catalog_pool_copy(struct catalog_pool *pool, const char *path, struct error *err);
MUST_USE struct catalog_pool *catalog_pool_edit_copy(const char *path, struct error *err);

/* Reads every page and index, and follows every reference. Damage is XX001. */
MUST_USE bool catalog_pool_verify(struct catalog_pool *pool, struct error *err);

/* As catalog_pool_open(), for a file with another schema. A power cut may lose its last commits. */
MUST_USE struct catalog_pool *
catalog_pool_open_aside(const char *path, const struct catalog_schema *schema, struct error *err);

/* As catalog_pool_open(), in the PostgreSQL database at `url`. Either end gives up on the other
 * after `timeout`, which also bounds the pauses within a transaction and the wait for a server that
 * is restarting. After 08006 a write may or may not have happened. */
MUST_USE struct catalog_pool *catalog_pool_connect(const char *url, int64_t timeout,
                                                   struct error *err);

/* The same, but it neither creates nor migrates the schema. */
MUST_USE struct catalog_pool *catalog_pool_visit(const char *url, int64_t timeout,
                                                 struct error *err);

/* Another schema in the database of `pool`, with connections of its own. Its transactions do not
 * wait for those of other processes, and a crash of PostgreSQL may lose the last of them. */
MUST_USE struct catalog_pool *catalog_pool_connect_aside(struct catalog_pool *pool,
                                                         const struct catalog_schema *schema,
                                                         struct error *err);

/* The same catalog through connections of its own, for what must not queue behind other work. */
MUST_USE struct catalog_pool *catalog_pool_reserve(const struct catalog_pool *pool);

/* Every connection must have been returned. Accepts NULL. */
void catalog_pool_close(struct catalog_pool *pool);

/* Never NULL, and never waits. It costs nothing to keep between statements. */
MUST_USE struct catalog *catalog_borrow(struct catalog_pool *pool);

/* Rolls back what was not committed, and frees every row that was read. */
void catalog_return(struct catalog *catalog);

/* `sql` must be a string constant, since its address keys a cache of plans. `types` has a letter
 * for each of $1, $2, ...:
 *
 *     s  const char *; NULL is NULL      i  const struct id *; none is NULL
 *     I  int64_t                         N  int64_t; 0 is NULL
 *     b  int, or a bool                  B  const struct buffer *
 *     j  const json_t *, stored as text; NULL is NULL
 *
 * A row is an object with a field for each column; bytes read as a string. Rows belong to the
 * connection until it is returned. Numbers are integers.
 *
 * Outside a transaction this waits for no writer of other rows. In PostgreSQL it may also write,
 * durably, with RETURNING: a transaction can then see such a change happen. */
json_t *catalog_rows(struct catalog *catalog, const char *sql, const char *types, ...);

/* The first row, or NULL. */
json_t *catalog_row(struct catalog *catalog, const char *sql, const char *types, ...);

/* Returns how many rows changed. Outside a transaction it is one of its own. */
size_t catalog_run(struct catalog *catalog, const char *sql, const char *types, ...);

/* The same inside a transaction, without waiting for the outcome, so that many rows cost one round
 * trip. A failure may show only at the next statement that does wait, or at the commit. */
void catalog_queue(struct catalog *catalog, const char *sql, const char *types, ...);

/* The wall time by the one clock that all nodes share. */
int64_t catalog_now(struct catalog *catalog);

/* Writing transactions run one at a time, across all nodes, so keep them short: never wait for a
 * duckling or for a database's head inside one. */
void catalog_begin(struct catalog *catalog);

/* In PostgreSQL, its statements wait only for transactions with the same `key`, if that is not
 * NULL, and a crash may lose it after it has committed. Use no other connection inside it. */
void catalog_begin_casual(struct catalog *catalog, const char *key);

MUST_USE bool catalog_commit(struct catalog *catalog, struct error *err);
void catalog_rollback(struct catalog *catalog);

MUST_USE bool catalog_ok(const struct catalog *catalog, struct error *err);

/* Forgets the failure of a change that the caller can do without. Not inside a transaction. */
void catalog_forgive(struct catalog *catalog);

/* A pin says that the borrower relies on something that it has read, although another may delete
 * the row. It lasts until the connection is returned. */
void catalog_pin(struct catalog *catalog, const void *bytes, size_t length);

/* In a cluster pins count only while their node has its row in `nodes`. So a borrower can commit
 * only if the node that it first pinned as is still there. */
void catalog_pin_as(struct catalog_pool *pool, const struct id *node);

/* Appends every pin that exists to `seen`, and then every new one until this is called with NULL.
 * For one watcher at a time. */
void catalog_watch_pins(struct catalog_pool *pool, struct buffer *seen);

#endif
