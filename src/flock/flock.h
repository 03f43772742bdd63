/* flock/flock.h - which ducklings run, and which session sits on which. A scope has one flock: a
 * single duckling if it writes, and up to `size` replicas if it only reads. Ducklings start when a
 * session needs them and stop when idle. In a cluster a flock spreads over the nodes, and each
 * function acts on all of them unless it says "here". Safe from any thread; blocks. */
#ifndef BROOD_FLOCK_FLOCK_H
#define BROOD_FLOCK_FLOCK_H

#include "flock/duckling.h"
#include "flock/policy.h"

struct catalog_pool;
struct cluster;
struct config;
struct flocks;
struct seat; /* one session's place on a duckling */

/* A duckling that runs already keeps its size until it has no session. */
struct flock_plan {
    const struct size *size;
    size_t ducklings;
    int64_t cooldown;
};

/* Says what the scope's account has chosen. It is asked for each seat, and may block. */
typedef bool flock_planner(void *context, const struct scope *scope, struct flock_plan *plan,
                           struct error *err);

/* Everything is borrowed. The cluster has yet to be joined. When its lease lapses, every duckling
 * here is killed. */
MUST_USE struct flocks *flocks_open(const struct config *config, struct cluster *cluster,
                                    struct catalog_pool *catalogs,
                                    const struct duckling_handler *handler, flock_planner *planner,
                                    void *context, struct error *err);

/* Stops every duckling here, and returns when all have died. No seat may be left. Accepts NULL. */
void flocks_stop(struct flocks *flocks);

/* Accepts NULL. */
void flocks_close(struct flocks *flocks);

/* Stops the ducklings here that have been idle for their cooldown, and ends the sessions whose
 * token has expired. Call it about once a second. */
void flocks_sweep(struct flocks *flocks);

/* As governor_tick(). */
void flocks_govern(struct flocks *flocks);

/* Sends a notice to each duckling of the accounts, an array of objects with an `account_id`. */
void flocks_notify(struct flocks *flocks, const json_t *accounts, const char *verb);

/* Makes the scope's ducklings stop as soon as they are idle or, with `now`, at once. */
void flocks_shut_down(struct flocks *flocks, const struct scope *scope, bool now);

/* Returns once every duckling of the account has exited. */
void flocks_kill(struct flocks *flocks, const struct id *account_id);

/* Ends the sessions of a token or account, whose id this is. They have stopped on return. */
void flocks_evict(struct flocks *flocks, const struct id *id, const struct error *why);

/* An object whose keys are the ids of the tokens that have a session here. The caller owns it. */
MUST_USE json_t *flocks_tokens(struct flocks *flocks);

/* Every living duckling here. */
struct ducklings flocks_ducklings(struct flocks *flocks);

/* An object that has, for the id of each account with ducklings, an array that describes them. The
 * caller owns it. */
MUST_USE json_t *flocks_survey(struct flocks *flocks);

/* Where in a cluster a session is to sit. */
struct berth {
    struct id node;
    size_t slot;
    bool is_expected; /* the catalog counts the session already */
};

struct seat_request {
    struct scope scope;
    const char *account; /* its name */
    struct id token_id;
    int64_t expires_at;        /* wall time; 0 for never */
    const int64_t *cooldown;   /* NULL for the plan's */
    const char *hint;          /* equal hints get the same replica; may be NULL */
    int64_t hint_ttl;          /* how long that outlasts the hint's last session */
    struct id parent_token_id; /* whose eviction also ends the session; may be none */
    const struct berth *berth; /* NULL to choose among the ducklings here */
};

/* Chooses among the ducklings of a cluster. After 57P03 another try may succeed. */
MUST_USE bool flocks_locate(struct flocks *flocks, const struct seat_request *request,
                            struct berth *berth, struct error *err);

/* Picks a duckling here, starting it if need be. The session has not begun yet. Fails with 57P03 if
 * the berth is no longer this node's. */
MUST_USE struct seat *seat_take(struct flocks *flocks, const struct seat_request *request,
                                struct error *err);

/* Stands for a seat that the named node keeps. That node says why the session ends, if it can. Such
 * a seat has no duckling and no number. */
MUST_USE struct seat *seat_elsewhere(struct flocks *flocks, const char *node_name);

/* Begins the session, with `options` (borrowed) as session_serve() takes them, plus `database`.
 * Returns the gateway's end of the session's socket, or -1. */
MUST_USE int seat_connect(struct seat *seat, const json_t *options, struct error *err);

/* Borrowed from the seat. */
struct duckling *seat_duckling(const struct seat *seat);

/* Positive, and unique among the seats that exist. */
int32_t seat_number(const struct seat *seat);

/* What its client must show to cancel. */
uint32_t seat_secret(const struct seat *seat);

/* False for good once this node's lease has lapsed. Then nothing more that the session says may
 * reach its client, since it may be stale. Only reads a clock. */
bool seat_is_served(const struct seat *seat);

/* The token of the session with that number, if it sits on that duckling. Otherwise none. */
struct id flocks_token_of(struct flocks *flocks, const struct duckling *duckling, int32_t number);

/* The account of the session with that number, or none. */
struct id flocks_account_of(struct flocks *flocks, int32_t number);

/* Cancels what the session with that number is running, if it still exists and has that secret.
 * With NULL, any will do. */
void flocks_cancel(struct flocks *flocks, int32_t number, const uint32_t *secret);

/* Why the session's socket closed, if the duckling did not say. Does not block. */
void seat_explain_end(struct seat *seat, struct error *err);

/* Cancels what the session is running, and frees the seat. Accepts NULL. */
void seat_leave(struct seat *seat);

#endif
