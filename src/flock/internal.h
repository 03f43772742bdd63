/* flock/internal.h - the state that the files of this folder share, all under `flocks->mutex`. */
#ifndef BROOD_FLOCK_INTERNAL_H
#define BROOD_FLOCK_INTERNAL_H

#include <pthread.h>
#include <stdatomic.h>
#include <uthash.h>

#include "flock/flock.h"
#include "flock/governor.h"

/* A seat's number has its node's number above these. */
#define SEAT_NUMBER_BITS 21

/* SQL, for PostgreSQL alone. A session that is not at its place within seconds is not coming. */
#define CATALOG_SECONDS "CAST(extract(epoch FROM now()) AS BIGINT)"
#define STILL_EXPECTED                                                                             \
    "CASE WHEN places.expected_at > " CATALOG_SECONDS " - 5 THEN places.expected ELSE 0 END"

/* On the slot's row in `places`. One machine makes none, and neither do the server's errands. */
enum claim {
    CLAIM_NONE,
    CLAIM_WANTED,
    CLAIM_HELD,
};

/* What the catalog calls a flock. */
struct flock_name {
    char text[ID_LENGTH + sizeof "/0123456789abcdef"];
};

/* Replica number n of a flock. Its users outlast the process that serves it. */
struct slot {
    struct duckling *duckling; /* NULL unless it runs */
    bool hatching;
    size_t seats;
    size_t users;       /* hints that are assigned here, and seats without a hint */
    int64_t left_at;    /* by its last session */
    int64_t idle_until; /* when it stops, once it has neither */
    bool stop_when_idle;

    enum claim claim;
    bool has_news;     /* for its row */
    size_t arrivals;   /* of sessions that the row still expects */
    json_t *hint_news; /* for each hint, whether it has come or gone; or NULL */
};

struct hint {
    char *text;
    struct slot *slot;
    size_t seats;
    int64_t expires_at; /* steady time; counts once it has no seat */
    UT_hash_handle hh;
};

struct flock {
    char *key;
    struct scope scope;
    struct slot slots[FLOCK_MOST_SLOTS];
    struct hint *hints;
    struct flock_name name;
    size_t reporters; /* in claims_report() */
    bool is_reporting;
    UT_hash_handle hh;
};

struct flocks {
    const struct config *config;
    struct cluster *cluster;
    struct catalog_pool *catalogs;
    struct catalog_pool *placements; /* for writing `places` and `hints`; NULL on one machine */
    const struct duckling_handler *handler;
    flock_planner *planner;
    void *context;
    struct hatchery *hatchery;
    struct governor *governor;
    struct pool *stopping;
    _Atomic uint64_t lapses;   /* of the node's lease; changed under the mutex */
    _Atomic int64_t review_at; /* of its claims */

    pthread_mutex_t mutex;
    pthread_cond_t changed; /* a duckling has hatched or died */
    pthread_cond_t reported;
    struct flock *flocks;
    struct seat *seats;
    int32_t last_seat_number;
    size_t living;   /* ducklings, also those that are stopping */
    bool is_closing; /* another node may still ask for a duckling, and gets none */
};

/* Finds or makes the scope's flock. It lasts while it has a user, a duckling or a claim. */
struct flock *flock_of(struct flocks *flocks, const struct scope *scope);

/* Starts the slot's duckling unless it runs. Unlocks meanwhile, so the slot must have a seat. */
MUST_USE bool slot_hatch(struct flocks *flocks, struct flock *flock, struct slot *slot,
                         const char *account, const struct size *size, struct error *err);

void slot_stop_if_idle(struct flocks *flocks, struct slot *slot);

/* Frees the hint if it has no seat and its time is up. */
void hint_expire(struct flock *flock, struct hint *hint);

struct flock_name flock_name_of(const struct scope *scope);

/* Makes sure that the berth, which has a seat, is this node's. `new_hint` may be NULL. May unlock
 * meanwhile. */
MUST_USE bool claim_take(struct flocks *flocks, struct flock *flock, const struct berth *berth,
                         const struct hint *new_hint, struct error *err);

void claim_note_hint(const struct hint *hint, bool is_here);

/* Writes the flock's news to the catalog. Unlocks meanwhile. What fails is tried again later. */
bool claims_report(struct flocks *flocks, struct flock *flock, struct error *err);
void claims_report_all(struct flocks *flocks);

/* The slot is no longer this node's. Its duckling stops once its sessions have left. */
void slot_vacate(struct flocks *flocks, struct flock *flock, struct slot *slot);

/* The rest are called without the lock. */

MUST_USE struct catalog_pool *placements_open(struct catalog_pool *catalogs, struct error *err);
void claims_sweep(struct flocks *flocks);

/* Has every node compare its claims with the catalog soon. Does not block. */
void flocks_request_review(struct flocks *flocks);

/* Lets the other nodes call those below. */
void flocks_take_orders(struct flocks *flocks);

/* As in flock.h, for this node alone. */
void flocks_notify_here(struct flocks *flocks, const struct id *account_id, const char *verb);
void flocks_shut_down_here(struct flocks *flocks, const char *key, bool now);
void flocks_kill_here(struct flocks *flocks, const struct id *account_id);
MUST_USE json_t *flocks_survey_here(struct flocks *flocks);
struct id seats_account_of(struct flocks *flocks, int32_t number);
void seats_cancel(struct flocks *flocks, int32_t number, const uint32_t *secret);

/* Ends the sessions of the token or account `id` or, if that is NULL, those that have expired. */
void seats_evict(struct flocks *flocks, const struct id *id, const struct error *why);

#endif
