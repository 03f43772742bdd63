/* depot/depot.h - a cluster's store: extents in a bucket, the tails of WALs in the catalog, and
 * this node's copies of both. The rules are in src/store/README.md. Safe from any thread; blocks.
 *
 * It is a `struct objects`, with this difference: a descriptor is of the node's copy, which is of
 * use only while it is retained, and has only what has been fetched. */
#ifndef BROOD_DEPOT_DEPOT_H
#define BROOD_DEPOT_DEPOT_H

#include "depot/cache.h"

struct catalog;
struct catalog_pool;
struct config;
struct depot;

/* Keeps its copies under `data_fd`. All three are borrowed. objects_close() closes it. */
MUST_USE struct objects *depot_open(const struct config *config, struct catalog_pool *catalogs,
                                    int data_fd, struct error *err);

/* NULL on one machine. */
struct depot *depot_of(struct objects *objects);
struct cache *depot_cache(struct objects *objects);

/* As in struct volume_host. The slots may be made up. To store, the copy must be an original. */
MUST_USE bool depot_fetch_slots(struct depot *depot, struct copy *segment, uint32_t slot,
                                uint32_t count, struct error *err);
MUST_USE bool depot_store_slots(struct depot *depot, struct copy *segment, struct slots slots,
                                bool finish, struct error *err);

/* The same for the first `length` bytes of a WAL. Storing uses only the catalog. */
MUST_USE bool depot_fetch_wal(struct depot *depot, struct copy *wal, uint64_t length,
                              struct error *err);
MUST_USE bool depot_store_wal(struct copy *wal, struct catalog *catalog, uint64_t length,
                              struct error *err);

/* For a small file that all nodes share and that never changes. Unless the bucket has one of that
 * name, stores `content`. Either way `content` is then what the bucket has. */
MUST_USE bool depot_agree(struct depot *depot, const char *name, struct buffer *content,
                          struct error *err);

/* Appends such a file. */
MUST_USE bool depot_recall(struct depot *depot, const char *name, struct buffer *out,
                           struct error *err);

#endif
