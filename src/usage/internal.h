/* usage/internal.h - what the files of this folder share. */
#ifndef BROOD_USAGE_INTERNAL_H
#define BROOD_USAGE_INTERNAL_H

#include <pthread.h>
#include <sys/queue.h>

#include "usage/usage.h"

/* What one duckling has done since its last entry. */
struct entry {
    struct id account_id;
    char *account;
    char *duckling;
    const struct size *size;
    bool read_scaling;
    int64_t at;
    struct work bill;
    struct buffer records; /* that have been checked */
    STAILQ_ENTRY(entry) link;
};

STAILQ_HEAD(entries, entry);

struct usage {
    const struct config *config;
    struct catalog_pool *catalogs;
    struct catalog_pool *saved;

    pthread_mutex_t mutex;
    struct entries unsaved;
    size_t unsaved_bytes;
    struct running *running;
    struct limited *limited;

    pthread_mutex_t saving; /* also guards the next */
    json_t *grown;          /* by account: about how many rows it has gained since it was trimmed */

    int64_t expired_at;
};

/* Frees the entries, or leaves them all if the catalog is out of reach. */
void entries_save(struct usage *usage, struct entries *entries);
void entries_free(struct entries *entries);

void saved_trim(struct usage *usage);

/* Takes in {token: {cpu, limit}}. The caller owns the result: how long each token that has reached
 * its limit must wait. Does not block. */
MUST_USE json_t *charges_take(struct usage *usage, const struct id *account_id, json_t *charges);
void charges_save(struct usage *usage);

/* Frees what has no bearing from `now` on. */
void charges_forget(struct usage *usage, int64_t now);

#endif
