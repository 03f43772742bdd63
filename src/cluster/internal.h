/* cluster/internal.h - the parts of a cluster, for the files of this folder. */
#ifndef BROOD_CLUSTER_INTERNAL_H
#define BROOD_CLUSTER_INTERNAL_H

#include <pthread.h>
#include <stdatomic.h>

#include "base/buffer.h"
#include "base/error.h"
#include "cluster/cluster.h"
#include "cluster/tunnel.h"
#include "net/listener.h"

#define RETRY_PAUSE (50 * MILLISECOND)

struct service {
    const char *verb;
    cluster_server *serve;
    void *context;
};

struct lapse_hook {
    void (*stop)(void *context);
    void *context;
};

struct cluster {
    const struct config *config;
    struct catalog_pool *catalogs; /* its own, so that a busy node still renews its lease */
    struct catalog_pool *pinning;  /* the node's */
    char name[256];
    struct listener listener;
    struct tunnels *tunnels;
    struct pool *threads;
    struct buffer services;
    struct buffer lapse_hooks;

    _Atomic int64_t serves_until; /* by clock_boot(); 0 without a lease */
    atomic_bool is_draining;
    atomic_bool is_leaving;
    _Atomic uint64_t departures;
    atomic_int number;
    atomic_int hosted;    /* streams that other nodes have opened to this one */
    atomic_int strangers; /* that have connected, and not yet shown to be members */

    pthread_mutex_t reading; /* the roster from the catalog; taken before `mutex` */
    pthread_mutex_t mutex;   /* for the rest */
    pthread_cond_t changed;
    struct id self;
    json_t *roster;  /* the rows of `nodes`, oldest first; replaced under both locks */
    json_t *outages; /* by id: since when a member has been out of reach */
};

/* Returns false, and early, once the node will never serve again. */
bool cluster_pause(struct cluster *cluster, int64_t duration);

/* Runs the job on a thread that leaving waits for. Returns false, and does not, once it is leaving.
 */
MUST_USE bool cluster_run(struct cluster *cluster, void (*job)(void *), void *argument);

/* cluster_is_serving(), as tunnel_splice() takes it. */
bool cluster_may_stream(void *cluster);

/* roster.c. These return copies, which the caller owns: jansson does not order one thread's last
 * use of a value before another's freeing of it. */

/* As it was last read. */
MUST_USE json_t *roster_get(struct cluster *cluster);

/* As it is now, or NULL. */
MUST_USE json_t *roster_read(struct cluster *cluster, struct error *err);

/* The row that has `value` in `column`, for which the roster is read again if need be. Fails with
 * 57P02 if there is none. */
MUST_USE json_t *roster_find(struct cluster *cluster, const char *column, const char *value,
                             struct error *err);

/* By its key, so also the row of a lease that this node has lost. */
bool roster_is_self(const struct cluster *cluster, const json_t *member);

/* A thread: keeps the roster fresh, and deletes the rows whose lease has run out. */
void roster_watch(void *cluster);

/* reach.c */

/* A tunnel to that member, or NULL with 08006. */
MUST_USE struct tunnel *reach_dial(struct cluster *cluster, const json_t *member,
                                   struct error *err);

/* Whether another member answers, or there is none. `except` is a member's id, and may be none. */
bool reach_anyone(struct cluster *cluster, const struct id *except);

/* Notes how an attempt that began at `tried_at` went, and expels a member that stays out of reach.
 */
void reach_note(struct cluster *cluster, const struct id *node, int64_t tried_at, bool reached);

/* visits.c. A thread: accepts other nodes, and serves what they ask. */
void visits_accept(void *cluster);

#endif
