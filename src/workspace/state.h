/* workspace/state.h - what the files of this folder share.
 *
 * One mutex guards it all, and one condition announces every change that someone may wait for.
 * Work that blocks (DuckDB, the gateway) is done unlocked, under a flag such as `busy`.
 * Functions here are called with the lock held, and "unlocks" marks those that drop it a while. */
#ifndef BROOD_WORKSPACE_STATE_H
#define BROOD_WORKSPACE_STATE_H

#include <pthread.h>
#include <semaphore.h>
#include <uthash.h>

#include "base/buffer.h"
#include "base/error.h"
#include "engine/plan.h"
#include "store/snapshot.h"
#include "workspace/workspace.h"

#define SYSTEM_DATABASE "md_information_schema"

/* One snapshot of a database, as DuckDB has it attached. */
struct attach {
    int64_t hold; /* the gateway's number for it */
    struct snapshot snapshot;
    char definitions[96]; /* the gateway's tag for its tables, views and macros; may be empty */
    bool writable;
    bool is_whole; /* all of its blocks are on this machine, and stay there */
    struct volume *volume;
    struct mount *mount;
};

/* A name in the workspace. It is never freed, though what it stands for may change. */
struct database {
    char *key; /* the alias in lowercase */
    char *alias;
    struct id source; /* none once the account has lost it */
    bool may_write;
    json_t *schemas; /* the only ones that may be written, or NULL */
    bool is_owner;
    bool is_derived; /* opening it may take the gateway a while */
    bool listed;

    struct attach attach; /* its volume is NULL unless attached */
    int64_t fresh_at;     /* when a read-only attach was last known to be the newest */
    int64_t attached_at;
    bool was_attached;
    size_t volumes; /* that are open, also older ones that transactions still read */

    json_t *unchecked_views; /* of a share, as of that hold; see views.c */
    int64_t views_hold;
    json_t *macros; /* likewise */
    int64_t macros_hold;

    _Atomic int64_t within_quota_until; /* unless a new map is published before then */

    bool busy;                /* someone is changing the attach */
    bool replacing;           /* DuckDB may have a newer attach than `attach` says */
    bool claiming;            /* a thread is waiting for the lease */
    unsigned yielding;        /* the lease is being given up, so no new writer may start */
    int64_t kept_until;       /* a new lease is not given up before its statement has used it */
    struct error claim_error; /* of the last claim; its SQLSTATE is empty if there was none */
    UT_hash_handle hh;
};

/* A database that a guest's statement or transaction names, or has on its search path. */
struct use {
    struct database *database;
    bool now;      /* by the present visit */
    bool earlier;  /* by an earlier visit of the open transaction */
    bool written;  /* perhaps */
    bool outdated; /* the transaction may have read an attach whose lease has since gone */
};

struct guest {
    int32_t process_id;
    int fd;
    struct connection *connection;
    const char *first_database; /* its alias, once the guest has connected */

    struct visit visit;
    bool visiting;
    bool running; /* in DuckDB, or about to be; a visit that is waiting for something is not */
    unsigned holds;
    int mends_left;
    uint64_t detaches_seen;
    int64_t deadline; /* of the visit; 0 for none */
    int64_t left_at;
    int64_t at_work_since; /* in a visit or a transaction */
    int64_t disturbed_at;  /* see workspace/edition.h */

    struct use *uses;
    size_t use_count;
    struct database *claimed;       /* for a write that has yet to be tried again */
    bool unjudged;                  /* its transaction has a plan unknown to confine.c */
    const struct database *suspect; /* was revoked, and the transaction may still have it open */

    /* Each is in force while its SQLSTATE is not empty. */
    struct error stop;         /* why the present visit must end */
    struct error doom;         /* why every visit fails until nothing is held */
    struct error attach_error; /* why a database that the visit names is missing */
    _Atomic bool troubled;     /* `stop` or `doom` is in force */
    sem_t bell;                /* see guest_doze() */
    bool ended;
    UT_hash_handle hh;
};

struct workspace {
    struct channel *gateway;
    const struct tenant *tenant;
    struct buffer blank_map; /* for a database that was never written */

    pthread_mutex_t mutex;
    pthread_cond_t changed;
    struct database *databases;
    struct guest *guests;
    _Atomic size_t confined; /* how many databases have `schemas` */
    bool sources_known;
    bool listing;
    bool has_quota;
    bool paused;       /* no visit may start to run */
    size_t draining;   /* while above 0, only visits of open transactions may */
    uint64_t detaches; /* so far */

    pthread_cond_t alarm; /* wakes workspace_watch() */
    int64_t alarm_at;
};

extern struct workspace workspace;

void workspace_lock(void);
void workspace_unlock(void);
void workspace_announce(void);

/* Unlocks until something changes. Returns false once `deadline` has passed. */
bool workspace_wait(int64_t deadline);

#define FOR_EVER INT64_MAX

static inline bool in_force(const struct error *err)
{
    return err->sqlstate[0] != '\0';
}

/* sources.c */

/* The database that the account has under this name, or NULL. */
struct database *sources_find(const char *name, size_t length);

/* Lists the sources again if they may have changed. Unlocks. */
MUST_USE bool sources_update(struct error *err);

/* The same, whether or not a change is known of. Unlocks. */
MUST_USE bool sources_relist(struct error *err);

/* On the guest's thread: dooms it if its transaction does have the `suspect` open. Unlocks. */
void guest_settle_suspicion(struct guest *guest);

/* database.c; all of these unlock. */

enum appetite {
    WANT_TO_READ,
    WANT_LEASE_IF_FREE,
    WANT_LEASE_IF_IDLE,
};

/* Attaches the database, or moves a read-only attach on if it is staler than that. After a
 * failure it is not attached. */
MUST_USE bool database_ensure(struct database *database, int64_t max_staleness,
                              enum appetite appetite, struct error *err);

/* Starts to wait for the lease, on another thread, unless `claiming` is set already. */
void database_claim(struct database *database);

/* Waits until the database is not busy, and makes it so. */
void database_seize(struct database *database);
void database_let_go(struct database *database);

/* Whether, after the failure `err`, a writable attach is of no more use: a sync has failed, which
 * `err` then says, or DuckDB has invalidated it after a failed checkpoint. Does not unlock. */
bool database_is_broken(const struct database *database, struct error *err);

/* These need it seized. To abandon a broken attach is to detach it and give its lease up, so that
 * the next statement loads the head again. */
void database_detach(struct database *database);
void database_abandon(struct database *database);

/* Checkpoints, and drops freed blocks. Also needs that no transaction is open. Fails only if it had
 * to abandon the attach. */
MUST_USE bool database_tidy(struct database *database, struct error *err);

/* Whether there is a writable attach with anything to checkpoint or tidy. Does not unlock. */
bool database_is_untidy(const struct database *database);

/* quota.c */

/* Fails with 53100 if the visit may add to a database whose owner is over the quota. Unlocks. */
MUST_USE bool guest_check_quota(struct guest *guest, struct error *err);

/* keeper.c; both unlock. */

/* Before an attach is replaced or detached, with the database seized. */
void keeper_keep(const struct database *database);

/* After a visit. */
void keeper_let_go(void);

/* tidy.c */

/* Tidies after a checkpoint or large writes, if nobody is at work. Unlocks. */
void tidy_if_quiet(struct database *database);

/* lease.c */

/* The transaction for which a lease was claimed counts as a writer from its first read on, or under
 * a busy rival it would never get to its write. Once the transaction does, the lease need no
 * longer be kept for it. */
void lease_note_retry(struct guest *guest);
void lease_end_retry(struct guest *guest);

/* Detaches a writable attach once no transaction needs it, or fails with 55P03. Unlocks. */
MUST_USE bool lease_yield(struct database *database, int64_t patience, struct error *err);

/* confine.c and views.c; the two checks come before a statement runs, and take the lock. */

MUST_USE bool confine_check(struct guest *guest, struct statement *statement,
                            const struct arguments *arguments, struct error *err);
MUST_USE bool views_check(struct guest *guest, const struct statement *statement,
                          struct error *err);

bool confine_allows_lease(const struct database *database);
bool confine_refuse_unjudged(const struct database *database, struct error *err);
/* edition.c */

/* An attach is about to change. */
void editions_disturb(void);

/* uses.c */

struct use *guest_find_use(const struct guest *guest, const struct database *database);

/* Marks what the visit's SQL and `search_path` name. Returns whether it lists every database. */
bool guest_note_uses(struct guest *guest, const char *search_path);

/* watch.c */

/* Makes the present visit end with this error, and later ones too until the session has dropped all
 * that it holds. */
void guest_doom(struct guest *guest, const struct error *why);

void watch_set_alarm(int64_t at);

#endif
