/* depot/cache_parts.h - what cache.c, which keeps the accounts, shares with copy.c. */
#ifndef BROOD_DEPOT_CACHE_PARTS_H
#define BROOD_DEPOT_CACHE_PARTS_H

#include <pthread.h>
#include <sys/queue.h>
#include <uthash.h>

#include "base/error.h"
#include "depot/cache.h"

#define ORIGINAL_STAMP 1

/* A hit tells the gateway nothing, so it learns what is in use by hiding it: the oldest pieces lose
 * their stamps some time before their bytes, and one that a duckling then asks for is hot again. */
enum warmth {
    PIECE_FILLING,
    PIECE_PINNED,
    PIECE_HOT,
    PIECE_COOL,
    WARMTHS,
};

/* A slot of a segment, or all that the node has of a WAL. */
struct piece {
    TAILQ_ENTRY(piece) link;
    struct copy *copy;
    uint32_t slot; /* 0 for a WAL */
    uint32_t pins;
    uint64_t bytes;
    enum warmth warmth;
};

struct copy {
    struct cache *cache;
    struct id id;
    enum object_kind kind;

    /* The rest is under the cache's mutex. */
    size_t references;
    bool has_file;
    struct piece **pieces; /* by slot */
    uint32_t capacity;
    uint32_t piece_count;
    bool is_filling; /* a WAL */
    uint64_t failures;
    struct error *failure; /* the last, of fetching */

    struct original *original; /* NULL unless it is being, or has been, written here */
    UT_hash_handle hh;
};

struct original {
    struct slots given; /* to be stored */
    struct slots stored;
    uint32_t on_their_way;
    struct error *failure;
};

struct cache {
    int folder;
    uint64_t limit;

    pthread_mutex_t mutex;
    pthread_cond_t changed; /* something has been fetched or stored, or has failed to be */
    struct copy *copies;
    TAILQ_HEAD(, piece) queues[WARMTHS]; /* oldest first */
    uint64_t bytes[WARMTHS];
    uint64_t last_stamp;
};

/* All of these need the mutex. */

/* NULL if there is none. */
struct piece *piece_find(const struct copy *copy, uint32_t slot);

struct piece *piece_add(struct copy *copy, uint32_t slot, enum warmth warmth);
void piece_resize(struct piece *piece, uint64_t bytes);

/* Only takes it out of the accounts. */
void piece_forget(struct piece *piece);

/* Lets ducklings read a piece that is cool or has been filled, and makes it the newest. */
MUST_USE bool piece_show(struct piece *piece, struct error *err);

void cache_make_room(struct cache *cache);

#endif
