/* warehouse/filters.h - what a share with an INCLUDE_PATTERN shows: a snapshot derived from the
 * database's by dropping all that the pattern leaves out. Readers are handed only that one. It has
 * the share's `source_id`, and its blocks are the database's own.
 *
 * A duckling of the owner's derives it, one that serves no session. Safe from any thread. Only
 * draft_install() may be called inside a catalog transaction. */
#ifndef BROOD_WAREHOUSE_FILTERS_H
#define BROOD_WAREHOUSE_FILTERS_H

#include "store/snapshot.h"
#include "warehouse/call.h"

struct filters;

MUST_USE struct filters *filters_new(void);

/* Accepts NULL. */
void filters_free(struct filters *filters);

/* The entries of the share's pattern, which the caller owns. NULL if it shows everything. */
MUST_USE json_t *filters_pattern(const json_t *share);

/* Brings an automatic share's derived snapshot to within `max_staleness` of the head. One
 * derivation serves all who wait. After a failure the snapshot must not be used. */
MUST_USE bool filters_refresh(struct warehouse *warehouse, struct catalog *catalog,
                              const struct id *source_id, int64_t max_staleness, int64_t *age,
                              struct error *err);

/* A derived snapshot that its share does not show yet. */
struct draft {
    struct id share_id;
    struct id owner_id;
    const char *owner;
    struct id database_id;
    json_t *pattern;
    bool is_new_pattern; /* so every entry must match something, and every view must work */
    struct snapshot base;
    int64_t base_at; /* the catalog_now() at which that was the head; 0 if unknown */

    struct id id; /* set by draft_derive() */
};

MUST_USE bool draft_derive(struct warehouse *warehouse, struct catalog *catalog,
                           struct draft *draft, struct error *err);
MUST_USE bool draft_install(struct catalog *catalog, const struct draft *draft,
                            const struct id *source_id, struct error *err);

/* Call in any case. Rolls back a transaction that is still open. */
void draft_discard(struct catalog *catalog, const struct draft *draft);

#endif
