/* depot/cache.h - a node's copies of segments and WAL objects, in a folder of bounded size. A copy
 * is a sparse file with the object's layout, which ducklings read without asking (invariants 19 to
 * 21). Safe from any thread. Nothing here uses the network. */
#ifndef BROOD_DEPOT_CACHE_H
#define BROOD_DEPOT_CACHE_H

#include "store/objects.h"

struct cache;
struct copy;

/* Starts with an empty folder `cache` under `data_fd`. */
MUST_USE struct cache *cache_open(int data_fd, uint64_t limit, struct error *err);

/* Every copy must have been released. Accepts NULL. */
void cache_close(struct cache *cache);

/* While a copy is retained, its file stays the same file. It starts out empty. */
MUST_USE struct copy *cache_retain(struct cache *cache, enum object_kind kind, const struct id *id);
struct copy *copy_retain(struct copy *copy);

/* Accepts NULL. */
void copy_release(struct copy *copy);

const struct id *copy_id(const struct copy *copy);

/* These return a descriptor or -1. To create is for the object's writer, and makes the copy the
 * original: all of it counts as present, and nothing is evicted before it is stored. */
MUST_USE int copy_create(struct copy *copy, struct error *err);
MUST_USE int copy_open(struct copy *copy, int flags, struct error *err);

/* Appends `length` bytes of the file, whose writer may have shortened it. */
MUST_USE bool copy_read(struct copy *copy, uint64_t offset, size_t length, struct buffer *out,
                        struct error *err);

/* Appends the first of `count` slots, and perhaps some of the rest. */
typedef bool slot_source(void *context, const struct id *segment, uint32_t slot, uint32_t count,
                         struct buffer *out, struct error *err);

/* Makes a slot present, and perhaps up to `count` or, for a scan, more. Those who want the same
 * slot at once share one call of `source`, and its failure. */
MUST_USE bool copy_fill_slots(struct copy *copy, uint32_t slot, uint32_t count, slot_source *source,
                              void *context, struct error *err);

/* Appends one or more bytes from `offset` on. */
typedef bool wal_source(void *context, const struct wal_prefix *wanted, uint64_t offset,
                        struct buffer *out, struct error *err);

/* The same for the first `length` bytes of a WAL. */
MUST_USE bool copy_fill_wal(struct copy *copy, uint64_t length, wal_source *source, void *context,
                            struct error *err);

/* Keeps all of a map's slots present, if they are and there is room. Otherwise does nothing. */
MUST_USE bool cache_pin(struct cache *cache, const struct map *map);
void cache_unpin(struct cache *cache, const struct map *map);

/* For an original: how far it has been stored. */

/* Removes from `slots` those that were given before, and counts the rest as on their way. */
void copy_begin_storing(struct copy *copy, struct slots *slots);

/* `failure` is NULL if the slots have arrived. After one, the copy refuses all that follows. */
void copy_end_storing(struct copy *copy, const uint16_t *slots, uint32_t count,
                      const struct error *failure);

/* Waits until at most `most` slots are on their way. */
MUST_USE bool copy_await_storing(struct copy *copy, uint32_t most, struct error *err);

bool copy_has_stored(struct copy *copy, uint32_t first, uint32_t count);

/* The same for a WAL, which one thread stores. */
MUST_USE bool copy_stored_length(struct copy *copy, uint64_t *length, struct error *err);
void copy_note_length(struct copy *copy, uint64_t length, const struct error *failure);

#endif
