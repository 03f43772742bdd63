/* depot/tails.h - a cluster's WAL objects. A commit adds a row to the WAL's tail in the catalog,
 * and the collector later moves the rows to extents. Safe from any thread; blocks. */
#ifndef BROOD_DEPOT_TAILS_H
#define BROOD_DEPOT_TAILS_H

#include "depot/internal.h"

#define TAIL_ROW_SIZE MIB /* at most */

/* Durably adds the bytes that end at `stop`. All before them must have been added. */
MUST_USE bool tails_add(struct catalog *catalog, const struct id *wal, uint64_t stop,
                        const struct buffer *bytes, struct error *err);

/* Appends one or more bytes from `offset` on, wherever they are, and perhaps some past `wanted`. */
MUST_USE bool tails_read(struct depot *depot, const struct wal_prefix *wanted, uint64_t offset,
                         struct buffer *out, struct error *err);

/* Moves to the bucket every tail that no writer is adding to, or that is long. */
MUST_USE bool tails_archive(struct depot *depot, struct error *err);

/* Returns the size of what it has deleted. */
uint64_t tails_delete(struct catalog *catalog, const struct id *wal);

#endif
