/* collector/footprint.h - the maps, slots and WAL bytes that some snapshots need, each counted
 * once. For one thread at a time. */
#ifndef BROOD_COLLECTOR_FOOTPRINT_H
#define BROOD_COLLECTOR_FOOTPRINT_H

#include "heads/hold.h"

struct footprint;

/* Maps are read from `catalogs`, which is borrowed. */
MUST_USE struct footprint *footprint_new(struct catalog_pool *catalogs);

/* Accepts NULL. */
void footprint_free(struct footprint *footprint);

/* Returns how many bytes are new. A map that has been collected adds nothing. */
uint64_t footprint_add(struct footprint *footprint, const struct snapshot *snapshot);

/* The same for a row of `snapshots`. */
uint64_t footprint_add_row(struct footprint *footprint, const json_t *row);

void footprint_add_pending(struct footprint *footprint, const struct pending *object);

/* Fails if a map could not be read, and the footprint is therefore too small. */
MUST_USE bool footprint_check(const struct footprint *footprint, struct error *err);

/* NULL unless that map or object is needed. For a segment, these are the slots that are. */
const struct slots *footprint_find(const struct footprint *footprint, const struct id *id);

/* How many bytes of that WAL object are needed. */
uint64_t footprint_wal_length(const struct footprint *footprint, const struct id *id);

#endif
