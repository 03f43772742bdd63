/* depot/extents.h - the objects of the bucket, and their index in the catalog. An extent holds some
 * slots of a segment, or a stretch of a WAL or a file. It is made of parts as large as a block,
 * each with a checksum, so any of them can be fetched alone. Safe from any thread; blocks. */
#ifndef BROOD_DEPOT_EXTENTS_H
#define BROOD_DEPOT_EXTENTS_H

#include "depot/internal.h"

#define EXTENT_FOLDER "extents/"
#define EXTENT_SIZE   (EXTENT_SLOTS * BLOCK_SIZE) /* at most */

#define EXTENT_OF_SEGMENT "segment"
#define EXTENT_OF_WAL     "wal"
#define EXTENT_OF_FILE    "file"

struct extent {
    struct id id;
    struct id object;
    uint64_t start; /* the first slot, or the first byte */
    uint64_t bytes;
    uint32_t count;               /* of parts */
    uint16_t slots[EXTENT_SLOTS]; /* rising; only of a segment */
    uint64_t checksums[EXTENT_SLOTS];
};

MUST_USE bool extent_from_row(const json_t *row, struct extent *extent, struct error *err);

/* Puts `content` in the bucket, and completes `extent`, which needs only its object and either its
 * slots or its start. Readers find it once it is confirmed (invariant 17). */
MUST_USE bool extent_put(struct depot *depot, const char *kind, struct extent *extent,
                         const struct buffer *content, struct error *err);
MUST_USE bool extent_confirm(struct catalog *catalog, const struct extent *extent,
                             struct error *err);

/* Both steps. */
MUST_USE bool extent_store(struct depot *depot, const char *kind, struct extent *extent,
                           const struct buffer *content, struct error *err);

/* Appends `count` parts. A missing or wrong one is XX001. */
MUST_USE bool extent_get(struct depot *depot, const struct extent *extent, uint32_t first,
                         uint32_t count, struct buffer *out, struct error *err);

MUST_USE bool extent_delete_object(struct depot *depot, const struct id *id, struct error *err);

/* Appends a slot, and as many of the next `count - 1` as the same request can bring. */
MUST_USE bool extents_read_slots(struct depot *depot, const struct id *segment, uint32_t slot,
                                 uint32_t count, struct buffer *out, struct error *err);

/* Appends the bytes of a WAL or a file from `offset` on: `length` of them and the rest of the last
 * part, but only as far as one extent has them. */
MUST_USE bool extents_read_bytes(struct depot *depot, const struct id *object, uint64_t offset,
                                 uint64_t length, struct buffer *out, struct error *err);

/* Leaves all of an object's extents to be deleted. Returns their size. */
uint64_t extents_drop(struct catalog *catalog, const struct id *object);

#endif
