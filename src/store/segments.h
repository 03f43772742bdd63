/* store/segments.h - the segments that one volume reads, and the one that it appends to.
 * Descriptors are fetched when first needed, and few are kept. Safe from any thread. */
#ifndef BROOD_STORE_SEGMENTS_H
#define BROOD_STORE_SEGMENTS_H

#include "store/volume.h"

struct segments;

struct place {
    struct id segment;
    uint32_t slot;
};

MUST_USE struct segments *segments_new(const struct volume_host *host, void *context);

/* Accepts NULL. */
void segments_free(struct segments *segments);

/* Appends what a segment's file starts with. */
void segment_write_header(const struct id *id, struct buffer *out);

/* Frees all slots of a segment's file but `kept`. Sets errno on failure. */
MUST_USE bool segment_punch_holes(int fd, const struct slots *kept);

/* Reads from `skip` bytes into a slot, and on into the slots that follow. */
MUST_USE bool segments_read(struct segments *segments, const struct place *place, size_t skip,
                            void *bytes, size_t length, struct error *err);

/* Maps `count` slots, read-only, over the memory at `address`. */
MUST_USE bool segments_map(struct segments *segments, const struct place *place, uint32_t count,
                           void *address, struct error *err);

/* Writes one block to a fresh slot. Appends run in parallel. */
MUST_USE bool segments_append(struct segments *segments, const void *block, struct place *place,
                              struct error *err);

/* In a cluster, the host can start on what has been appended once that fills an extent. Sending
 * counts as a sync, in that there is one at a time. */
bool segments_want_sending(struct segments *segments);
MUST_USE bool segments_send_ahead(struct segments *segments, struct error *err);

/* Makes every finished append durable. One sync at a time. */
MUST_USE bool segments_sync(struct segments *segments, struct error *err);

/* Whether so many segments are unsynced, and so cannot be closed, that it is time to sync. */
bool segments_want_sync(struct segments *segments);

#endif
