/* flock/internal.h - the state that flock.c and seat.c share, all under `flocks->mutex`. */
#ifndef BROOD_FLOCK_INTERNAL_H
#define BROOD_FLOCK_INTERNAL_H

#include <pthread.h>
#include <uthash.h>

#include "flock/flock.h"
#include "flock/governor.h"

/* Replica number n of a flock. Its users outlast the process that serves it. */
struct slot {
    struct duckling *duckling; /* NULL unless it runs */
    bool hatching;
    size_t seats;
    size_t users;       /* hints that are assigned here, and seats without a hint */
    int64_t left_at;    /* by its last session */
    int64_t idle_until; /* when it stops, once it has neither */
    bool stop_when_idle;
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
    UT_hash_handle hh;
};

struct flocks {
    const struct config *config;
    const struct duckling_handler *handler;
    flock_planner *planner;
    void *context;
    struct hatchery *hatchery;
    struct governor *governor;
    struct pool *stopping;

    pthread_mutex_t mutex;
    pthread_cond_t changed; /* a duckling has hatched or died */
    struct flock *flocks;
    struct seat *seats;
    int32_t last_seat_number;
    size_t living; /* ducklings, also those that are stopping */
};

/* Finds or makes the scope's flock. It lasts while it has a user or a duckling. */
struct flock *flock_of(struct flocks *flocks, const struct scope *scope);

/* Starts the slot's duckling unless it runs. Unlocks meanwhile, so the slot must have a seat. */
MUST_USE bool slot_hatch(struct flocks *flocks, struct flock *flock, struct slot *slot,
                         const char *account, const struct size *size, struct error *err);

void slot_stop_if_idle(struct flocks *flocks, struct slot *slot);

/* Frees the hint if it has no seat and its time is up. */
void hint_expire(struct flock *flock, struct hint *hint);

/* Called without the lock. */
void flocks_evict_expired(struct flocks *flocks);

#endif
