/* depot/files.h - uploads and exports, which any node may be asked for. The collector deletes a
 * file unless the view `kept_files` has its id, so add that row first. Safe from any thread;
 * blocks. */
#ifndef BROOD_DEPOT_FILES_H
#define BROOD_DEPOT_FILES_H

#include "depot/depot.h"

/* Stores the first `size` bytes of `fd`. */
MUST_USE bool depot_put_file(struct depot *depot, const struct id *id, int fd, uint64_t size,
                             struct error *err);

/* Writes all `size` bytes to `fd`. */
MUST_USE bool depot_get_file(struct depot *depot, const struct id *id, int fd, uint64_t size,
                             struct error *err);

/* Appends one or more bytes from `offset` on: about `length`, if one request can bring them. */
MUST_USE bool depot_read_file(struct depot *depot, const struct id *id, uint64_t offset,
                              uint64_t length, struct buffer *out, struct error *err);

#endif
