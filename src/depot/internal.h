/* depot/internal.h - the parts of a depot, for the files of this folder. */
#ifndef BROOD_DEPOT_INTERNAL_H
#define BROOD_DEPOT_INTERNAL_H

#include "catalog/catalog.h"
#include "depot/bucket.h"
#include "depot/depot.h"

struct depot {
    struct objects objects; /* first, so that each is the other */
    const struct config *config;
    struct catalog_pool *catalogs;
    struct bucket *bucket;
    struct cache *cache;
    struct pool *uploaders;
    struct renewal *renewal; /* while this process makes a backup */
    int64_t listed_at;       /* when the collector last looked for strays; 0 for never */
};

/* label.c: see invariant 22. Labels a bucket and a catalog that are both new. */
MUST_USE bool label_check(struct depot *depot, struct error *err);

/* reclaim.c: the methods that the collector uses. */

MUST_USE bool reclaim_list(struct objects *objects, enum object_kind kind, struct buffer *ids,
                           struct error *err);
MUST_USE bool reclaim_measure(struct objects *objects, uint64_t *bytes, struct error *err);
MUST_USE bool reclaim_remove(struct objects *objects, enum object_kind kind, const struct id *id,
                             uint64_t *freed, struct error *err);
MUST_USE bool reclaim_trim(struct objects *objects, const struct id *id, const struct slots *kept,
                           uint64_t *freed, struct error *err);
MUST_USE bool reclaim_finish(struct objects *objects, struct error *err);

/* backups.c */

MUST_USE bool backups_lock(struct objects *objects, bool alone, struct error *err);
void backups_unlock(struct objects *objects);

#endif
