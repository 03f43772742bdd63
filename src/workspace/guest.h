/* workspace/guest.h - one session's standing in the workspace: the databases that this duckling
 * has attached, which change under the sessions as snapshots age, leases move and shares end.
 *
 * A session brackets all its work in DuckDB (bind, execute, fetch, commit) so:
 *
 *     if (guest_enter(guest, &visit, err)) {
 *         do
 *             ok = attempt(err);
 *         while (!ok && guest_mend(guest, restart, session, err));
 *     }
 *     guest_leave(guest, what_is_still_open);
 *
 * A guest belongs to its session's thread. */
#ifndef BROOD_WORKSPACE_GUEST_H
#define BROOD_WORKSPACE_GUEST_H

#include <jansson.h>
#include <stdint.h>

#include "sql/command.h"

struct connection;
struct error;
struct guest;

/* Who this duckling serves. It never changes. */
struct tenant {
    const char *account;
    const char *duckling; /* <account>.rw or <account>.rs.<n> */
    bool read_only;       /* a read-scaling token */
    bool saas_mode;
};

const struct tenant *guest_tenant(const struct guest *guest);

/* Borrowed. Its current database is the one that the client asked for. */
struct connection *guest_connection(struct guest *guest);

/* Whether the account may write only some schemas of a database. Every statement is then planned
 * from its text before it runs, so a write needs a transaction, in which both see one catalog. */
bool guest_is_confined(const struct guest *guest);

struct visit {
    struct lexer sql;      /* empty to go on with what is open: fetch more, or commit */
    bool writes;           /* may change a database; committing counts if the transaction wrote */
    bool may_write_later;  /* is inside a transaction block that is not READ ONLY */
    int64_t max_staleness; /* of the snapshots that it reads */
    int64_t timeout;       /* 0 for none */
};

/* Attaches or refreshes what the statement needs. Fails with 40001 or 42501 if the session's open
 * transaction or rows rest on a database that has since been handed over or revoked: the session
 * must then roll back and drop every portal and cursor. Call guest_leave() even after a failure. */
MUST_USE bool guest_enter(struct guest *guest, const struct visit *visit, struct error *err);

/* Between chunks: fails if the visit has been cancelled, has timed out or was revoked. */
MUST_USE bool guest_check(struct guest *guest, struct error *err);

/* Sleeps until `deadline`, until guest_check() would fail, or until any thread wakes the guest,
 * which it may have done beforehand. */
void guest_doze(struct guest *guest, int64_t deadline);
void guest_wake(struct guest *guest);

/* Call after any failure in DuckDB. Returns true if the cause (a database that was not attached
 * yet, or not writable) is mended and the attempt should be made again. Otherwise it makes `err`
 * precise: why the statement was interrupted, or 25006 or 40001 for a refused write.
 *
 * `restart` is NULL, or rolls back and begins again a transaction in which this is the first
 * statement; without it a write inside a transaction cannot be mended. */
MUST_USE bool guest_mend(struct guest *guest, bool (*restart)(void *session, struct error *err),
                         void *session, struct error *err);

/* Flags for what stays open after a visit. */
enum {
    GUEST_HOLDS_TRANSACTION = 1, /* in DuckDB; a result that still streams counts */
    GUEST_HOLDS_ROWS = 2,        /* a portal or cursor with rows not yet sent */
};

/* May also be called without a visit, to say that less is open now. */
void guest_leave(struct guest *guest, unsigned holds);

/* Runs one of Brood's statements, outside any visit. On success, if the form has columns, `*rows`
 * is an array of objects that the caller owns. */
MUST_USE bool guest_command(struct guest *guest, const struct command *command, json_t **rows,
                            struct error *err);

#endif
