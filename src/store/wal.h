/* store/wal.h - one of DuckDB's WAL files, kept in an object as frames with chained checksums.
 * Sizes and offsets count DuckDB's bytes; only a prefix counts the object's. One thread at a time.
 */
#ifndef BROOD_STORE_WAL_H
#define BROOD_STORE_WAL_H

#include "store/volume.h"

struct wal;

/* An empty file. Its object is created by the first append. */
MUST_USE struct wal *wal_new(const struct volume_host *host, void *context);

/* Verifies the prefix, and never looks beyond it. The object may be hostile. */
MUST_USE struct wal *wal_open(const struct volume_host *host, void *context,
                              const struct wal_prefix *prefix, struct error *err);

/* Verifies the prefix of the object at `fd` (borrowed), then extends it over every whole frame. */
MUST_USE bool wal_find_end(int fd, struct wal_prefix *prefix, struct error *err);

/* Accepts NULL. */
void wal_free(struct wal *wal);

uint64_t wal_size(const struct wal *wal);
size_t wal_frames(const struct wal *wal);

/* The range must lie within the file. */
MUST_USE bool wal_read(const struct wal *wal, void *bytes, size_t length, uint64_t offset,
                       struct error *err);

/* Appends all of the bytes or, on failure, none. */
MUST_USE bool wal_append(struct wal *wal, const void *bytes, size_t length, struct error *err);

/* Shortens the file. Does no I/O. */
void wal_truncate(struct wal *wal, uint64_t size);

/* Whether the file is in an object that it created. */
bool wal_is_own(const struct wal *wal);

/* Whether the file has changed since it was opened or synced. */
bool wal_is_unsynced(const struct wal *wal);

/* Makes the file durable and says where it is: nowhere, if it is empty. */
MUST_USE bool wal_sync(struct wal *wal, struct wal_prefix *prefix, struct error *err);

#endif
