/* workspace/workspace.h - the databases of this duckling, as its main program drives them. There
 * is one workspace in a process. Sessions use workspace/guest.h. Safe from any thread. */
#ifndef BROOD_WORKSPACE_WORKSPACE_H
#define BROOD_WORKSPACE_WORKSPACE_H

#include "workspace/guest.h"

struct channel;
struct id;

struct message;

/* In the zygote: defines Brood's SQL functions, and builds and attaches the read-only system
 * database, in which `more_sql` runs last. */
MUST_USE bool workspace_prepare(const char *more_sql, struct error *err);

/* In a duckling, before anything below. Both are borrowed for good. */
void workspace_start(struct channel *gateway, const struct tenant *tenant);

/* Enforces timeouts and cancellations, for ever. */
_Noreturn void workspace_watch(void);

/* Waits for every guest to depart, then checkpoints and detaches what is writable. */
void workspace_stop(void);

/* The account has a new database or attachment. Does not block. */
void workspace_note_new_sources(void);

/* Asks the gateway what the duckling may see, and detaches the rest. On return no statement that
 * may use something detached can start, go on or commit. */
MUST_USE bool workspace_list_sources(struct error *err);

/* Gives up the lease of that hold once no transaction needs it. Fails with 55P03 after `patience`,
 * and with 55006 if the hold is not attached (yet). */
MUST_USE bool workspace_recall(int64_t hold, int64_t patience, struct error *err);

enum tidying {
    TIDY_IF_DUE,     /* as it would by itself, were it ever quiet */
    TIDY_IF_CHANGED, /* if it is attached to write */
    TIDY_ALWAYS,     /* taking the lease if need be */
};

/* Holds new statements back for up to `patience`, until no transaction is open; then checkpoints
 * the database and drops its freed blocks. Fails with 55P03 if that moment does not come. */
MUST_USE bool workspace_tidy(const struct id *source, enum tidying zeal, int64_t patience,
                             struct error *err);

/* Unless anything is at work in DuckDB, calls `brief`, and lets nothing start until it returns. It
 * must not wait for the gateway. */
void workspace_run_if_idle(void (*brief)(void));

/* Moves a read-only attach on to the newest snapshot, if no session is at work. */
void workspace_move_on(const struct id *source);

/* Derives a filtered share's snapshot from the one that `order` hands over, and publishes it. */
MUST_USE bool workspace_filter(const struct message *order, struct error *err);

/* Copy the snapshot that `order` grants into the lent file (see shim_lend()), and the lent file
 * into the draft that it grants. The duckling is good for nothing else afterwards. */
MUST_USE bool workspace_export(const struct message *order, struct error *err);
MUST_USE bool workspace_import(const struct message *order, struct error *err);

/* The most that a read-only attach was behind at that steady time, if none has moved on since. */
int64_t workspace_lag(int64_t at);

/* Registers a session on the socket `fd`, which it takes. Does not block. */
MUST_USE struct guest *guest_arrive(int32_t process_id, int fd);

/* On the session's thread: opens its connection to `database`, or to the default one for "". */
MUST_USE bool guest_connect(struct guest *guest, const char *database, struct error *err);

/* Rolls back what is open, closes the socket and frees the guest. */
void guest_depart(struct guest *guest);

/* These ignore a session that is not here, and do not block. */
void workspace_cancel(int32_t process_id, const struct error *why);
void workspace_end_session(int32_t process_id);

#endif
