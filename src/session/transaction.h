/* session/transaction.h - PostgreSQL's transaction states, over DuckDB's transactions.
 *
 * DuckDB's transaction begins with the first statement that needs it, and a statement that stands
 * alone runs without one, in DuckDB's autocommit. */
#ifndef BROOD_SESSION_TRANSACTION_H
#define BROOD_SESSION_TRANSACTION_H

#include "session/settings.h"

struct batch;
struct query;
struct session;
struct traits;

enum block {
    BLOCK_NONE,
    BLOCK_IMPLICIT, /* several statements of one Query, or before one Sync */
    BLOCK_EXPLICIT,
    BLOCK_FAILED,
};

struct transaction {
    enum block block;
    struct savepoint *savepoints; /* the latest first */

    /* Of DuckDB's transaction: */
    bool in_engine;
    bool read_only;
    bool has_run;             /* a statement has read or written in it */
    bool has_read;            /* perhaps a table, and not only the catalog */
    uint64_t writes;          /* the statements that may have written */
    uint64_t definers_ended;  /* when it began; see workspace/edition.h */
    json_t *hollow_tables;    /* see session/hollow.h */
    struct batch *last_batch; /* of a pipeline, kept in case more rows come */
    bool evicted;             /* it rests on a database that the workspace has taken away */
};

/* Fails with 25P02 in a failed transaction, unless the query ends the failure. */
MUST_USE bool transaction_admits(const struct session *session, const struct query *query,
                                 struct error *err);

/* Around a statement of DuckDB's: before its visit, before each attempt, and after the last.
 * `failure` is NULL for a success. */
MUST_USE bool transaction_join(struct session *session, const struct traits *traits,
                               struct error *err);
MUST_USE bool transaction_start_engine(struct session *session, struct error *err);
void transaction_record(struct session *session, const struct traits *traits,
                        struct error *failure);

/* Rolls back DuckDB's transaction alone. The next statement begins another. */
MUST_USE bool transaction_undo_engine(struct session *session, struct error *err);

/* Commits, unless a transaction block is open. */
MUST_USE bool transaction_finish(struct session *session, struct error *err);

/* After any error: rolls back, or leaves a transaction block failed. */
void transaction_fail(struct session *session);

/* Rolls back whatever is open. */
void transaction_abandon(struct session *session);

/* The errors for a statement in the wrong state. They return false. */
bool transaction_refuse_block(const char *statement, struct error *err);
bool transaction_require_block(const char *statement, struct error *err);
bool transaction_refuse_write(const char *statement, struct error *err);

#endif
