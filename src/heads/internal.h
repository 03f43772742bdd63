/* heads/internal.h - a head, for the files of this folder. */
#ifndef BROOD_HEADS_INTERNAL_H
#define BROOD_HEADS_INTERNAL_H

#include <pthread.h>
#include <sys/queue.h>
#include <uthash.h>

#include "base/buffer.h"
#include "base/error.h"
#include "heads/head.h"

struct heads {
    const struct config *config;
    struct objects *objects;
    struct cluster *cluster;
    struct catalog_pool *catalogs; /* these two are for what other nodes ask */
    moments_saver *save;

    pthread_mutex_t mutex;
    struct head *table;
};

struct contender {
    TAILQ_ENTRY(contender) link;
};

struct head {
    struct id database_id;
    struct heads *heads;
    UT_hash_handle hh;

    pthread_mutex_t saving; /* of moments; taken before `mutex` */
    pthread_mutex_t mutex;  /* for the rest; taken before the catalog's write lock */
    bool loaded;            /* so `record` is the head, and no row need be read */
    struct record record;
    struct claim claim; /* that this node has made; zeroed if it has none */
    struct moment newest;
    struct buffer moments; /* that are not saved yet */

    struct snapshot offered; /* to readers that accept some staleness */
    int64_t offered_at;      /* when that was last seen to be the head; 0 if there is no offer */
    struct id offered_by;    /* this node's id then: sweeps go on without a node that has lapsed */
    struct definitions_tag offered_tag;

    bool leased;
    uint64_t fence;
    int64_t leased_under; /* the claim's fence: a later claim does not revive the lease */
    struct duckling *holder;
    int64_t hold;
    TAILQ_HEAD(, contender) contenders;
    pthread_cond_t changed;
};

MUST_USE struct head *head_lock(struct heads *heads, const struct id *database_id);

/* As head_save_moments(), for those that this node has. */
MUST_USE bool head_save_own_moments(struct head *head, struct catalog *catalog, moments_saver *save,
                                    struct error *err);

/* The rest need the head locked. */

/* Brings `record` up to date. */
MUST_USE bool head_settle(struct head *head, struct catalog *catalog, struct error *err);

void head_note_moment(struct head *head, int64_t at);
struct definitions_tag head_present_tag(const struct head *head);

/* claim.c. On one machine every head is this node's, and none of this touches the catalog. */

bool claim_is_ours(struct head *head);

/* Claims the head unless another node has. Then that one is `record.claim.node`. */
MUST_USE bool claim_if_free(struct head *head, struct catalog *catalog, struct error *err);

/* Gets the head from whichever node has it, unlocking meanwhile. Fails as lease_take(). */
MUST_USE bool claim_make(struct head *head, struct catalog *catalog, enum lease_patience patience,
                         int64_t deadline, struct error *err);

/* Writes how long the WALs of `record` are, and which grow, provided that the claim still stands.
 * A failure drops the claim; so must one of the transaction around it. */
MUST_USE bool claim_write(struct head *head, struct catalog *catalog, const struct record *record,
                          struct error *err);

/* Forgets the claim. What the row has is then read again, and late writes are fenced off. */
void claim_drop(struct head *head);

/* Leaves the head to that node, if the row says that it is this one's. */
MUST_USE bool claim_pass(struct head *head, struct catalog *catalog, const struct id *node,
                         struct error *err);

/* lease.c */
bool lease_refuse(struct error *err);
bool lease_report_lost(struct error *err);
cluster_server lease_yield;

#endif
